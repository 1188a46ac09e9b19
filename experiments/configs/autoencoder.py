"""Autoencoder presets, tuned on validation rows. docs/results.md gives the scores to expect."""

from typing import Any

_DIGITS = {"data": "mnist", "dim": 30, "hidden": "1000,500,250", "epochs": 30, "batch_size": 128}

PRESETS: dict[str, dict[str, Any]] = {"mnist": _DIGITS}
