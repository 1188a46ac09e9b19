"""Exact top-k search in blocks, so that memory does not grow with queries times candidates."""

import functools
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

QUERY_BLOCK = 256
CANDIDATE_BLOCK = 8192
GROUP = 64

AnyArray = TypeVar("AnyArray", Array, np.ndarray)
Scores = Float[Array, "queries candidates"]
Best = tuple[Float[Array, "queries k"], Int[Array, "queries k"]]


def unit(x: AnyArray) -> AnyArray:
    """Rows scaled to length 1, in NumPy or in JAX. A zero row stays zero."""
    squares = (x * x).sum(-1, keepdims=True)
    return x / (squares + (squares == 0)) ** 0.5


def dot(queries: Float[Array, "queries dim"], candidates: Float[Array, "candidates dim"]) -> Scores:
    """Inner products, in full float32 on every back end."""
    return jnp.matmul(queries, candidates.T, precision="highest")


def cos_add(abc: Float[Array, "queries 3 dim"], d: Float[Array, "candidates dim"]) -> Scores:
    """3CosAdd for a : b :: c : d on unit vectors: cos(d, b - a + c)."""
    return dot(unit(abc[:, 1] - abc[:, 0] + abc[:, 2]), d)


def cos_mul(abc: Float[Array, "queries 3 dim"], d: Float[Array, "candidates dim"]) -> Scores:
    """3CosMul (Levy and Goldberg 2014): s(d, b) s(d, c) / (s(d, a) + 1e-6), s = (1 + cos) / 2."""
    a, b, c = ((1 + dot(abc[:, i], d)) / 2 for i in range(3))
    return b * c / (a + 1e-6)


ANALOGY_SCORES = {"3cosadd": cos_add, "3cosmul": cos_mul}


@functools.partial(jax.jit, static_argnames=("k", "score"))
def top_k(
    queries: Float[Array, "queries ..."],
    candidates: Float[Array, "candidates dim"],
    k: int,
    score: Callable[[Array, Array], Scores] = dot,
) -> Best:
    """Each query's min(k, candidates) highest scores and their rows, best first.

    `score` takes a block of queries and a block of candidates.
    """
    count, n = len(queries), len(candidates)
    k, size, width = min(k, n), max(1, min(count, QUERY_BLOCK)), min(n, CANDIDATE_BLOCK)

    def search(block: Array) -> Best:
        def improve(best: Best, first: Array) -> tuple[Best, None]:
            start = jnp.minimum(first, n - width)  # The last block overlaps the one before.
            scores = score(block, jax.lax.dynamic_slice_in_dim(candidates, start, width))
            scores = jnp.where((start + jnp.arange(width) >= first)[None], scores, -jnp.inf)
            scores, ids = _shortlist(scores, k)
            scores, order = jax.lax.top_k(jnp.hstack([best[0], scores]), k)
            return (scores, jnp.take_along_axis(jnp.hstack([best[1], start + ids]), order, 1)), None

        empty = jnp.full((size, k), -jnp.inf), jnp.zeros((size, k), jnp.int32)
        return jax.lax.scan(improve, empty, jnp.arange(0, n, width, dtype=jnp.int32))[0]

    padded = jnp.pad(queries, [(0, -count % size)] + [(0, 0)] * (queries.ndim - 1))
    scores, ids = jax.lax.map(search, padded.reshape(-1, size, *queries.shape[1:]))
    return scores.reshape(-1, k)[:count], ids.reshape(-1, k)[:count]


def _shortlist(scores: Scores, k: int) -> tuple[Array, Array]:
    """The k groups of columns with the highest maxima: they hold the k highest scores."""
    rows, columns = scores.shape
    groups = jnp.pad(scores, ((0, 0), (0, -columns % GROUP)), constant_values=-jnp.inf)
    groups = groups.reshape(rows, -1, GROUP)
    chosen = jax.lax.top_k(groups.max(-1), min(k, groups.shape[1]))[1]
    ids = chosen[..., None] * GROUP + jnp.arange(GROUP, dtype=jnp.int32)[None, None]
    return groups[jnp.arange(rows)[:, None], chosen].reshape(rows, -1), ids.reshape(rows, -1)
