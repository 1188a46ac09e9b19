"""Embed a knowledge graph, and predict its missing facts.

BigGraph presets, tuned on validation edges. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    "fb15k-hinge": {
        "data": "fb15k",
        "model": "basic",
        "dim": 200,
        "optimizer": "optax:adam",
        "margin": 0.22,
        "negatives": 70,
        "chunk_size": 50,
        "batch_negatives": True,
        "loop_negatives": True,
        "learning_rate": 0.0007,
        "epochs": 36,
    },
    "fb15k": {
        "data": "fb15k",
        "dim": 600,
        "n3": 0.0025,
        "loop_negatives": True,
        "learning_rate": 0.3,
        "epochs": 24,
    },
    "fb15k-237": {
        "data": "fb15k-237",
        "dim": 1000,
        "n3": 0.05,
        "negatives": 3000,
        "popularity": 0.7,
        "epochs": 14,
    },
    "wn18rr": {"data": "wn18rr", "dim": 600, "n3": 0.07, "epochs": 25},
    "codex-s": {"data": "codex-s", "dim": 400, "n3": 0.01, "epochs": 40},
    "umls": {"data": "umls", "dim": 200, "n3": 0.005, "learning_rate": 1.0, "patience": 0},
    "kinships": {"data": "kinships", "dim": 200, "relation_prediction": 0.25},
}

EXPERIMENT = Experiment(
    registry.find("biggraph"), built_in.family_tree, PRESETS, ["partner", "born_in"]
)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
