"""VAE presets, tuned on validation rows. docs/results.md gives the scores to expect."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "mnist": {"data": "mnist", "dim": 50, "hidden": "400,400", "epochs": 80, "test_samples": 5000},
}
