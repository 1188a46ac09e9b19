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
from ..model import Figures, Results
from ..run import Run
from . import evaluation, figures
from .model import PCAModel, latents
from .settings import PCA

MAX_AUTOMATIC = 256
"""The most components that are kept when neither `dim` nor `variance` is given."""


class Stages(dense.Stages[PCA, PCAModel]):
    def __init__(self, run: Run[PCA], data: object) -> None:
        run.requested.require_one_size()
        super().__init__(run, data)

    def resolve(self) -> PCA:
        """`dim` may stay open until the spectrum is known."""
        return self.settings.filled(scaling=self.settings.scaling or self.usual_scaling())

    def train(self) -> PCAModel:
        """The rows that are kept choose `dim`, so they are fitted first."""
        settings, x, (train, valid, test) = self.settings, self.found.x, self.split
        memory.require_for_svd(x.shape, min(settings.dim or MAX_AUTOMATIC, *x.shape))
        is_given = len(self.found.test) > 0
        kept = x.take(np.union1d(train, valid)) if is_given else x
        params, spectrum = _fit(kept if settings.refit else x.take(train), settings)
        settings = dataclasses.replace(settings, dim=len(params.components))
        fewer = dataclasses.replace(settings, dim=min(settings.dim, len(train)))
        self.blind = _fit(x.take(train), fewer)[0] if settings.refit else params
        errors = pca.errors(params if is_given else self.blind, x.take(test).matrix())
        parts = self.found.layout, Embedding(self.found.row_names, latents(params, x))
        return PCAModel(settings, *parts, params, spectrum, errors, notes=self.groups())

    def score(self, model: PCAModel) -> Results:
        valid = self.found.x.take(self.split.valid)
        return evaluation.scores(model, self.blind, valid, self.found) | self.sizes()

    def drawing(self, model: PCAModel) -> Callable[[], Figures]:
        return functools.partial(figures.draw, model, self.found, self.split.test)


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
