"""Finds a rotation with no dictionary (Artetxe et al. 2018), from normalised rows.

Early on, each word may choose among only a random share of the others, which lets a poor
dictionary escape. Here both vocabularies are dealt into groups, and words choose within theirs.
So a round at a tenth of the candidates costs a tenth of the arithmetic.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .csls import NEIGHBOURS, crowding, csls
from .maps import Rows, Square, normalize, procrustes

SCHEDULE = (16, 4)
"""The numbers of groups, in turn."""

_ROUNDS = 10
"""Between updates of r, which needs all the pairs."""


class Pairs(NamedTuple):
    sources: Int[Array, " m"]
    targets: Int[Array, " m"]

    def rotation(self, x: Rows, y: Rows) -> Square:
        return procrustes(x[self.sources], y[self.targets])


@jax.jit
def induce(x: Rows, y: Rows) -> Pairs:
    """Each x with its best y, and then each y with its best x, by CSLS. They share a space."""
    r_x, r_y = crowding(x, y), crowding(y, x)
    forward, backward = csls(x, y, r_x, r_y)[1][:, 0], csls(y, x, r_y, r_x)[1][:, 0]
    return Pairs(jnp.r_[jnp.arange(len(x)), backward], jnp.r_[forward, jnp.arange(len(y))])


def start(x: Rows, y: Rows) -> Pairs:
    """Matches words by their sorted similarities to the rest of their own language."""
    n = min(len(x), len(y))
    return induce(*(_profiles(z[:n]) for z in (x, y)))


def self_learn(
    key: PRNGKeyArray,
    x: Rows,
    y: Rows,
    rotation: Square,
    schedule: Sequence[int] = SCHEDULE,
    patience: int = 3,
    most: int = 60,
) -> tuple[Square, Float[Array, ""]]:
    """Alternates Procrustes and induction. Gives the rotation, and the mean cosine of its pairs.

    A stage ends once `patience` blocks of rounds bring no gain, or after `most` blocks.
    """
    score = jnp.zeros(())
    for groups in schedule:
        groups = max(1, min(groups, len(x) // NEIGHBOURS, len(y) // NEIGHBOURS))
        key, stage_key = jax.random.split(key)
        rotation, score = _stage(stage_key, x, y, rotation, groups, patience, most)
    return procrustes(jnp.eye(len(rotation)), rotation), score


@functools.partial(jax.jit, static_argnames="groups")
@jax.default_matmul_precision("highest")
def _stage(
    key: PRNGKeyArray, x: Rows, y: Rows, rotation: Square, groups: int, patience: int, most: int
) -> tuple[Square, Array]:
    def dealt(key: PRNGKeyArray, z: Rows, r: Array) -> tuple[Array, Array]:
        """Each run of `groups` rows is turned by a random amount, which costs no sort."""
        size = len(z) // groups
        turns = jax.random.randint(key, (1, size), 0, groups)
        rows = jnp.arange(size)[None] * groups + (jnp.arange(groups)[:, None] + turns) % groups
        return z[rows], r[rows]

    def block(state: Any) -> Any:
        w, best, stale, number = state
        r_x, r_y = crowding(x @ w, y), crowding(y, x @ w)

        def improve(w: Square, key: PRNGKeyArray) -> tuple[Square, Array]:
            (xs, r_xs), (ys, r_ys) = map(dealt, jax.random.split(key), (x, y), (r_x, r_y))
            cosines = xs @ w @ ys.mT
            forward = _first_best(2 * cosines - r_ys[:, None], 2)
            backward = _first_best(2 * cosines - r_xs[:, :, None], 1)
            partners = jax.vmap(lambda z, f, b: z[f].at[b].add(z))(ys, forward, backward)
            product = xs.reshape(-1, len(w)).T @ partners.reshape(-1, len(w))
            w = _nearest_rotation(product)
            return w, jnp.vdot(w, product) / (forward.size + backward.size)

        w, scores = jax.lax.scan(
            improve, w, jax.random.split(jax.random.fold_in(key, number), _ROUNDS)
        )
        gains = scores.mean() > best + 2e-4
        return w, jnp.where(gains, scores.mean(), best), ~gains * (stale + 1), number + 1

    first = rotation, jnp.float32(-1), jnp.int32(0), jnp.int32(0)
    return jax.lax.while_loop(lambda s: (s[2] < patience) & (s[3] < most), block, first)[:2]


def _first_best(scores: Array, axis: int) -> Array:
    """argmax, as two plain reductions, which vectorise."""
    places = jax.lax.broadcasted_iota(jnp.float32, scores.shape, axis)
    is_best = scores == scores.max(axis, keepdims=True)
    return jnp.int32(jnp.where(is_best, places, scores.shape[axis] - 1).min(axis))


def _nearest_rotation(m: Square) -> Square:
    """P Q^T by Newton-Schulz, which needs only products. Very weak directions stay short."""
    m /= jnp.linalg.norm(m) + 1e-30
    for a, b in [(2.5, 1.55)] * 8 + [(1.5, 0.5)] * 4:
        m = a * m - b * m @ (m.T @ m)
    return m


def _profiles(x: Rows) -> Float[Array, "n n"]:
    """The sorted rows of sqrt(x x^T), normalised. On a CPU, NumPy sorts far faster than XLA."""
    root = _root_of_gram(x)
    on_host = jax.default_backend() == "cpu" and not isinstance(root, jax.core.Tracer)
    return jax.jit(normalize)(np.sort(np.asarray(root)) if on_host else jnp.sort(root))


@jax.jit
@jax.default_matmul_precision("highest")
def _root_of_gram(x: Rows) -> Float[Array, "n n"]:
    values, vectors = jnp.linalg.eigh(x.T @ x)
    half = x @ vectors * jnp.where(values > 1e-6 * values[-1], values**-0.25, 0)[None]
    return half @ half.T
