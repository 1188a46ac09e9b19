"""Ranks the true end of each edge among all the entities of its type."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Float, Int

from ...errors import Diverged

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


def bearing(known: Edges, edges: Edges, is_candidate: np.ndarray) -> Edges:
    """Those `known` edges that filter a candidate from the ranking of some of `edges`."""
    wanted = np.zeros(len(known), bool)
    for side in range(2):
        rows = np.flatnonzero(is_candidate[known[:, 2 * side]])
        wanted[rows[np.isin(_keys(known[rows], side), _keys(edges, side))]] = True
    return known[wanted]


def ranker(
    score: Callable[[Any, jax.Array, int, jax.Array | None], jax.Array],
    known: Known,
    types: Int[np.ndarray, " entities"],
    sample: Int[np.ndarray, " k"] | None = None,
) -> Callable[[Any, Edges], tuple[Ranks, Ranks]]:
    """`rank(params, edges)`: the raw and the filtered rank of each source and destination.

    `score(params, edges, side, ids)` scores the entities with those ids, or all for None.
    With `sample`, only those distinct entities are candidates. A tie takes its mean rank.
    The work is shared by the devices that `params` are on.
    """
    candidates = np.arange(len(types)) if sample is None else sample
    column = np.full(len(types), -1)
    column[candidates] = np.arange(len(candidates))
    constants = jnp.asarray(types), jnp.asarray(candidates)

    def rank(params: Any, edges: Edges) -> tuple[Ranks, Ranks]:
        raw, removed = np.zeros((2, len(edges), 2))
        params = jax.tree.map(jnp.asarray, params)
        split, whole = _shardings(params)
        size = int(np.clip(_SCORES // len(candidates), 16, 512)) * (
            split.num_devices if split else 1
        )
        for side, start in np.ndindex(2, -(-len(edges) // size)):
            block = edges[start * size : (start + 1) * size]
            here = slice(start * size, start * size + len(block))
            static = score, side, sample is not None, split, whole
            ahead, total = _beaten(params, np.resize(block, (size, 3)), *constants, *static)
            rows, entities = known.answers(block, side)
            pairs = np.stack([rows, column[entities]])[:, column[entities] >= 0]
            for first in range(0, pairs.shape[1], _PAIRS):
                part = pairs[:, first : first + _PAIRS]
                found = _pick(ahead, np.pad(part, ((0, 0), (0, _PAIRS - part.shape[1]))), whole)
                found = np.asarray(found)[: part.shape[1]]
                removed[here, side] += np.bincount(part[0], found, len(block))
            raw[here, side] = 1 + np.asarray(total)[: len(block)]
        if not np.isfinite(raw).all():
            raise Diverged("Some scores are not finite, so edges cannot be ranked.")
        return raw, raw - removed

    return rank


@jax.jit(static_argnums=(4, 5, 6, 7, 8))
def _beaten(
    params: Any,
    edges: jax.Array,
    types: jax.Array,
    candidates: jax.Array,
    score: Callable,
    side: int,
    is_sample: bool,
    split: NamedSharding | None,
    whole: NamedSharding | None,
) -> tuple[jax.Array, jax.Array]:
    """How far each candidate outranks the truth: 1, a half for a tie, or 0; and each row's sum."""
    edges = _placed(edges, split)
    true, rows = edges[:, 2 * side], jnp.arange(len(edges))
    with jax.default_matmul_precision("highest"):
        scores = score(
            params, edges, side, jnp.concatenate([candidates, true]) if is_sample else None
        )
    columns = len(candidates) + rows if is_sample else true
    own, scores = jnp.take_along_axis(scores, columns[:, None], 1), scores[:, : len(candidates)]
    counts = (candidates[None] != true[:, None]) & (types[candidates][None] == types[true][:, None])
    # A score that is not finite makes its whole row NaN.
    ahead = counts * (jnp.sign(scores - own) + 1) / 2 + 0 * scores + 0 * own
    return _placed(ahead, split), _placed(ahead.sum(1), whole)


@jax.jit(static_argnums=2)
def _pick(ahead: jax.Array, pairs: jax.Array, whole: NamedSharding | None) -> jax.Array:
    return _placed(ahead[pairs[0], pairs[1]], whole)


def _shardings(params: Any) -> tuple[NamedSharding | None, NamedSharding | None]:
    """Of the edges, and of what comes back. With a sharded table, devices divide the candidates."""
    first = jax.tree.leaves(params)[0].sharding
    if first.num_devices == 1:
        return None, None
    split, whole = (
        NamedSharding(first.mesh, PartitionSpec(*x)) for x in ([first.mesh.axis_names], ())
    )
    return split if first.is_fully_replicated else None, whole


def _placed(x: jax.Array, sharding: NamedSharding | None) -> jax.Array:
    return x if sharding is None else jax.lax.with_sharding_constraint(x, sharding)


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
