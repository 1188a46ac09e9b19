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
from .text import passages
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


class SeenText(NamedTuple):
    """A sample of the passages that a model has learned. By default nothing is known of them."""

    hashes: np.ndarray = np.zeros(0, np.uint32)
    limit: int = 0
    """Every hash below this is listed."""
    words: int = 0
    """Each run behind the model knew so many first words. Other passages have changed since."""

    def joined(self, other: "SeenText") -> "SeenText":
        hashes, limit = np.union1d(self.hashes, other.hashes), min(self.limit, other.limit)
        return SeenText(hashes[hashes < limit], limit, min(self.words, other.words))

    def without(self, hashes: np.ndarray) -> "SeenText":
        return self._replace(hashes=np.setdiff1d(self.hashes, hashes))


class HeldOut(NamedTuple):
    """Single tokens that training skips. One of each group of copies is asked about."""

    positions: Int[np.ndarray, " skipped"]
    targets: Int[np.ndarray, " n"]
    contexts: Int[np.ndarray, "n 2 5"]
    """The words before and after, nearest first, and `BREAK` where there are none."""
    hashes: np.ndarray = np.zeros(0, np.uint32)


def tokens(
    ids: Int[np.ndarray, " stream"],
    counts: Int[np.ndarray, " words"],
    share: float | None = None,
    known: int = 0,
    seen: SeenText = SeenText(),  # noqa: B008
) -> tuple[HeldOut, SeenText]:
    """That `share` of the tokens, or 2% and about 20,000 at most; and a sample of all the text.

    Tokens go with their copies, which have the same words around them, and such a group is at most
    a tenth of its word's tokens. Of the first `known` words, none goes that may have been `seen`.
    """
    share = min(0.02, 20_000 / len(ids)) if share is None else share
    wanted, limit = (int(x * passages.HASHES) for x in (share, min(0.02, 250_000 / len(ids))))
    positions, hashes = passages.hashed_below(ids, max(wanted, limit))
    sample = SeenText(np.unique(hashes[hashes < limit]), limit, len(counts))
    positions, hashes = positions[hashes < wanted], hashes[hashes < wanted]
    hashes, firsts, group, sizes = np.unique(hashes, True, True, True)
    targets, contexts = np.asarray(ids[positions[firsts]]), passages.sides(ids, positions[firsts])
    is_checked = (hashes < seen.limit) & (np.maximum(targets, contexts.max((1, 2))) < seen.words)
    is_unseen = (targets >= known) | (is_checked & ~np.isin(hashes, seen.hashes))
    is_held = is_unseen & (counts[targets] >= 10 * sizes)
    asked = targets[is_held], contexts[is_held], hashes[is_held]
    return HeldOut(positions[is_held[group]], *asked), sample


def tokens_of_format_1(seed: int, ids: np.ndarray, counts: np.ndarray) -> HeldOut:
    """Drawn by position, with no regard to copies."""
    drawn = np.random.default_rng(seed).integers(len(ids), size=min(len(ids) // 50, 20_000))
    positions = np.unique(drawn[(ids[drawn] != BREAK) & (counts[ids[drawn]] >= 10)])
    return HeldOut(positions, np.asarray(ids[positions]), passages.sides(ids, positions))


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


def facts_held(edges: int) -> int:
    """For each split that has no edges of its own: 5%, and 20,000 at most."""
    return min(20_000, math.ceil(edges / 20))


def facts(part: np.ndarray, pool: np.ndarray, seed: int) -> None:
    """Moves some of the edges in `pool` to each split that has none."""
    pool = np.random.default_rng(seed).permutation(pool)
    size = facts_held(len(pool))
    for i, split in enumerate([split for split in (2, 1) if split not in part]):
        part[pool[i * size : (i + 1) * size]] = split


def documents(rng: np.random.Generator, groups: int, share: float | None) -> np.ndarray:
    """That `share` of the groups of copies; or a fifth of them, and 1,000 at most."""
    size = min(1000, groups // 5) if share is None else int(share * groups)
    return rng.permutation(groups)[:size]
