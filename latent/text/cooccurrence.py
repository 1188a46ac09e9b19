"""Vectors from a matrix of co-occurrence counts (Levy and Goldberg 2014)."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from .. import svd, threads
from ..errors import require_choice
from . import passages
from .vocabulary import BREAK

WEIGHTINGS = ("raw", "log", "pmi", "ppmi")
DECAYS = {
    "flat": lambda j, n: np.ones(len(j)),
    "linear": lambda j, n: (n - j + 1) / n,
    "harmonic": lambda j, n: 1 / j,
}
"""The weight of offset j in a window of n."""

MAX_PAIRS = 40_000_000

BLOCK_PAIRS = 8_000_000
"""About how many pairs a block for `count` should hold."""

_THREADS = 2


class Counts(NamedTuple):
    matrix: csr_array
    """Symmetric: n_ij is the weight of all the times that j was in a window of i."""
    dropped: float
    """The share of that weight which went with the rarest pairs, to stay within `max_pairs`."""


class Factors(NamedTuple):
    """M ~ w diag(s) y^T. In the symmetric form w is y."""

    w: Float[np.ndarray, "rows k"]
    s: Float[np.ndarray, " k"]
    y: Float[np.ndarray, "columns k"]
    converged: bool = True


def count(
    blocks: Iterable[Int[np.ndarray, " _"]],
    words: int,
    window: int = 5,
    decay: str = "linear",
    max_pairs: int = MAX_PAIRS,
) -> Counts:
    """How often each pair of words shares a window. Memory follows a block and `max_pairs`.

    Args:
        blocks: Streams of word ids. Windows stop at `BREAK` and at a block's ends.
        words: The size of the vocabulary.
        window: The words to each side that count.
        decay: How weight falls with distance: "flat", "linear" or "harmonic".
        max_pairs: Beyond so many distinct pairs, the rarest are dropped.
    """
    require_choice("decay", decay, DECAYS)
    weights = DECAYS[decay](np.arange(1, window + 1), window).astype(np.float32)
    total, dropped = csr_array((words, words), dtype=np.float32), 0.0
    triangles = threads.ahead(lambda ids: _upper_triangle(ids, words, weights), blocks, _THREADS)
    for first in triangles:
        total += sum(itertools.islice(triangles, _THREADS - 1), first)
        if total.nnz > max_pairs:
            rare = total.data <= np.partition(total.data, -max_pairs - 1)[-max_pairs - 1]
            dropped += total.data[rare].sum(dtype=float)
            total.data[rare] = 0
            total.eliminate_zeros()
    return Counts(total + total.T, dropped and dropped / (dropped + total.data.sum(dtype=float)))


def count_at(
    rng: np.random.Generator,
    ids: Int[np.ndarray, " stream"],
    positions: Int[np.ndarray, " n"],
    keep: Float[np.ndarray, " words"],
    window: int,
    decay: str,
) -> csr_array:
    """The pairs of the tokens at `positions`, in a stream that is thinned by the chances `keep`."""
    weights = DECAYS[decay](np.arange(1, window + 1), window).astype(np.float32)
    total, chances = (
        csr_array((len(keep), len(keep)), dtype=np.float32),
        np.append(keep, np.zeros(1)),
    )
    positions = positions[rng.random(len(positions)) < keep[ids[positions]]]
    for part in np.array_split(positions, 1 + 8 * window * len(positions) // BLOCK_PAIRS):
        around = passages.sides(ids, part, 4 * window)
        is_kept = rng.random(around.shape) < chances[around]
        offsets = is_kept.cumsum(2)
        near = np.nonzero(is_kept & (offsets <= window))
        pairs = ids[part][near[0]], around[near]
        total += csr_array((weights[offsets[near] - 1], pairs), total.shape)
    return total + total.T


def weigh(
    counts: Any,
    weighting: str = "ppmi",
    smoothing: float = 0.75,
    shift: float = 1.0,
    totals: Float[np.ndarray, " words"] | None = None,
) -> csr_array:
    """Counts n as "raw", "log" (1 + n), "pmi", or "ppmi", max(0, PMI). An unseen pair stays 0.

    PMI = log(n_ij Z / (n_i n_j^a)) - log shift, where a is `smoothing` and Z = sum_j n_j^a.
    If `counts` are only some entries of a symmetric matrix, `totals` are the sums of its rows.
    """
    require_choice("weighting", weighting, WEIGHTINGS)
    m = csr_array(counts, dtype=np.float32, copy=True)
    m.sum_duplicates()
    m.eliminate_zeros()
    if weighting == "log":
        np.log1p(m.data, out=m.data)
    if weighting in ("pmi", "ppmi"):
        n_i = m @ np.ones(m.shape[1]) if totals is None else totals
        n_j = (np.ones(m.shape[0]) @ m if totals is None else totals) ** smoothing
        m.data /= np.repeat(np.float32(n_i), np.diff(m.indptr))
        m.data /= (shift * n_j / n_j.sum()).astype(np.float32)[m.indices]
        np.log(m.data, out=m.data)
    if weighting == "ppmi":
        np.maximum(m.data, 0, out=m.data)
        m.eliminate_zeros()
    return m


def factorize(m: Any, k: int, symmetric: bool = False, **options: Any) -> Factors:
    """The best M ~ W Y^T of rank k, or the best M ~ Y Y^T. `options` go to the solver."""
    if not symmetric:
        u, s, vt, _, converged = jax.device_get(svd.truncated_svd(m, k, **options))
        return Factors(u, s, vt.T, bool(converged))
    if scipy.sparse.issparse(m) or isinstance(m, np.ndarray):
        m = (m + m.T) / 2
    s, y, _, converged = jax.device_get(svd.top_eigenpairs(m, k, **options))
    return Factors(y, s, y, bool(converged))


def updated(factors: Factors, change: csr_array, symmetric: bool = False) -> Factors:
    """The factors of w diag(s) y^T + a small `change`, by one step of subspace iteration."""
    (w, s, y, _), k = factors, len(factors.s)
    change = (change + change.T) / 2 if symmetric else change
    basis = factorize(w * s[None] + change @ y, k).w
    projected = y @ (s[:, None] * (w.T @ basis)) + change.T @ basis
    inner = factorize(basis.T @ projected if symmetric else projected.T, k, symmetric)
    w = basis @ inner.w
    return Factors(w, inner.s, w if symmetric else inner.y)


def vectors(factors: Factors, table: str = "words", power: float = 0.5) -> np.ndarray:
    """The "words" w s^power, the "contexts" y s^power, or their "mean". 0.5 gives M ~ W Y^T."""
    require_choice("table", table, ("words", "contexts", "mean"))
    w, s, y, _ = factors
    chosen = w if table == "words" else y if table == "contexts" else (w + y) / 2
    return chosen * (s**power * (s > 1e-6 * s[0]))[None]


def _upper_triangle(ids: np.ndarray, words: int, weights: np.ndarray) -> csr_array:
    """Each pair becomes one integer, of its two words and its offset, so one sort groups them."""
    line, ids = np.cumsum(ids == BREAK, dtype=np.int32)[ids != BREAK], ids[ids != BREAK]
    bits, offset_bits = (words - 1).bit_length(), (len(weights) - 1).bit_length()
    parts = []
    for j in range(1, len(weights) + 1):
        key = np.minimum(ids[j:], ids[:-j]).astype(np.int64) << bits
        key |= np.maximum(ids[j:], ids[:-j])
        key <<= offset_bits
        key |= j - 1
        parts.append(key[line[j:] == line[:-j]])
    keys = np.concatenate(parts)
    del parts
    keys.sort()
    values = weights[keys & (1 << offset_bits) - 1]
    keys >>= offset_bits
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    keys = keys[firsts]
    starts = keys.searchsorted(np.arange(words + 1) << bits).astype(np.int32)
    columns = (keys & (1 << bits) - 1).astype(np.int32)
    return csr_array((np.add.reduceat(values, firsts), columns, starts), (words, words))
