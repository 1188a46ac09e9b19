"""Holding data out: which rows, tokens, documents, edges and facts a method may not train on.

It lies below the readers because `io.triples.read` gives a graph already split.
"""

import hashlib
import logging
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy.sparse import csr_array

from .errors import InputError
from .text.vocabulary import BREAK

log = logging.getLogger(__name__)


class Split(NamedTuple):
    """The numbers of the items in each part, in rising order."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray


def rows(count: int, given: np.ndarray, seed: int) -> Split:
    """A tenth of the rows, up to 5,000, to validate; likewise to test, if none are `given`."""
    order = np.random.default_rng(seed).permutation(np.delete(np.arange(count), given))
    size = min(5000, math.ceil(len(order) / 10))
    valid, test, train = np.split(order, [size, size if len(given) else 2 * size])
    if len(train) < 2:
        raise InputError(f"{len(order)} rows are too few to set some aside for testing.")
    return Split(np.sort(train), np.sort(valid), given if len(given) else np.sort(test))


def hashes(blocks: Iterable[np.ndarray], width: int) -> np.ndarray:
    """64 bits for each row, from its numbers in float32."""
    odd = np.frombuffer(hashlib.shake_128(b"rows").digest(8 * width), "<u8") | np.uint64(1)
    words = (np.ascontiguousarray(block, np.float32).view(np.uint32) for block in blocks)
    return np.concatenate([(block ^ (block >> 15)) @ odd for block in words])


def learned(hashed: np.ndarray, split: Split, earlier: np.ndarray) -> np.ndarray:
    """The hashes that later runs must not hold out. A row that is held out here may be again."""
    held = hashed[np.concatenate([split.valid, split.test])]
    return np.setdiff1d(np.concatenate([hashed[split.train], earlier]), held)


def unseen(split: Split, given: np.ndarray, is_seen: np.ndarray, seed: int) -> Split:
    """`split`; or if it holds out a row that was seen, one that draws from the other rows."""
    if not (is_seen[split.valid].any() or is_seen[split.test].any()):
        return split
    given = given[~is_seen[given]]
    pool = np.random.default_rng(seed).permutation(np.setdiff1d(np.flatnonzero(~is_seen), given))
    size = min(len(split.valid), len(pool) // 3)
    if not size:
        raise InputError("init_from has trained on nearly all these rows, so none can be held out.")
    valid, test = np.sort(pool[:size]), given if len(given) else np.sort(pool[size : 2 * size])
    log.info(f"Holding out only rows that init_from did not train on: {size:,} and {len(test):,}.")
    return Split(np.setdiff1d(np.arange(len(is_seen)), np.concatenate([valid, test])), valid, test)


class HeldOut(NamedTuple):
    """Single tokens that training skips, each with the words around it (`BREAK` if absent)."""

    positions: Int[np.ndarray, " n"]
    targets: Int[np.ndarray, " n"]
    contexts: Int[np.ndarray, "n 10"]


def tokens(
    rng: np.random.Generator, ids: Int[np.ndarray, " stream"], counts: Int[np.ndarray, " words"]
) -> HeldOut:
    """Up to 2% of the tokens, and 20,000 at most, from words that have at least ten."""
    positions = np.unique(rng.integers(len(ids), size=min(len(ids) // 50, 20_000)))
    positions = positions[(ids[positions] != BREAK) & (counts[ids[positions]] >= 10)]
    sides = []
    for direction in (-1, 1):
        places = positions[:, None] + direction * np.arange(1, 6)
        side = np.where(places >= 0, ids.take(places, mode="clip"), BREAK)
        sides.append(np.where(np.logical_or.accumulate(side == BREAK, axis=1), BREAK, side))
    return HeldOut(positions, np.asarray(ids[positions]), np.hstack(sides))


def links(
    rng: np.random.Generator, edges: Int[np.ndarray, "m 2"], nodes: int, count: int
) -> list[np.ndarray]:
    """The rows of `edges` for up to `count` pairs of nodes that can go without cutting the graph.

    They lie outside a random spanning forest. A pair's two directions go together.
    """
    from scipy.sparse import csgraph  # noqa: PLC0415  It takes a tenth of a second.

    keys = edges.min(1).astype(np.int64) * nodes + edges.max(1)
    pairs, of_edge = np.unique(keys, return_inverse=True)
    order, (low, high) = rng.permutation(len(pairs)), np.divmod(pairs, nodes)
    places = low[order].astype(np.int32), high[order].astype(np.int32)
    forest = csgraph.minimum_spanning_tree(
        csr_array((1.0 + np.arange(len(order)), places), (nodes, nodes))
    )
    free = np.delete(order, forest.data.astype(int) - 1)
    chosen = rng.permutation(free[low[free] != high[free]])[:count]
    return [np.flatnonzero(np.isin(of_edge, half)) for half in np.array_split(chosen, 2)]


def pairs(
    sources: np.ndarray, targets: np.ndarray, share: float | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs of a dictionary to learn, and which to score, from their vectors' `hashes`.

    A source goes with its copies and translations. A pair that leads back to it is not learned.
    """
    distinct = np.random.default_rng(seed).permutation(np.unique(sources))
    count = min(1000, len(distinct) / 5) if share is None else share * len(distinct)
    held = distinct[: min(math.ceil(count), len(distinct) - 1)]
    is_held = np.isin(sources, held)
    is_kept = ~is_held & ~np.isin(targets, held)
    return (is_kept, is_held) if is_kept.any() else (~is_kept, is_kept)


def facts_held(edges: int) -> int:
    """For each split that has no edges of its own: 5%, and 20,000 at most."""
    return min(20_000, math.ceil(edges / 20))


def facts(part: np.ndarray, pool: np.ndarray, seed: int) -> None:
    """Moves some of the edges in `pool` to each split that has none."""
    pool = np.random.default_rng(seed).permutation(pool)
    size = facts_held(len(pool))
    for i, split in enumerate([split for split in (2, 1) if split not in part]):
        part[pool[i * size : (i + 1) * size]] = split


def documents(rng: np.random.Generator, count: int) -> np.ndarray:
    """A fifth of them, and 1,000 at most."""
    return rng.permutation(count)[: min(1000, count // 5)]
