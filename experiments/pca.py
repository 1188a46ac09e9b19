"""Find the directions in which rows of numbers vary most."""

from latent.methods.pca.settings import PCA

from . import built_in, command
from .configs.pca import PRESETS
from .launch import Experiment

EXPERIMENT = Experiment("pca", PCA, built_in.ROWS, built_in.digits, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
