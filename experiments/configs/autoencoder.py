"""Autoencoder presets, tuned on validation rows. docs/results.md gives the scores to expect."""

from typing import Any

_DIGITS = {"data": "mnist", "epochs": 10, "compress": False, "probe_labels": 0}

PRESETS: dict[str, dict[str, Any]] = {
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
