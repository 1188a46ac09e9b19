"""Each word's best partner by CSLS, in both directions, from two passes over all the pairs.

This is the inner loop of learning, so it takes r from the best cosine in each of many groups of
words. That misses a neighbour only when two share a group. Reported scores use the exact r.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ..search import dot
from .hubs import NEIGHBOURS
from .maps import Sources, Square, Targets, procrustes

_GROUPS = 256
_FAR = -4.0
"""Below any cosine."""


class Pairs(NamedTuple):
    sources: Int[Array, " m"]
    targets: Int[Array, " m"]

    @jax.jit
    def rotation(self, x: Sources, y: Targets) -> Square:
        return procrustes(x[self.sources], y[self.targets])


@jax.jit
def induce(x: Sources, y: Targets) -> Pairs:
    """A dictionary by CSLS, from unit rows in one space.

    Returns:
        The row numbers of pairs: each x with its best y, and then each y with its best x.
    """
    y, (r_x, r_y) = jnp.asarray(y), rough_crowding(x, y)

    places = jnp.arange(_GROUPS, dtype=float)[:, None]

    def improve(best: Any, block: Any) -> tuple[Any, Array]:
        rows, r_rows, first = block
        cosines = dot(rows, y)
        scores = cosines - r_rows[:, None] / 2
        top = _column_max(scores)
        place = -_column_max(jnp.where(scores == top[None], -places, 1 - _GROUPS))
        best = (
            jnp.maximum(top, best[0]),
            jnp.where(top > best[0], first + jnp.int32(place), best[1]),
        )
        return best, first_best(cosines - r_y[None] / 2, 1)

    blocks = _blocks(x, 0), _blocks(r_x, jnp.inf), jnp.arange(0, len(x), _GROUPS)
    none = jnp.full(len(y), -jnp.inf), jnp.zeros(len(y), int)
    (_, backward), forward = jax.lax.scan(improve, none, blocks)
    forward = forward.ravel()[: len(x)]
    return Pairs(jnp.r_[jnp.arange(len(x)), backward], jnp.r_[forward, jnp.arange(len(y))])


def rough_crowding(x: Sources, y: Targets) -> tuple[Float[Array, " n"], Float[Array, " m"]]:
    """r(x) and r(y). A group is every 256th word."""
    padded = _blocks(y, 0).reshape(-1, y.shape[1])
    absent_x, absent_y = (_blocks(jnp.zeros(len(z)), _FAR) for z in (x, y))

    def gather(columns: Array, block: Any) -> tuple[Array, Array]:
        cosines = dot(block[0], padded)
        rows = (cosines.reshape(_GROUPS, -1, _GROUPS) + absent_y[None]).max(1)
        return jnp.maximum(columns, cosines + block[1][:, None]), rows

    columns, rows = jax.lax.scan(
        gather, jnp.full((_GROUPS, len(padded)), _FAR), (_blocks(x, 0), absent_x)
    )
    r_x, r_y = (
        jax.lax.top_k(z, NEIGHBOURS)[0].mean(1) for z in (rows.reshape(-1, _GROUPS), columns.T)
    )
    return r_x[: len(x)], r_y[: len(y)]


def first_best(scores: Array, axis: int) -> Array:
    """argmax, as two plain reductions, which vectorise."""
    places = jax.lax.broadcasted_iota(jnp.float32, scores.shape, axis)
    is_best = scores == scores.max(axis, keepdims=True)
    return jnp.int32(jnp.where(is_best, places, scores.shape[axis] - 1).min(axis))


def _column_max(block: Array) -> Array:
    """On a CPU, folding the rows together first is several times as fast as reducing them."""
    return functools.reduce(jnp.maximum, jnp.split(block, 8)).max(0)


def _blocks(z: Any, fill: float) -> Array:
    padded = jnp.pad(z, [(0, -len(z) % _GROUPS)] + [(0, 0)] * (z.ndim - 1), constant_values=fill)
    return padded.reshape(-1, _GROUPS, *z.shape[1:])
