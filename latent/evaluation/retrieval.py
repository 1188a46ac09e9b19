"""How well vectors find what they should: relevant documents, and a row's own neighbours."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from .. import search

QUERIES = 2000
"""The most queries that are drawn where every row could be one."""


def average_precision(
    scores: Float[np.ndarray, "queries n"], relevant: Bool[np.ndarray, "queries n"]
) -> Float[np.ndarray, " queries"]:
    """The mean of the precision at each relevant document. Ties are spread evenly.

    So the order of the documents earns nothing, and a constant score gets about the base rate.
    """

    def of_query(all_scores: np.ndarray, is_relevant: np.ndarray) -> float:
        others, own = np.sort(-all_scores[~is_relevant]), np.sort(-all_scores[is_relevant])
        found = np.arange(1, len(own) + 1)
        (above, tied), (own_above, own_tied) = (
            (x.searchsorted(own), x.searchsorted(own, "right") - x.searchsorted(own))
            for x in (others, own)
        )
        return np.mean(found / (found + above + tied * (found - own_above) / (own_tied + 1))).item()

    return np.array(list(map(of_query, scores, relevant)))


def mean_average_precision(
    score: Callable[[slice], np.ndarray], relevant: Sequence[Int[np.ndarray, " _"]]
) -> float:
    """`score` gives those queries' scores for every document; `relevant` has each one's rows."""
    values = []
    for start in range(0, len(relevant), 128):
        scores = score(slice(start, start + 128))
        marks = np.zeros(scores.shape, bool)
        for row, ids in zip(marks, relevant[start : start + 128], strict=True):
            row[ids] = True
        values.append(average_precision(scores, marks))
    return float(np.concatenate(values).mean())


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
