"""Find the directions in which rows of numbers vary most.

PCA presets. `latent pca --config=mnist` has a test squared error of about 13.9.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    "mnist": {"data": "mnist", "dim": 30},
    "fashion-mnist": {"data": "fashion-mnist", "dim": 30},
}

EXPERIMENT = Experiment(registry.find("pca"), built_in.digits, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
