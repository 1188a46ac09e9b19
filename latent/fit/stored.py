"""Reopens a finished run."""

from pathlib import Path

from ..errors import InputError
from ..io import files, runs
from .word_model import WordModel

_MODELS = {"word2vec": WordModel}


def load(run: files.Location) -> WordModel:
    """The whole model, as the fitting call returned it. No code that the run names is imported."""
    experiment = runs.read_config(Path(run))["experiment"]
    if experiment not in _MODELS:
        raise InputError(f"{run} holds a {experiment} run. Upgrade latent to open it.")
    return _MODELS[experiment].load(run)
