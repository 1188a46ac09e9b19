"""Finds a rotation with no dictionary (Artetxe et al. 2018), from normalised rows.

Early on, each word may choose among only a random share of the others, which lets a poor
dictionary escape. Here both vocabularies are dealt into groups, and words choose within theirs.
So a round at a tenth of the candidates costs a tenth of the arithmetic.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from .. import arrays
from ..search import dot
from .hubs import NEIGHBOURS
from .maps import Sources, Square, Targets, normalize, procrustes
from .matching import Pairs, first_best, induce, rough_crowding

SCHEDULE = (16, 8, 4, 2)
"""The numbers of groups, in turn."""

_BINS = 300
_ROUNDS = 10
"""Between updates of r, which needs all the pairs."""


def start(x: Sources, y: Targets) -> Pairs:
    """Matches words by their sorted similarities to the rest of their own language."""
    n = min(len(x), len(y))
    return induce(*(_profiles(z[:n]) for z in (x, y)))


def self_learn(
    key: PRNGKeyArray,
    x: Sources,
    y: Targets,
    rotation: Square,
    schedule: Sequence[int] = SCHEDULE,
    patience: int = 2,
    most: int = 60,
) -> tuple[Square, Float[Array, ""]]:
    """Improves a `rotation` of x onto y by matching and refitting in turn (Artetxe et al. 2018).

    Args:
        x, y: Normalised rows, in any order.
        schedule: For each stage, the number of groups that the words are dealt into.
        patience, most: A stage ends once so many blocks of rounds bring no gain, or after `most`.

    Returns:
        The rotation, and the mean cosine of its pairs.
    """
    score: Any = np.float32(0)
    for stage, groups in enumerate(schedule):
        groups = max(1, min(groups, len(x) // NEIGHBOURS, len(y) // NEIGHBOURS))
        rotation, score = _stage(key, stage, x, y, rotation, groups, patience, most)
    return procrustes(np.eye(len(rotation), dtype=np.float32), rotation), score


@functools.partial(jax.jit, static_argnames="groups")
@jax.default_matmul_precision("highest")
def _stage(
    key: PRNGKeyArray,
    stage: int,
    x: Sources,
    y: Targets,
    rotation: Square,
    groups: int,
    patience: int,
    most: int,
) -> tuple[Square, Array]:
    key = jax.random.fold_in(key, stage)

    def dealt(key: PRNGKeyArray, z: Sources, r: Array) -> tuple[Array, Array]:
        """Each run of `groups` rows is turned by a random amount, which costs no sort."""
        size = len(z) // groups
        turns = jax.random.randint(key, (1, size), 0, groups)
        rows = jnp.arange(size)[None] * groups + (jnp.arange(groups)[:, None] + turns) % groups
        return z[rows], r[rows]

    def block(state: Any) -> Any:
        w, best, stale, number = state
        r_x, r_y = rough_crowding(x @ w, y)

        def improve(w: Square, key: PRNGKeyArray) -> tuple[Square, Array]:
            (xs, r_xs), (ys, r_ys) = map(dealt, jax.random.split(key), (x, y), (r_x, r_y))
            cosines = xs @ w @ ys.mT
            forward = first_best(2 * cosines - r_ys[:, None], 2)
            backward = first_best(2 * cosines - r_xs[:, :, None], 1)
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


def _nearest_rotation(m: Square) -> Square:
    """P Q^T by Newton-Schulz, which needs only products. Very weak directions stay short."""
    m /= jnp.linalg.norm(m) + 1e-30
    for a, b in [(2.5, 1.55)] * 8 + [(1.5, 0.5)] * 4:
        m = a * m - b * m @ (m.T @ m)
    return m


def _profiles(x: Sources) -> Float[Array, "n bins"]:
    """The sorted rows of sqrt(x x^T), normalised. On a CPU, NumPy sorts far faster than XLA."""
    root = _root_of_gram(x)
    on_host = jax.default_backend() == "cpu" and not arrays.is_traced(root)
    return _binned(np.sort(np.asarray(root)) if on_host else jnp.sort(root))


@jax.jit
def _binned(profiles: Float[Array, "n n"]) -> Float[Array, "n bins"]:
    """Profiles are smooth but for their ends, so bins that narrow there keep their products."""
    places = np.arccos(np.linspace(1, -1, len(profiles))) / np.pi
    _, bins, sizes = np.unique(
        np.rint((_BINS - 1) * places), return_inverse=True, return_counts=True
    )
    weights = np.pad(sizes**-0.5, (0, _BINS - len(sizes)))[:, None]
    return normalize(dot(profiles, jax.nn.one_hot(bins, _BINS).T * weights))


@jax.jit
@jax.default_matmul_precision("highest")
def _root_of_gram(x: Sources) -> Float[Array, "n n"]:
    values, vectors = jnp.linalg.eigh(x.T @ x)
    half = x @ vectors * jnp.where(values > 1e-6 * values[-1], values**-0.25, 0)[None]
    return half @ half.T
