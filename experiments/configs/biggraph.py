"""BigGraph presets, tuned on validation edges. docs/results.md gives the scores to expect."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "fb15k-hinge": {
        "data": "fb15k",
        "model": "basic",
        "reciprocal": True,
        "dim": 200,
        "margin": 0.3,
        "negatives": 100,
        "optimizer": "optax:adam",
        "learning_rate": 0.001,
        "epochs": 20,
    },
    "fb15k": {"data": "fb15k", "dim": 1000, "n3": 0.002, "epochs": 14},
    "fb15k-237": {"data": "fb15k-237", "dim": 600, "n3": 0.04, "epochs": 12},
    "wn18rr": {"data": "wn18rr", "dim": 600, "n3": 0.07, "epochs": 25},
    "codex-s": {"data": "codex-s", "dim": 400, "n3": 0.01, "epochs": 40},
    "umls": {"data": "umls", "dim": 200, "n3": 0.005, "learning_rate": 1.0, "patience": 0},
    "kinships": {"data": "kinships", "dim": 200},
}
