"""Deals a corpus out in shuffled rounds, so that training never holds more than one in memory."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from .vocabulary import BREAK

BLOCK = 8192
"""Ids read together. Windows stop at a block's ends, which costs about a pair in 2,000."""

Ids = Int[np.ndarray, " stream"]


class HeldOut(NamedTuple):
    """Single tokens that training skips, each with the words around it (`BREAK` if absent)."""

    positions: Int[np.ndarray, " n"]
    targets: Int[np.ndarray, " n"]
    contexts: Int[np.ndarray, "n 10"]


def hold_out(rng: np.random.Generator, ids: Ids, counts: Int[np.ndarray, " words"]) -> HeldOut:
    """Up to 2% of the tokens, and 20,000 at most, from words that have at least ten."""
    positions = np.unique(rng.integers(len(ids), size=min(len(ids) // 50, 20_000)))
    positions = positions[(ids[positions] != BREAK) & (counts[ids[positions]] >= 10)]
    sides = []
    for direction in (-1, 1):
        places = positions[:, None] + direction * np.arange(1, 6)
        side = np.where(places >= 0, ids.take(places, mode="clip"), BREAK)
        sides.append(np.where(np.logical_or.accumulate(side == BREAK, axis=1), BREAK, side))
    return HeldOut(positions, np.asarray(ids[positions]), np.hstack(sides))


def rounds(
    ids: Ids, skipped: Int[np.ndarray, " n"], size: int, seed: int, multiple: int = 1
) -> tuple[Callable[[int], Ids], int, int]:
    """`read(round)`, the number of rounds in an epoch, and the most ids that a round has.

    An epoch reads every id once, but for those at the sorted positions `skipped`. A round is
    about `size` ids, in blocks from all over the corpus.
    """
    blocks = math.ceil(len(ids) / BLOCK)
    count = multiple * min(blocks // multiple, math.ceil(len(ids) / size / multiple))

    def block(start: int) -> Ids:
        first, last = np.searchsorted(skipped, [start, start + BLOCK])
        kept = np.delete(ids[start : start + BLOCK], skipped[first:last] - start)
        return np.append(kept, np.int32(BREAK))

    def read(number: int) -> Ids:
        epoch, part = divmod(number, count)
        order = np.random.default_rng([seed, epoch]).permutation(blocks)
        return np.concatenate([block(i * BLOCK) for i in order[part::count]])

    return read, count, min(len(ids), math.ceil(blocks / count) * BLOCK)
