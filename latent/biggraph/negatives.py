"""Deals edges into chunks, each with the entities that will corrupt them. This is host work."""

import math
from typing import NamedTuple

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

    `types` numbers each entity's type, and is all zeros if there are none. Each of a chunk's
    `negatives` is drawn within the type of a random end of one of its edges: uniformly, or in
    proportion to `popularity`. None takes every entity.
    """
    if edges.min() < 0 or edges[:, ::2].max() >= len(types):
        raise ValueError(f"Entity ids must be from 0 to {len(types) - 1}.")
    steps, sizes = math.ceil(len(edges) / (chunks * size)), np.bincount(types)
    order = np.arange(steps * chunks * size).reshape(steps, chunks, size)
    real, order = order < len(edges), order % len(edges)
    end_types = types[edges[order][..., ::2]]
    rarity = np.zeros(len(types), np.float32)
    if negatives is None:
        drawn = np.broadcast_to(np.arange(len(types)), (steps, chunks, len(types)))
    else:
        ends = rng.integers(2 * size, size=(steps, chunks, negatives))
        wanted = np.take_along_axis(end_types.reshape(steps, chunks, -1), ends, -1)
        by_type = np.argsort(types, kind="stable")
        if popularity is None:
            drawn = by_type[(np.cumsum(sizes) - sizes)[wanted] + rng.integers(sizes[wanted])]
        else:  # Stratified, so that an entity comes up about as often as it is due.
            shares = popularity / np.bincount(types, popularity)[types]
            places = (np.arange(negatives) + rng.random(wanted.shape)) / max(1, negatives)
            places += (np.cumsum(sizes > 0) - 1)[wanted]
            drawn = by_type.take(np.cumsum(shares[by_type]).searchsorted(places), mode="clip")
            rarity = -np.log(shares * sizes[types]).astype(np.float32)
    return Chunks(
        np.where(real[..., None], edges[order], np.iinfo(np.int32).max // 4).astype(np.int32),
        (real * (1 if weights is None else weights[order])).astype(np.float32),
        np.where(real[..., None], end_types, -1).astype(np.int32),
        sizes[end_types].astype(np.float32),
        drawn.astype(np.int32),
        types[drawn].astype(np.int32),
        rarity[drawn],
    )
