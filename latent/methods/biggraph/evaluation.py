"""How a knowledge-graph run is scored, whether it is in memory or in partitions."""

from collections.abc import Callable, Mapping, Sequence

import jax
import numpy as np

from ...biggraph import model as biggraph
from ...io.triples import SPLITS, Edges
from ...training import devices
from ..model import Results
from ..run import Identity
from . import ranking
from .model import GraphModel
from .settings import BigGraph

VALID_EDGES = 5000
"""The most validation edges that are ranked."""


def scorer(model: biggraph.Model) -> Callable:
    """What `ranking.ranker` takes."""

    def score(
        params: biggraph.Params, edges: jax.Array, side: int, ids: jax.Array | None
    ) -> jax.Array:
        candidates = params.entities if ids is None else params.entities[ids]
        return biggraph.score_candidates(params, edges, side, candidates, model)

    return score


def watched(valid: Edges, seed: int) -> Edges:
    return np.random.default_rng(seed).permutation(valid)[:VALID_EDGES]


def ranker(types: np.ndarray, known: Edges, model: biggraph.Model, settings: BigGraph) -> Callable:
    """`ranking.ranker`, for a table that is whole on each device or sharded between them."""
    padded = np.pad(
        types, (0, -len(types) % devices.count() if model.sharded else 0), constant_values=-1
    )
    return ranking.ranker(scorer(model), ranking.Known(known), padded, sample(types, settings))


def sample(types: np.ndarray, settings: BigGraph) -> np.ndarray | None:
    """The entities to rank among: `candidates` of each type, or None for all."""
    if not settings.candidates:
        return None
    shuffled = np.random.default_rng(settings.seed).permutation(len(types))
    by_type = (shuffled[types[shuffled] == kind] for kind in np.unique(types))
    return np.concatenate([ids[: settings.candidates] for ids in by_type])


def identity(valid: Edges, types: np.ndarray, edges: int, settings: BigGraph) -> Identity:
    """Of the validation: its edges, their candidates, and how many known edges filter those."""
    ranked = np.unique(watched(valid, settings.seed), axis=0)
    candidates = sample(types, settings)
    return ranked, types, np.array(edges), np.sort(types[:0] if candidates is None else candidates)


def kept(sizes: Mapping[str, int], overlap: float | None, settings: BigGraph) -> int:
    """How many edges the stored model learns. Only a given test part has an `overlap`."""
    parts = ("train",) if not settings.refit else SPLITS if overlap is None else SPLITS[:2]
    return sum(sizes[f"{part}_edges"] for part in parts)


def report(
    model: GraphModel,
    ranks: Sequence[ranking.Ranks],
    relations: Sequence[str],
    overlap: float | None,
) -> Results:
    """The figures of the raw and filtered test `ranks`. It fills in `by_relation` and `ranks`."""
    if not len(model.test):
        return {}
    (raw, filtered), prefix = ranks, "test_sampled_" if model.settings.candidates else "test_"
    order = np.argsort(model.test[:, 1], kind="stable")
    present, firsts = np.unique(model.test[order, 1], return_index=True)
    for relation, rows in zip(present, np.split(order, firsts[1:]), strict=True):
        figures = ranking.report(raw[rows], filtered[rows], prefix)
        model.by_relation[relations[relation]] = {"test_edges": len(rows), **figures}
    model.ranks.extend(filtered[:, 1].tolist())
    results: Results = {**ranking.report(raw, filtered, prefix)}
    return results if overlap is None else results | {"test_overlap": overlap}
