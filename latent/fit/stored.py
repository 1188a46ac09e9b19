"""Reopens a finished run."""

from pathlib import Path
from typing import Any

from .. import fit
from ..io import files, runs
from ..methods import model


def load(run: files.Location) -> Any:
    """The whole model, as the fitting call returned it. No code that the run names is imported."""
    run = Path(run).expanduser()
    experiment = runs.read_config(run)["experiment"]
    if experiment not in fit.MODELS:
        return model.load(run)
    return getattr(fit, fit.MODELS[experiment]).load(run)
