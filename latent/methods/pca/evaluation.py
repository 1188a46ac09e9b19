"""Scores components: on rebuilding held-out rows, and on keeping an embedding's neighbours."""

import numpy as np
from jaxtyping import Float

from ... import pca, search
from ...io.examples import Examples, Rows
from ..model import Results
from .model import PCAModel

QUERIES = 2000
"""The most rows whose neighbours are compared."""


def valid_score(params: pca.Params, valid: Rows, units: np.ndarray) -> float | None:
    """Minus the squared error, with each column's in those `units`."""
    if not len(valid):
        return None
    if (units == 1).all():
        return -float(pca.errors(params, valid.matrix())[-1])
    errors = ((pca.decode(params, pca.encode(params, x)) - x) / units[None] for x in valid.blocks())
    return -sum(float(np.square(error).sum()) for error in errors) / len(valid)


def scores(model: PCAModel, found: Examples) -> Results:
    results: Results = {}
    if len(model.errors):
        results |= {"test_squared_error": model.errors[-1], "test_variance": model.errors[0]}
    results |= {
        "explained_variance": float(model.spectrum.variances.sum() / model.spectrum.total),
        "dim": model.settings.dim,
    }
    if found.is_embedding:
        rows = np.random.default_rng(model.settings.seed).permutation(len(found.x))[:QUERIES]
        results["neighbours_kept"] = neighbours_kept(found.x.source, model.embedding.vectors, rows)
    return results


def neighbours_kept(
    before: Float[np.ndarray, "n d"], after: Float[np.ndarray, "n k"], rows: np.ndarray, k: int = 10
) -> float:
    """The share of the k nearest others, by cosine, that those rows have in both spaces."""

    def nearest(x: np.ndarray) -> np.ndarray:
        unit = search.unit(np.asarray(x, np.float32))
        ids = search.top_k(unit[rows], unit, k + 1)[1]
        others_first = np.argsort(ids == rows[:, None], 1, kind="stable")
        return np.take_along_axis(ids, others_first, 1)[:, :-1]

    return float((nearest(before)[:, :, None] == nearest(after)[:, None]).any(-1).mean())
