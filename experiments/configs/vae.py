"""VAE presets, tuned on validation rows. docs/results.md gives the scores to expect."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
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
