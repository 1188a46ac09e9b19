"""Deals edges into chunks, each with the entities that will corrupt them.

`corrupt` and `split` take NumPy or JAX arrays, and give the same chunks from either.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from .. import arrays, draws


class Chunks(NamedTuple):
    """Edges that share their negatives. Padding has no weight, and ids past the tables' ends."""

    edges: Int[Array | np.ndarray, "*chunks edges 3"]
    """Source, relation and destination."""
    weights: Float[Array | np.ndarray, "*chunks edges"]
    types: Int[Array | np.ndarray, "*chunks edges 2"]
    """Of the source and of the destination."""
    population: Float[Array | np.ndarray, "*chunks edges 2"]
    """How many entities those types have."""
    negatives: Int[Array | np.ndarray, "*chunks negatives"]
    negative_types: Int[Array | np.ndarray, "*chunks negatives"]
    rarity: Float[Array | np.ndarray, "*chunks negatives"]
    """The log of how much less often each negative is drawn than a uniform one."""


class Pool(NamedTuple):
    """The entities that negatives are drawn from, indexed once for many batches."""

    types: Int[Array | np.ndarray, " entities"]
    population: Float[Array | np.ndarray, " types"]
    by_type: Int[Array | np.ndarray, " entities"]
    firsts: Int[Array | np.ndarray, " types+1"]
    """Where each type begins in `by_type`."""
    rarity: Float[Array | np.ndarray, " entities"]
    ends: UInt32[Array | np.ndarray, " entities"] | None
    """Along `by_type`, where each entity's share of the draws ends. None draws uniformly."""

    @classmethod
    def of(
        cls,
        types: Int[np.ndarray, " entities"],
        popularity: Float[np.ndarray, " entities"] | None = None,
        population: Int[np.ndarray, " types"] | None = None,
    ) -> Self:
        """`types` numbers each entity's type, and is all zeros if there are none.

        Draws are uniform within a type, or in proportion to `popularity`. `population` counts each
        type in the whole graph, if these entities are only a part of it.
        """
        sizes, by_type = np.bincount(types), np.argsort(types, kind="stable")
        rarity, ends = np.zeros(len(types), np.float32), None
        if popularity is not None:
            odds = popularity / np.bincount(types, popularity)[types] * sizes[types]
            rarity = -np.log(odds).astype(np.float32)
            ends = np.rint(np.cumsum(odds[by_type]) * _unit(types)).astype(np.uint32)
        population = (sizes if population is None else population).astype(np.float32)
        by_type, firsts = by_type.astype(np.int32), np.append(0, np.cumsum(sizes)).astype(np.int32)
        return cls(types.astype(np.int32, copy=False), population, by_type, firsts, rarity, ends)

    def draw(self, key: draws.Key, wanted: Any) -> Any:
        """An entity of each `wanted` type."""
        xp, first, count = arrays.library(wanted), self.firsts[wanted], max(1, wanted.shape[-1])
        size = self.firsts[wanted + 1] - first
        if self.ends is None:
            return self.by_type[first + draws.below(key, size)]
        # Stratified, so that an entity comes up about as often as it is due.
        low, span = (x.astype(np.uint32) * _unit(self.types) for x in (first, size))
        slices = (np.arange(wanted.shape[-1]) / count).astype(np.float32)[None, None]
        points = low + (slices * span.astype(np.float32)).astype(np.uint32)
        points += draws.bits(key, wanted.shape) % (span // count + 1)
        places = xp.searchsorted(self.ends, points, side="right")
        return self.by_type[xp.clip(places, first, first + size - 1)]


MAX_ROWS = 2**29 - 1
"""The id of padding, which stays within 32 bits as a reciprocal relation's. No table reaches it."""

PADDING = Chunks(MAX_ROWS, 0, -1, 1, MAX_ROWS, -2, 0)  # type: ignore[arg-type]
"""What fills each field of a chunk that has no edges."""


def batches(
    rng: np.random.Generator,
    edges: Int[np.ndarray, "n 3"],
    types: Int[np.ndarray, " entities"],
    *,
    chunks: int,
    size: int,
    negatives: int | None,
    weights: Float[np.ndarray, " n"] | None = None,
    popularity: Float[np.ndarray, " entities"] | None = None,
) -> Chunks:
    """`edges` in order, with leading axes (steps, `chunks`), `size` to a chunk.

    Args:
        types: The number of each entity's type; all zeros if there are none.
        negatives: The entities drawn to corrupt a chunk's edges. None takes every entity.
        popularity: Draws within a type are in proportion to this, and by default uniform.
    """
    if edges.min() < 0 or edges[:, ::2].max() >= len(types):
        raise ValueError(f"Entity ids must be from 0 to {len(types) - 1}.")
    shape = math.ceil(len(edges) / (chunks * size)), chunks, size
    order = np.minimum(np.arange(math.prod(shape)), len(edges)).reshape(shape)
    dealt = read(edges, np.ones(len(edges)) if weights is None else weights, order)
    return corrupt(draws.key_from(rng), *dealt, Pool.of(types, popularity), negatives)


def read(edges: np.ndarray, weights: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those edges and their weights. The id `len(edges)` is padding."""
    found, real = edges.take(ids, 0, mode="clip").astype(np.int32, copy=False), ids < len(edges)
    found[~real] = MAX_ROWS
    return found, (weights.take(ids, mode="clip") * real).astype(np.float32, copy=False)


def corrupt(key: draws.Key, edges: Any, weights: Any, pool: Pool, negatives: int | None) -> Chunks:
    """Gives negatives to edges of shape (steps, chunks, size, 3), with padding last in a chunk.

    Each of a chunk's `negatives` is drawn within the type of a random end of one of its edges.
    None takes every entity.
    """
    xp, real, chunks = arrays.library(edges), edges[..., :1] < MAX_ROWS, edges.shape[:2]
    end_types = pool.types.take(edges[..., ::2], mode="clip")
    if negatives is None:
        drawn = xp.broadcast_to(
            xp.arange(len(pool.types), dtype=np.int32), (*chunks, len(pool.types))
        )
    else:
        end_key, entity_key = draws.split(key, 2)
        choices = xp.broadcast_to(xp.maximum(2 * real.sum(2), 1), (*chunks, negatives))
        ends = draws.below(end_key, choices)
        drawn = pool.draw(entity_key, xp.take_along_axis(end_types.reshape(*chunks, -1), ends, -1))
    types, population = xp.where(real, end_types, PADDING.types), pool.population[end_types]
    return Chunks(edges, weights, types, population, drawn, pool.types[drawn], pool.rarity[drawn])


def split(batches: Chunks, ways: int) -> Chunks:
    """Each chunk as so many smaller ones with the same negatives, for as many devices."""

    xp = arrays.library(batches.edges)

    def of_edges(x: Any, fill: Any) -> Any:
        spare = [(0, 0), (0, 0), (0, -x.shape[2] % ways)] + [(0, 0)] * (x.ndim - 3)
        return xp.pad(x, spare, constant_values=fill).reshape(
            len(x), x.shape[1] * ways, -1, *x.shape[3:]
        )

    shared = (xp.repeat(x, ways, 1) for x in batches[4:])
    return Chunks(*map(of_edges, batches[:4], PADDING), *shared)


def _unit(types: Any) -> np.uint32:
    """The integers that stand for an entity of average popularity."""
    return np.uint32((draws.RANGE // 2) // len(types))
