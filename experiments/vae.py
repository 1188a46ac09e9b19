"""Learn to generate rows or images, and to score them.

VAE presets, tuned on validation rows. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    "mnist": {
        "data": "mnist",
        "dim": 50,
        "hidden": "400,400,400,400",
        "epochs": 130,
        "batch_size": 256,
        "learning_rate": 0.0025,
        "samples": 4,
        "warmup": 0.03,
        "test_samples": 5000,
    },
}

EXPERIMENT = Experiment(registry.find("vae"), built_in.digits, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
