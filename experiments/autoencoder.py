"""Learn to compress, denoise and inpaint rows or images."""

from latent.methods.autoencoders.settings import Autoencoder

from . import built_in, command
from .configs.autoencoder import PRESETS
from .launch import Experiment

EXPERIMENT = Experiment("autoencoder", Autoencoder, built_in.ROWS, built_in.digits, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
