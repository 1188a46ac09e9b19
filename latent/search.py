"""Exact top-k search in blocks, so that memory does not grow with queries times candidates.

Everything here takes NumPy or JAX arrays. JAX is imported only for its own arrays or for a very
large search, because importing and compiling take far longer than answering a query.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import arrays, mapped

QUERY_BLOCK = 256
CANDIDATE_BLOCK = 8192
GROUP = 16

_DEVICE_WORK = 1 << 36
"""The multiplications from which compiling repays its cost, if the candidates are this small:"""
_DEVICE_BYTES = 1 << 30

AnyArray = TypeVar("AnyArray", bound=Any)
"""NumPy's or JAX's."""
Score = Callable[[Any, Any], Any]
"""From blocks of queries and of candidates to scores of shape (queries, candidates)."""
Best = tuple[Any, Any]
"""Scores and their rows, both of shape (queries, k)."""


def unit(x: AnyArray) -> AnyArray:
    """Rows scaled to length 1. A zero row stays zero."""
    squares = (x * x).sum(-1, keepdims=True)
    return x / (squares + (squares == 0)) ** 0.5


def dot(queries: Any, candidates: Any) -> Any:
    """Inner products, in full float32 on every back end."""
    xp = arrays.library(queries, candidates)
    return xp.matmul(queries, candidates.T, **({} if xp is np else {"precision": "highest"}))


def cos_add(abc: Any, d: Any) -> Any:
    """3CosAdd for a : b :: c : d on unit vectors: cos(d, b - a + c). `abc` is (queries, 3, dim)."""
    return dot(unit(abc[:, 1] - abc[:, 0] + abc[:, 2]), d)


def cos_mul(abc: Any, d: Any) -> Any:
    """3CosMul (Levy and Goldberg 2014): s(d, b) s(d, c) / (s(d, a) + 1e-6), s = (1 + cos) / 2."""
    a, b, c = ((1 + dot(abc[:, i], d)) / 2 for i in range(3))
    return b * c / (a + 1e-6)


ANALOGY_SCORES = {"3cosadd": cos_add, "3cosmul": cos_mul}


def top_k(
    queries: Any,
    candidates: Any,
    k: int,
    score: Score = dot,
    scales: Any = None,
    offsets: Any = None,
) -> Best:
    """Each query's min(k, candidates) highest scores and their rows, best first.

    Candidate j scores `score(queries, scales[j] * candidates[j]) + offsets[j]`, so that neither
    cosines nor CSLS need a copy of the table. JAX arrays give JAX arrays, and compose with `jit`
    and `vmap`. NumPy arrays give NumPy arrays, and `candidates` may then be a mapped file; a very
    large search of them is still compiled, so `score` should take either kind.
    """
    count, rest = len(queries), (min(k, len(candidates)), score, (scales, offsets))
    if arrays.library(queries, candidates) is not np or arrays.is_traced(scales, offsets):
        return _compiled()(queries, candidates, *rest)
    if count * candidates.size < _DEVICE_WORK or candidates.nbytes > _DEVICE_BYTES:
        return _on_host(queries, candidates, *rest)
    spare = -count % max(1, (1 << count.bit_length()) // 16)  # Like sizes share one program.
    scores, ids = _compiled()(np.concatenate([queries, queries[:spare]]), candidates, *rest)
    return np.asarray(scores)[:count], np.asarray(ids)[:count]


def csls(x: Any, y: Any, r_x: Any, r_y: Any, k: int = 1) -> Best:
    """The k best rows of y for each row of x, as (scores, rows), by CSLS (Conneau et al. 2018).

    That is 2 cos(x, y) - r_x - r_y on unit vectors, where `crowding` gives each r.
    """
    scores, ids = top_k(2 * x, y, k, offsets=-r_y)
    return scores - r_x[:, None], ids


def _on_host(queries: Any, candidates: Any, k: int, score: Score, terms: tuple) -> Best:
    """Candidates are the outer loop, so that a file is read once."""
    size = max(min(len(queries), QUERY_BLOCK), candidates.shape[1] // 4, 1)
    width = GROUP * -(-CANDIDATE_BLOCK * QUERY_BLOCK // (size * GROUP))
    best = [_none(np, len(block), k) for _, block in mapped.blocks(queries, QUERY_BLOCK)]
    for start, rows in mapped.blocks(candidates, width):
        own = [None if x is None else x[start : start + width] for x in terms]
        for i, (_, block) in enumerate(mapped.blocks(queries, QUERY_BLOCK)):
            best[i] = _improve(best[i], np.asarray(_scores(block, rows, score, *own)), start)
    scores, ids = map(np.concatenate, zip(_none(np, 0, k), *best, strict=True))
    order = np.lexsort((ids, -scores))
    return np.take_along_axis(scores, order, 1), np.take_along_axis(ids, order, 1)


def _on_device(queries: Any, candidates: Any, k: int, score: Score, terms: tuple) -> Best:
    import jax  # noqa: PLC0415

    count, n, jnp = len(queries), len(candidates), jax.numpy
    size, blocks = max(1, min(count, QUERY_BLOCK)), -(-n // CANDIDATE_BLOCK)
    width = min(n, GROUP * -(-n // (blocks * GROUP)))

    def search(block: Any) -> Best:
        def step(best: Best, first: Any) -> tuple[Best, None]:
            start = jnp.minimum(first, n - width)  # The last block overlaps the one before.
            rows, own = jax.tree.map(
                lambda x: jax.lax.dynamic_slice_in_dim(x, start, width), (candidates, terms)
            )
            is_new = (start + jnp.arange(width) >= first)[None]
            scores = jnp.where(is_new, _scores(block, rows, score, *own), -jnp.inf)
            return _improve(best, scores, start), None

        return jax.lax.scan(step, _none(jnp, size, k), jnp.arange(0, n, width, dtype=jnp.int32))[0]

    padded = jnp.pad(queries, [(0, -count % size)] + [(0, 0)] * (queries.ndim - 1))
    scores, ids = jax.lax.map(search, padded.reshape(-1, size, *queries.shape[1:]))
    return scores.reshape(-1, k)[:count], ids.reshape(-1, k)[:count]


def _scores(queries: Any, rows: Any, score: Score, scales: Any, offsets: Any) -> Any:
    if scales is None:
        scores = score(queries, rows)
    elif score is dot and len(queries) < rows.shape[1]:  # The scores are fewer than the numbers.
        scores = dot(queries, rows) * scales[None]
    else:
        scores = score(queries, rows * scales[:, None])
    return scores if offsets is None else scores + offsets[None]


def _none(xp: Any, count: int, k: int) -> Best:
    return xp.full((count, k), -np.inf, np.float32), xp.zeros((count, k), np.int32)


def _improve(best: Best, scores: Any, start: Any) -> Best:
    """The best of those so far and of a block of scores, whose first column is row `start`."""
    xp, k = arrays.library(scores), best[0].shape[1]
    scores, ids = _shortlist(scores, k)
    scores, ids = xp.hstack([best[0], scores]), xp.hstack([best[1], start + ids])
    kept = _highest(scores, k)
    return xp.take_along_axis(scores, kept, 1), xp.take_along_axis(ids, kept, 1)


def _shortlist(scores: Any, k: int) -> Best:
    """The k groups of columns with the highest maxima: they hold the k highest scores.

    A group's columns are evenly spaced, so that the maxima are taken along whole rows.
    """
    xp, (rows, columns) = arrays.library(scores), scores.shape
    if spare := -columns % GROUP:
        scores = xp.hstack([scores, xp.full((rows, spare), -np.inf, scores.dtype)])
    groups = scores.reshape(rows, GROUP, -1)
    count = groups.shape[2]
    chosen = _highest(groups.max(1), min(k, count))
    ids = chosen[..., None] + count * xp.arange(GROUP, dtype=np.int32)[None, None]
    return groups[xp.arange(rows)[:, None], :, chosen].reshape(rows, -1), ids.reshape(rows, -1)


def _highest(x: Any, k: int) -> Any:
    """The columns of each row's k highest. JAX gives them in order."""
    if isinstance(x, np.ndarray):
        return x.argpartition(-k, 1)[:, -k:]
    import jax  # noqa: PLC0415

    return jax.lax.top_k(x, k)[1]


@functools.cache
def _compiled() -> Any:
    import jax  # noqa: PLC0415

    return jax.jit(_on_device, static_argnames=("k", "score"))
