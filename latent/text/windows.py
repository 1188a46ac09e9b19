"""Cuts a stream of word ids into tiles: runs of centre words with the contexts around them.

Neighbouring centres share nearly all their contexts, so a tile reads and writes each row once
for all the pairs that it is in. This is host work, in NumPy.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from .vocabulary import BREAK

CENTRES = 22
"""Centre words in a tile. With a window of 5 a tile has 32 words, which fills whole vectors."""

GROUP = 8
"""CBOW deals its noise within groups of this many tiles, so a device takes whole groups."""


class Tiles(NamedTuple):
    """A batch of tiles. Padding has the id `len(vocabulary)`, and no contexts."""

    words: Int[Array | np.ndarray, "*tiles span"]
    """The centres, with `window` more words on each side."""
    before: Int[Array | np.ndarray, "*tiles centres"]
    """How many words to the left of each centre are in its window and on its line."""
    after: Int[Array | np.ndarray, "*tiles centres"]
    noise: Int[Array | np.ndarray, "*tiles noise"]

    @property
    def window(self) -> int:
        return (self.words.shape[-1] - self.before.shape[-1]) // 2

    @property
    def centres(self) -> Any:
        return self.words[..., self.window : -self.window]


def default_threshold(tokens: int) -> float:
    """A small corpus cannot spare as many of its frequent words."""
    return min(1.0, max(1e-4, 15 / tokens))


def keep_probability(
    counts: Int[np.ndarray, " words"], threshold: float
) -> Float[np.ndarray, " words"]:
    """min(1, sqrt(t/f) + t/f) for a word of frequency f. A threshold t of 0 keeps every word."""
    ratio = threshold * counts.sum() / np.maximum(counts, 1) if threshold else np.ones(len(counts))
    return np.minimum(1, np.sqrt(ratio) + ratio).astype(np.float32)


def subsample(
    rng: np.random.Generator, ids: Int[np.ndarray, " tokens"], keep: Float[np.ndarray, " words"]
) -> Int[np.ndarray, " kept"]:
    """Keeps each token with its word's probability, and every line break."""
    keep = np.append(keep, np.float32(1))  # BREAK is -1.
    return ids.compress(rng.random(len(ids), np.float32) < keep.take(ids))


def draw_noise(
    rng: np.random.Generator, counts: Int[np.ndarray, " words"], shape: tuple[int, ...]
) -> Int[np.ndarray, "..."]:
    """Words with probability proportional to count^0.75.

    The draw is stratified: the last axis takes one word from each equal slice of the
    distribution, so that every tile sees both frequent and rare words.
    """
    cumulative = np.cumsum(counts**0.75)
    edges = np.floor(cumulative / cumulative[-1] * math.prod(shape) + rng.random()).astype(np.int64)
    words = np.repeat(np.arange(len(counts), dtype=np.int32), np.diff(edges, prepend=0))
    strata = words.reshape(shape[-1], math.prod(shape[:-1]))
    return rng.permuted(strata, axis=1).T.reshape(shape)


def batches(
    rng: np.random.Generator,
    ids: Int[np.ndarray, " tokens"],
    counts: Int[np.ndarray, " words"],
    *,
    window: int,
    tiles: int,
    noise: int,
) -> Tiles:
    """Shuffled tiles in which each token is a centre once, with leading axes (steps, `tiles`).

    `ids` has `BREAK` between lines. Each tile gets `noise` noise words.
    """
    if ids.size and not BREAK <= ids.min() <= ids.max() < len(counts):
        raise ValueError(f"ids must be {BREAK} for a line break, or from 0 to {len(counts) - 1}.")
    words, before, after = _reach(ids, window)
    steps = max(1, math.ceil(len(words) / (tiles * CENTRES)))
    order = rng.permutation(steps * tiles).reshape(steps, tiles)

    def cut(values: np.ndarray, margin: int, fill: int) -> np.ndarray:
        spare = (order.size + 1) * CENTRES - len(values)
        padded = np.pad(values, (margin, spare + margin), constant_values=fill)
        return sliding_window_view(padded, CENTRES + 2 * margin)[::CENTRES][order]

    return Tiles(
        cut(words, window, len(counts)),
        cut(before, 0, 0),
        cut(after, 0, 0),
        draw_noise(rng, counts, (steps, tiles, noise)),
    )


def _reach(ids: np.ndarray, window: int) -> tuple[np.ndarray, ...]:
    """The words without line breaks, and how far each one's window reaches to either side."""
    is_break = ids == BREAK
    lengths = np.diff(np.flatnonzero(is_break), prepend=-1, append=len(ids)) - 1
    ends = np.cumsum(lengths, dtype=np.int32)
    words = ids[~is_break].astype(np.int32, copy=False)
    position = np.arange(len(words), dtype=np.int32)
    before = position - np.repeat(ends - lengths.astype(np.int32), lengths)
    after = np.repeat(ends - 1, lengths) - position
    return words, *(np.minimum(side, window).astype(np.int16) for side in (before, after))
