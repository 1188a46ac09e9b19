"""Deals a corpus out in shuffled blocks, so that training need never hold all of it."""

import functools
import math
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from .vocabulary import BREAK, SKIPPED

BLOCK = 2048
"""Ids read together. Windows stop at a block's ends, which costs about a pair in 500."""

Ids = Int[np.ndarray, " stream"]


class Blocks:
    """A stream as rows of `BLOCK` ids and a `BREAK`. The last row is empty, to serve as padding.

    The tokens at the sorted positions `skipped` read as `SKIPPED`.
    """

    def __init__(self, ids: Ids, skipped: Int[np.ndarray, " n"]) -> None:
        self._ids, self._skipped = np.asarray(ids), skipped

    def __len__(self) -> int:
        return math.ceil(len(self._ids) / BLOCK) + 1

    def read(self, numbers: Int[np.ndarray, " n"]) -> Int[np.ndarray, "n width"]:
        whole, rest = divmod(len(self._ids), BLOCK)
        rows, starts = (
            np.full((len(numbers), BLOCK + 1), BREAK, np.int32),
            np.int64(numbers) * BLOCK,
        )
        is_whole = numbers < whole
        rows[is_whole, :BLOCK] = self._ids[: whole * BLOCK].reshape(-1, BLOCK)[numbers[is_whole]]
        rows[numbers == whole, :rest] = self._ids[whole * BLOCK :]
        first, last = self._skipped.searchsorted([starts, starts + BLOCK])
        owners = np.repeat(np.arange(len(numbers)), last - first)
        skipped = self._skipped[np.arange(len(owners)) + (last - np.cumsum(last - first))[owners]]
        rows[owners, skipped % BLOCK] = SKIPPED
        return rows

    def tally(self, keep: Float[np.ndarray, " words"]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's tokens, and how many of them subsampling is expected to keep."""
        keep = np.append(keep, np.zeros(2, keep.dtype))
        parts = map(self.read, np.array_split(np.arange(len(self)), math.ceil(len(self) / 128)))
        sums = [(np.count_nonzero(rows >= 0, 1), keep.take(rows).sum(1)) for rows in parts]
        tokens, kept = map(np.concatenate, zip(*sums, strict=True))
        return tokens, kept


def deal(
    loads: Float[np.ndarray, " blocks"], hands: int, seed: int
) -> tuple[Callable[[int], np.ndarray], float]:
    """`number ->` the blocks of that hand, and the most load that a hand has.

    So many `hands` make an epoch, which deals every block once. Each hand gets one of every run of
    blocks of like load, so all are nearly equal. The last block fills out those that are short.
    """
    real = len(loads) - 1
    by_load = np.pad(
        np.argsort(-loads[:real], kind="stable"), (0, -real % hands), constant_values=real
    )
    runs = by_load.reshape(-1, hands)

    @functools.lru_cache(2)
    def epoch(number: int) -> np.ndarray:
        return np.random.default_rng([seed, number]).permuted(runs, axis=1).T

    most = float(loads[runs[:, 0]].sum(dtype=float))
    return lambda number: epoch(number // hands)[number % hands], most
