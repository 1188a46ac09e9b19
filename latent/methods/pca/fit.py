"""PCA, from rows of numbers to a model that encodes and decodes them."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from ... import pca
from ...embedding import Embedding
from ...errors import InputError, require_converged
from ...io.examples import Rows
from ...training import memory
from .. import dense
from ..dense_figures import SHOWN
from ..model import Figures, Results
from ..run import Run
from . import evaluation, figures
from .model import PCAModel, latents
from .settings import PCA

MAX_AUTOMATIC = 256
"""The most components that are kept when neither `dim` nor `variance` is given."""


class Stages(dense.Stages[PCA, PCAModel]):
    shown: tuple[np.ndarray, pca.Params] | None = None
    """A few test rows, and components that have not seen them."""

    def __init__(self, run: Run[PCA], data: object) -> None:
        run.requested.require_one_size()
        super().__init__(run, data)

    def resolve(self) -> PCA:
        """`dim` may stay open until the spectrum is known."""
        return self.settings.filled(scaling=self.scaling(), refit=True)

    def train(self) -> PCAModel:
        """The rows that are kept choose `dim`, so they are fitted here and not in `refit`."""
        settings, x, (train, _, test) = self.settings, self.found.x, self.split
        memory.require_for_svd(x.shape, min(settings.dim or MAX_AUTOMATIC, *x.shape))
        kept = self.kept if settings.refit else train
        params, spectrum = _fit(x.take(kept), settings)
        settings = dataclasses.replace(settings, dim=len(params.components))
        fewer = dataclasses.replace(settings, dim=min(settings.dim, len(train)))
        self.blind = _fit(x.take(train), fewer)[0] if len(kept) > len(train) else params
        tested = params if len(self.found.test) else self.blind
        errors = pca.errors(tested, x.take(test).matrix()) if len(test) else np.zeros(0)
        self.shown = (x[test[:SHOWN]], tested) if len(test) else None
        parts = self.found.layout, Embedding(self.found.row_names, latents(params, x))
        return PCAModel(settings, *parts, params, spectrum, errors)

    def score(self, model: PCAModel) -> Results:
        valid = evaluation.valid_score(self.blind, self.found.x.take(self.split.valid), self.units)
        return {"valid_score": valid} | evaluation.scores(model, self.found) | self.sizes()

    def evaluate(self, model: PCAModel) -> PCAModel:
        return self.labelled(model)

    def drawing(self, model: PCAModel) -> Callable[[], Figures]:
        return functools.partial(figures.draw, model, self.found, self.shown)


def _fit(x: Rows, settings: PCA) -> tuple[pca.Params, pca.Spectrum]:
    params, spectrum = pca.fit(
        x.matrix(),
        settings.dim or min(settings.variance or 0.95, 1 - 1e-7),
        most=None if settings.variance else MAX_AUTOMATIC,
        center=settings.center,
        scaling=settings.scaling,
        whiten=settings.whiten,
        tol=settings.tol,
    )
    if not spectrum.total:
        raise InputError("All the rows are the same, so they have no components.")
    require_converged(spectrum.converged)
    return params, spectrum
