"""Learn to compress, denoise and inpaint rows or images.

Autoencoder presets, tuned on validation rows. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

_DIGITS = {"data": "mnist", "epochs": 10, "compress": False, "probe_labels": 0}

PRESETS: Presets = {
    "mnist": {
        "data": "mnist",
        "dim": 30,
        "network": "conv",
        "hidden": "32,64",
        "epochs": 40,
        "batch_size": 64,
    },
    "mnist-denoising": {**_DIGITS, "noise": "gaussian"},
    "mnist-inpainting": {**_DIGITS, "hide": "box"},
}

EXPERIMENT = Experiment(registry.find("autoencoder"), built_in.digits, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
