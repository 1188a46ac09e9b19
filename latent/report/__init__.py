"""A run's `report.html`."""

from collections.abc import Mapping
from pathlib import Path


def write(folder: Path, results: Mapping[str, float | None]) -> None:
    """Builds the page from the run's files. `results.json` is written after it."""
