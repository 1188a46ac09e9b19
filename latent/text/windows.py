"""Cuts a stream of word ids into tiles: runs of centre words with the contexts around them.

Neighbouring centres share nearly all their contexts, so a tile reads and writes each row once
for all the pairs that it is in. `thin` and `cut` take NumPy or JAX arrays, and
give the same tiles from either.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int, Real, UInt32

from .. import arrays, draws
from .vocabulary import BREAK

CENTRES = 22
"""Centre words in a tile. With a window of 5 a tile has 32 words, which fills whole vectors."""

GROUP = 8
"""CBOW deals its noise within groups of this many tiles, so a device takes whole groups."""

Stream = Int[Array | np.ndarray, " _"]
Frequencies = Real[np.ndarray, " words"]
Odds = UInt32[Array | np.ndarray, " _"]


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


def keep_probability(counts: Frequencies, threshold: float) -> Float[np.ndarray, " words"]:
    """The chance that subsampling keeps a token of each word (Mikolov et al. 2013).

    It is min(1, sqrt(t/f) + t/f) for a word of frequency f. A `threshold` t of 0 keeps every word.
    """
    ratio = threshold * counts.sum() / np.maximum(counts, 1) if threshold else np.ones(len(counts))
    return np.minimum(1, np.sqrt(ratio) + ratio).astype(np.float32)


def keep_odds(keep: Float[np.ndarray, " words"]) -> Odds:
    """For `thin`. Counted from the end, the last two entries are those of `SKIPPED` and `BREAK`."""
    return draws.thresholds(np.append(keep, [0, 1]))


def noise_odds(counts: Frequencies) -> Odds:
    """For `cut`: where each word's share of count^0.75 ends, but for the last's."""
    cumulative = np.cumsum(counts**0.75)
    return draws.thresholds(cumulative[:-1] / cumulative[-1])


def subsample(rng: np.random.Generator, ids: Stream, keep: Float[np.ndarray, " words"]) -> Any:
    """Keeps each token with its word's probability, and every line break."""
    return thin(draws.key_from(rng), ids, keep_odds(keep))


def batches(
    rng: np.random.Generator,
    ids: Stream,
    counts: Frequencies,
    *,
    window: int,
    tiles: int,
    noise: int,
) -> Tiles:
    """Shuffled tiles in which each token is a centre once, with leading axes (steps, `tiles`).

    Args:
        ids: The text, with `BREAK` between lines.
        counts: How often each word occurs, which decides how often it is noise.
        window: The words to each side of a centre that are its contexts.
        noise: Noise words in a tile: `Model.noise_words(window)`.
    """
    if ids.size and not BREAK <= ids.min() <= ids.max() < len(counts):
        raise ValueError(f"ids must be {BREAK} for a line break, or from 0 to {len(counts) - 1}.")
    steps = max(1, math.ceil(np.count_nonzero(ids >= 0) / (tiles * CENTRES)))
    return cut(draws.key_from(rng), ids, noise_odds(counts), (steps, tiles), window, noise)


def thin(key: draws.Key, ids: Stream, odds: Odds) -> Stream:
    return arrays.compress(ids, draws.bits(key, ids.shape) <= odds.take(ids), BREAK)


def cut(
    key: draws.Key, ids: Stream, odds: Odds, shape: tuple[int, int], window: int, noise: int
) -> Tiles:
    """`batches`, with that `shape` of (steps, tiles). Words beyond its room are left out."""
    xp, count = arrays.library(ids), math.prod(shape)
    order_key, noise_key = draws.split(key, 2)
    order = draws.permutation(order_key, count).reshape(shape)
    places = arrays.places(ids >= 0, count * CENTRES)
    words = (
        xp.append(ids, len(odds) + xp.ones(1, np.int32)).astype(np.int32, copy=False).take(places)
    )

    def dealt(values: Any) -> Any:
        return values.reshape(-1, CENTRES).take(order, 0)

    # A tile's words lie in a few runs of `CENTRES`, of the stream moved along by a window.
    runs = 1 + math.ceil(2 * window / CENTRES)
    words = xp.pad(words, (window, runs * CENTRES - window), constant_values=len(odds) + 1)
    spans = words.reshape(-1, CENTRES).take(order[..., None] + xp.arange(runs)[None, None], 0)
    before, after = map(dealt, _reach(places.astype(np.int32, copy=False), len(ids), window))
    return Tiles(
        spans.reshape(*shape, -1)[..., : CENTRES + 2 * window],
        before,
        after,
        draw_noise(noise_key, odds, count, noise).reshape(*shape, noise),
    )


def draw_noise(key: draws.Key, odds: Odds, tiles: int, noise: int) -> Int[Any, "tiles noise"]:
    """Words with probability proportional to count^0.75.

    The draw is stratified: a tile takes one word from each equal slice of the distribution, so
    that it sees both frequent and rare words.
    """
    xp, (start_key, order_key, turn_key) = arrays.library(odds), draws.split(key, 3)
    stride = np.uint32((draws.RANGE - 1) // max(1, tiles * noise))
    points = xp.arange(tiles * noise, dtype=np.uint32) * stride + draws.bits(start_key, (1,))
    words = xp.searchsorted(odds, points, side="right").astype(np.int32)
    # Each slice is dealt in one random order, from a start of its own.
    order = xp.tile(draws.permutation(order_key, tiles), 2)
    turns = xp.arange(tiles)[:, None] + draws.below(turn_key, xp.full((1, noise), tiles))
    return words.take(order.take(turns) + tiles * xp.arange(noise)[None])


def _reach(places: Any, end: int, window: int) -> tuple[Any, Any]:
    """How far each word's window reaches to either side, given the words' `places` in a stream."""
    xp, n = arrays.library(places), len(places)
    # The breaks that came before a word number its line. Padding has a line to itself.
    steps = xp.arange(n, dtype=np.int32)
    lines = xp.where(places < end, places - steps, -2 - steps)
    padded = xp.pad(lines, window, constant_values=-1)
    before, after = xp.zeros((2, n), np.int16)
    for j in range(1, window + 1):
        before += padded[window - j : window - j + n] == lines
        after += padded[window + j : window + j + n] == lines
    return before, after


def narrowed(tiles: Tiles, words: int) -> tuple[Tiles, np.ndarray, int]:
    """NumPy tiles with their words numbered from 0, those words, and how many are of the text.

    The words of the text come first, and then those that are only noise. Padding stays as it is.
    """
    is_text, is_noise = np.zeros((2, words + 1), bool)
    read, drawn = tiles.words.astype(np.intp), tiles.noise.astype(np.intp)  # As indexing would.
    is_text[read], is_noise[drawn] = True, True
    text = np.flatnonzero(is_text[:-1])
    used = np.concatenate([text, np.flatnonzero(is_noise[:-1] > is_text[:-1])]).astype(np.int32)
    number = np.empty(words + 1, np.int32)
    number[used], number[words] = np.arange(len(used)), words
    renumbered = tiles._replace(words=number.take(read), noise=number.take(drawn))
    return renumbered, used, len(text)
