"""The words around chosen tokens of a stream, and hashes by which copies of them are known."""

import numpy as np
from jaxtyping import Int, UInt32

from .vocabulary import BREAK

REACH = 5
"""A token's passage is itself and so many words to each side, as far as its line goes."""

HASHES = 1 << 32

_BLOCK = 1 << 15
"""Tokens that are hashed at a time, which stay in the cache."""

_STEP, _MIX = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)

Ids = Int[np.ndarray, " stream"]
Positions = Int[np.ndarray, " n"]


def sides(ids: Ids, positions: Positions, reach: int = REACH) -> Int[np.ndarray, "n 2 reach"]:
    """The words before and after each position, nearest first. Past its line they are `BREAK`."""
    places = positions[:, None, None] + np.outer([-1, 1], np.arange(1, reach + 1))[None]
    words = np.where((places >= 0) & (places < len(ids)), ids.take(places, mode="clip"), BREAK)
    return np.where(np.logical_or.accumulate(words == BREAK, axis=2), BREAK, words)


def excerpts(ids: Ids, positions: Positions, reach: int) -> Int[np.ndarray, " shorter"]:
    """The stream within `reach` of the sorted `positions`, with a `BREAK` for each gap."""
    ends = np.minimum(positions + reach + 1, len(ids))
    starts = np.maximum(positions - reach, np.append(0, ends[:-1]))
    lengths = ends - starts
    places = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
    return np.insert(np.asarray(ids[places]), np.flatnonzero(np.diff(places) > 1) + 1, BREAK)


def hashed_below(ids: Ids, limit: int) -> tuple[Positions, UInt32[np.ndarray, " n"]]:
    """The tokens whose passages have a hash under `limit`, and those hashes.

    This is a random sample in which copies of a passage, forwards or backwards, go together.
    """
    ids, positions, found = np.asarray(ids), [], []
    for start in range(0, len(ids), _BLOCK):
        block = np.full(min(_BLOCK, len(ids) - start) + 2 * REACH, BREAK, np.int32)
        words = ids[max(0, start - REACH) : start + _BLOCK + REACH]
        block[max(0, REACH - start) :][: len(words)] = words
        hashes = _hashes(block)
        chosen = np.flatnonzero(hashes < limit)
        chosen = chosen[block[chosen + REACH] != BREAK]
        positions.append(start + chosen)
        found.append(hashes[chosen])
    return np.concatenate(positions), np.concatenate(found)


def _hashes(block: Ids) -> UInt32[np.ndarray, " inner"]:
    """Horner's rule from each end of a passage to its middle. A `BREAK` clears what lies beyond."""
    n, words, steps = len(block) - 2 * REACH, block.view(np.uint32), (block != BREAK) * _STEP
    total = np.zeros(n, np.uint32)
    for first, *others in (range(REACH), range(2 * REACH, REACH, -1)):
        side = words[first : first + n].copy()
        for place in others:
            side *= steps[place : place + n]
            side += words[place : place + n]
        total += side
    total *= _STEP
    total += words[REACH:-REACH]
    total *= _MIX
    total ^= total >> 15
    total *= _MIX
    return total
