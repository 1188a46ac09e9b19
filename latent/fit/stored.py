"""Reopens a finished run."""

from pathlib import Path
from typing import Any

from .. import fit
from ..errors import InputError
from ..io import files, runs


def load(run: files.Location) -> Any:
    """The whole model, as the fitting call returned it. No code that the run names is imported."""
    run = Path(run).expanduser()
    experiment = runs.read_config(run)["experiment"]
    if experiment not in fit.MODELS:
        raise InputError(f"{run} holds a {experiment} run. Upgrade latent to open it.")
    return getattr(fit, fit.MODELS[experiment]).load(run)
