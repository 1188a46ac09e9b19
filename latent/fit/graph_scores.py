"""How a knowledge-graph run is judged and described, whether it is in memory or in partitions."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from ..biggraph import model as method
from ..evaluation import ranking
from ..io.triples import Edges
from ..training import loop
from . import run
from .trained import Results

VALID_EDGES = 5000
"""The most validation edges that are ranked."""

log = logging.getLogger(__name__)


def scorer(model: method.Model) -> Callable:
    """What `ranking.ranker` takes."""

    def score(params: method.Params, edges: Any, side: int, ids: Any) -> jax.Array:
        candidates = params.entities if ids is None else params.entities[ids]
        return method.score_candidates(params, edges, side, candidates, model)

    return score


def watched(valid: Edges, seed: int) -> Edges:
    return np.random.default_rng(seed).permutation(valid)[:VALID_EDGES]


def sample(types: np.ndarray, settings: Any) -> np.ndarray | None:
    """The rivals in ranking: `candidates` of each type, or None for all."""
    if not settings.candidates:
        return None
    everyone = np.random.default_rng(settings.seed).permutation(len(types))
    by_type = (everyone[types[everyone] == kind] for kind in np.unique(types))
    return np.concatenate([ids[: settings.candidates] for ids in by_type])


def report(test: Edges, ranks: Any, relations: Sequence[str], settings: Any) -> tuple[dict, dict]:
    """The test figures, overall and by relation. Sampled ones say so in their names."""
    prefix = "test_sampled_" if settings.candidates else "test_"
    order = np.argsort(test[:, 1], kind="stable")
    present, firsts = np.unique(test[order, 1], return_index=True)
    by_relation = {
        relations[relation]: {"test_edges": len(rows)}
        | ranking.report(ranks[0][rows], ranks[1][rows], prefix)
        for relation, rows in zip(present, np.split(order, firsts[1:]), strict=True)
    }
    return ranking.report(ranks[0], ranks[1], prefix), by_relation


def timings(history: list[loop.Metrics], began: float, read: float, trained: float) -> Results:
    rate = loop.throughput(history, "edges")
    return {"edges_per_second": rate, **run.timings(began, read, trained)}


def tell(sizes: Mapping[str, int], counts: Mapping[str, int]) -> None:
    found = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items())
    log.info(
        "Read {entities:,} entities and {relations:,} relations; {train_edges:,} edges to train "
        "on, {valid_edges:,} to validate and {test_edges:,} to test.".format_map(sizes)
        + f"\nFound {found}."
    )
