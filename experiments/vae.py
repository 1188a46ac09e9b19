"""Learn to generate rows or images, and to score them."""

from latent.methods.autoencoders.settings import VAE

from . import built_in, command
from .configs.vae import PRESETS
from .launch import Experiment

EXPERIMENT = Experiment("vae", VAE, built_in.ROWS, built_in.digits, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
