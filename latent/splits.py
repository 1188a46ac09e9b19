"""Holding data out: which rows, tokens, documents, edges and facts a method may not train on.

Copies of an item are a group, and go to one part together. This lies below the readers because
`io.triples.read` gives a graph already split.
"""

import functools
import hashlib
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy.sparse import csr_array

from .text import passages
from .text.vocabulary import BREAK

NONE = np.zeros(0, int)


class Split(NamedTuple):
    """The numbers of the items in each part, in rising order."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray


def copies(keys: np.ndarray) -> np.ndarray:
    """For each item, the number of the first that has the same key."""
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[inverse]


def size(items: int, share: float | None, usual: float, most: int) -> int:
    """The items for each of valid and test: half of `share`; or else of `usual`, up to `most`."""
    return (
        min(most, math.ceil(items / (2 / usual))) if share is None else math.ceil(items * share / 2)
    )


def drawn(
    groups: np.ndarray, pool: np.ndarray, size: int, parts: int, seed: int
) -> list[np.ndarray]:
    """So many `parts` of `pool`, each of whole `groups`, with `size` items or just over.

    They are all empty if that would leave less than two groups to train on. A group that is larger
    than a part is taken last, or its one item would be most of a score.
    """
    _, group, counts = np.unique(groups[pool], return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(counts[order] > size, kind="stable")]
    before, cuts = np.append(0, np.cumsum(counts[order])), [0]
    for left in reversed(range(parts)):
        enough = int(before.searchsorted(before[min(cuts[-1], len(order))] + size))
        cuts.append(max(cuts[-1] + bool(size), min(enough, len(order) - 2 - left)))
    if cuts[-1] > len(order) - 2:
        return [pool[:0]] * parts
    return [pool[np.isin(group, order[first:last])] for first, last in itertools.pairwise(cuts)]


def rows(
    groups: np.ndarray, test: np.ndarray, share: float | None, seed: int, valid: np.ndarray = NONE
) -> Split:
    """By default a tenth, up to 5,000, for each of `valid` and `test` that is not given."""
    pool = np.delete(np.arange(len(groups)), np.append(valid, test))
    return _around(groups, pool, [valid, test], size(len(pool), share, 0.2, 5000), seed)


def unseen(
    split: Split, groups: np.ndarray, given: list[np.ndarray], is_seen: np.ndarray, seed: int
) -> Split:
    """`split`; or if it holds out a row that was seen, one that draws from the other rows."""
    if not (is_seen[split.valid].any() or is_seen[split.test].any()):
        return split
    given = [part[~is_seen[part]] for part in given]
    pool = np.setdiff1d(np.flatnonzero(~is_seen), np.concatenate(given))
    return _around(groups, pool, given, min(len(split.valid), len(pool) // 3), seed)


def _around(
    groups: np.ndarray, pool: np.ndarray, given: list[np.ndarray], size: int, seed: int
) -> Split:
    fresh = iter(drawn(groups, pool, size, sum(not len(part) for part in given), seed))
    valid, test = (part if len(part) else next(fresh) for part in given)
    return Split(np.delete(np.arange(len(groups)), np.concatenate([valid, test])), valid, test)


def hashes(blocks: Iterable[np.ndarray | csr_array]) -> np.ndarray:
    """64 bits for each row, from its numbers as they are stored. A zero adds nothing."""
    found = []
    for block in blocks:
        values = np.ascontiguousarray(
            block if isinstance(block, np.ndarray) else block.data[:, None]
        )
        bits = values.view(np.uint32)
        words, each = bits ^ (bits >> 15), values.itemsize // 4
        odd = _odd_numbers(each * block.shape[1])
        if isinstance(block, np.ndarray):
            found.append(words @ odd)
        else:
            terms = (words * odd.reshape(-1, each)[block.indices]).sum(1)
            found.append(np.diff(np.append(np.uint64(0), np.cumsum(terms))[block.indptr]))
    return np.concatenate(found)


@functools.lru_cache(2)
def _odd_numbers(count: int) -> np.ndarray:
    return np.frombuffer(hashlib.shake_128(b"rows").digest(8 * count), "<u8") | np.uint64(1)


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
    rng: np.random.Generator, edges: Int[np.ndarray, "m 2"], nodes: int, count: int, known: int = 0
) -> list[np.ndarray]:
    """The rows of `edges` for up to `count` pairs of nodes that can go without cutting the graph.

    They lie outside a random spanning forest. A pair's two directions go together. An edge between
    two of the first `known` nodes stays, because an earlier run may have learned it.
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
    chosen = rng.permutation(free[(low[free] != high[free]) & (high[free] >= known)])[:count]
    return [np.flatnonzero(np.isin(of_edge, half)) for half in np.array_split(chosen, 2)]


def translations(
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


def pairs(edges: Int[np.ndarray, "m 3"]) -> np.ndarray:
    """A key that a fact shares with all others between its two entities, in either direction."""
    ends = edges[:, ::2].astype(np.int64)
    return ends.min(1) << 32 | ends.max(1)


def facts(
    groups: np.ndarray, part: np.ndarray, is_learned: np.ndarray, share: float | None, seed: int
) -> np.ndarray:
    """Each fact's `part`, from 0 for train to 2 for test, with any empty one filled from train.

    By default it gets 5%, up to 20,000. No fact is taken from a group that has a learned one.
    """
    pool = np.flatnonzero((part == 0) & ~np.isin(groups, groups[is_learned]))
    empty, part = [number for number in (2, 1) if number not in part], part.copy()
    chosen = drawn(groups, pool, facts_held(len(pool), share), len(empty), seed)
    for number, held in zip(empty, chosen, strict=True):
        part[held] = number
    return part


def facts_held(count: int, share: float | None) -> int:
    return size(count, share, 0.1, 20_000)


def lots(edges: Int[np.ndarray, "m 3"], seed: int) -> np.ndarray:
    """A random number for each of the `pairs`, so that facts can be drawn a block at a time."""
    x = pairs(edges).view(np.uint64) + np.random.default_rng(seed).integers(1 << 63, dtype="u8")
    for factor in _odd_numbers(3):
        x = (x ^ x >> 31) * factor
    return x


def limits(blocks: Iterable[np.ndarray], size: int, parts: int) -> np.ndarray:
    """The highest of the `lots` in each of so many `parts`, which take the lowest in turn.

    A part that would leave nothing to train on is left out.
    """
    lowest, highest = np.zeros(0, np.uint64), np.uint64(0)
    for block in blocks if size * parts else ():
        lowest, highest = np.append(lowest, block), block.max(initial=highest)
        lowest = (
            np.partition(lowest, min(size * parts, len(lowest)) - 1)[: size * parts]
            if len(lowest)
            else lowest
        )
    return np.sort(lowest[lowest < highest])[size - 1 :: size or 1]


def documents(rng: np.random.Generator, groups: int, share: float | None) -> np.ndarray:
    """That `share` of the groups of copies; or a fifth of them, and 1,000 at most."""
    held = min(1000, groups // 5) if share is None else int(share * groups)
    return rng.permutation(groups)[:held]
