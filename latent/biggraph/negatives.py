"""Deals edges into chunks, each with the entities that will corrupt them. This is host work."""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int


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


class Pool:
    """The entities that negatives are drawn from, indexed once for many `batches`.

    `types` numbers each entity's type, and is all zeros if there are none. Draws are uniform within
    a type, or in proportion to `popularity`. `population` counts each type in the whole graph, if
    these entities are only a part of it.
    """

    def __init__(
        self,
        types: Int[np.ndarray, " entities"],
        popularity: Float[np.ndarray, " entities"] | None = None,
        population: Int[np.ndarray, " types"] | None = None,
    ) -> None:
        self.types, self._sizes = types, np.bincount(types)
        self.population = self._sizes if population is None else population
        self._by_type, self._cumulative = np.argsort(types, kind="stable"), None
        self.rarity = np.zeros(len(types), np.float32)
        if popularity is not None:
            shares = popularity / np.bincount(types, popularity)[types]
            self._cumulative = np.cumsum(shares[self._by_type])
            self.rarity = -np.log(shares * self._sizes[types]).astype(np.float32)

    def draw(self, rng: np.random.Generator, wanted: Int[np.ndarray, "..."]) -> np.ndarray:
        """An entity of each `wanted` type."""
        sizes, count = self._sizes, wanted.shape[-1]
        if self._cumulative is None:
            return self._by_type[(np.cumsum(sizes) - sizes)[wanted] + rng.integers(sizes[wanted])]
        # Stratified, so that an entity comes up about as often as it is due.
        places = (np.arange(count) + rng.random(wanted.shape)) / max(1, count)
        places += (np.cumsum(sizes > 0) - 1)[wanted]
        return self._by_type.take(self._cumulative.searchsorted(places), mode="clip")


PADDING = Chunks(np.iinfo(np.int32).max // 4, 0, -1, 1, np.iinfo(np.int32).max // 4, -2, 0)  # type: ignore[arg-type]
"""What fills each field of a chunk that has no edges."""


def batches(
    rng: np.random.Generator,
    edges: Int[np.ndarray, "n 3"],
    types: Int[np.ndarray, " entities"] | Pool,
    *,
    chunks: int,
    size: int,
    negatives: int | None,
    weights: Float[np.ndarray, " n"] | None = None,
    popularity: Float[np.ndarray, " entities"] | None = None,
) -> Chunks:
    """`edges` in order, with leading axes (steps, `chunks`), `size` to a chunk.

    `types` and `popularity` make a `Pool`, if one is not given. Each of a chunk's `negatives` is
    drawn within the type of a random end of one of its edges. None takes every entity.
    """
    pool = types if isinstance(types, Pool) else Pool(types, popularity)
    if edges.min() < 0 or edges[:, ::2].max() >= (n := len(pool.types)):
        raise ValueError(f"Entity ids must be from 0 to {len(pool.types) - 1}.")
    steps = math.ceil(len(edges) / (chunks * size))
    order = np.arange(steps * chunks * size).reshape(steps, chunks, size)
    real, order = order < len(edges), order % len(edges)
    dealt = edges[order]
    end_types = pool.types[dealt[..., ::2]]
    if negatives is None:
        drawn = np.broadcast_to(np.arange(n), (steps, chunks, n))
    else:
        ends = rng.integers(2 * size, size=(steps, chunks, negatives))
        drawn = pool.draw(rng, np.take_along_axis(end_types.reshape(steps, chunks, -1), ends, -1))
    return Chunks(
        np.where(real[..., None], dealt, PADDING.edges).astype(np.int32),
        (real * (1 if weights is None else weights[order])).astype(np.float32),
        np.where(real[..., None], end_types, PADDING.types).astype(np.int32),
        pool.population[end_types].astype(np.float32),
        drawn.astype(np.int32),
        pool.types[drawn].astype(np.int32),
        pool.rarity[drawn],
    )


def split(batches: Chunks, ways: int) -> Chunks:
    """Each chunk as so many smaller ones with the same negatives, for as many devices."""

    def of_edges(x: Any, fill: Any) -> np.ndarray:
        spare = [(0, 0), (0, 0), (0, -x.shape[2] % ways)] + [(0, 0)] * (x.ndim - 3)
        return np.pad(x, spare, constant_values=fill).reshape(
            len(x), x.shape[1] * ways, -1, *x.shape[3:]
        )

    shared = (np.repeat(x, ways, 1) for x in batches[4:])
    return Chunks(*map(of_edges, batches[:4], PADDING), *shared)
