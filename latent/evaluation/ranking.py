"""Ranks the true end of each edge among all the entities of its type."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from ..errors import Diverged

Edges = Int[np.ndarray, "n 3"]
Ranks = Float[np.ndarray, "n 2"]

_SCORES = 1 << 22
"""Scores held at a time."""
_PAIRS = 1 << 14


class Known:
    """The true edges, indexed by what is kept when one side is predicted."""

    def __init__(self, edges: Edges) -> None:
        self._sides = []
        for side in range(2):
            keys = _keys(edges, side)
            order = np.argsort(keys, kind="stable")
            self._sides.append((keys[order], edges[order, 2 * side]))

    def answers(self, edges: Edges, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a row of `edges` and an entity that makes a true edge on its `side`."""
        keys, entities = self._sides[side]
        wanted = _keys(edges, side)
        first, last = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
        rows = np.repeat(np.arange(len(edges)), last - first)
        return rows, entities[np.arange(len(rows)) + (last - np.cumsum(last - first))[rows]]


def ranker(
    score: Callable[[Any, jax.Array, int, jax.Array | None], jax.Array],
    known: Known,
    types: Int[np.ndarray, " entities"],
    sample: Int[np.ndarray, " k"] | None = None,
) -> Callable[[Any, Edges], tuple[Ranks, Ranks]]:
    """`rank(params, edges)`: the raw and the filtered rank of each source and destination.

    `score(params, edges, side, candidates)` scores the candidate ids, or all entities for None.
    With `sample`, only those distinct entities are rivals. A tie takes its mean rank.
    """
    rivals = np.arange(len(types)) if sample is None else sample
    column = np.full(len(types), -1)
    column[rivals] = np.arange(len(rivals))
    size = int(np.clip(_SCORES // len(rivals), 16, 512))

    @jax.jit(static_argnums=2)
    def beaten(params: Any, edges: jax.Array, side: int, types: Any, rivals: Any) -> Any:
        """How far each rival outranks the truth: 1, a half for a tie, or 0."""
        true, rows = edges[:, 2 * side], jnp.arange(size)
        with jax.default_matmul_precision("highest"):
            ids = None if sample is None else jnp.concatenate([rivals, true])
            scores = score(params, edges, side, ids)
        own = scores[rows, true if sample is None else len(rivals) + rows][:, None]
        scores = scores[:, : len(rivals)]
        counts = (rivals[None] != true[:, None]) & (types[rivals][None] == types[true][:, None])
        # A score that is not finite makes its whole row NaN.
        ahead = counts * (jnp.sign(scores - own) + 1) / 2 + 0 * scores + 0 * own
        return ahead, ahead.sum(1)

    pick = jax.jit(lambda ahead, rows, columns: ahead[rows, columns])
    constants = jnp.asarray(types), jnp.asarray(rivals)

    def rank(params: Any, edges: Edges) -> tuple[Ranks, Ranks]:
        raw, removed = np.zeros((2, len(edges), 2))
        params = jax.device_put(params)
        for side, start in np.ndindex(2, -(-len(edges) // size)):
            block = edges[start * size : (start + 1) * size]
            here = slice(start * size, start * size + len(block))
            ahead, total = beaten(params, np.resize(block, (size, 3)), side, *constants)
            rows, entities = known.answers(block, side)
            pairs = np.stack([rows, column[entities]])[:, column[entities] >= 0]
            for first in range(0, pairs.shape[1], _PAIRS):
                part = pairs[:, first : first + _PAIRS]
                found = pick(ahead, *np.pad(part, ((0, 0), (0, _PAIRS - part.shape[1]))))
                found = np.asarray(found)[: part.shape[1]]
                removed[here, side] += np.bincount(part[0], found, len(block))
            raw[here, side] = 1 + np.asarray(total)[: len(block)]
        if not np.isfinite(raw).all():
            raise Diverged("Some scores are not finite, so edges cannot be ranked.")
        return raw, raw - removed

    return rank


def summary(ranks: np.ndarray) -> dict[str, float]:
    hits = {f"hits_at_{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), "mean_rank": float(ranks.mean()), **hits}


def report(raw: Ranks, filtered: Ranks, prefix: str = "") -> dict[str, float]:
    """Flat figures for both kinds of rank: over both sides, and for each."""
    sides = {"": [0, 1], "source_": [0], "destination_": [1]}
    return {
        f"{prefix}{side}{kind}_{name}": value
        for side, columns in sides.items()
        for kind, ranks in {"filtered": filtered, "raw": raw}.items()
        for name, value in summary(ranks[:, columns]).items()
    }


def _keys(edges: Edges, side: int) -> np.ndarray:
    return edges[:, 2 - 2 * side].astype(np.int64) << 32 | edges[:, 1]
