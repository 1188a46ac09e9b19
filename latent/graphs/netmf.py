"""NetMF (Qiu et al. 2018): the matrix that DeepWalk's skip-gram factorises, written out.

M = log max(1, vol / (b T) * sum_{r=1..T} (D^-1 A)^r D^-1), for window T and b negatives.
"""

import functools
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.sparse import csr_array, diags_array

from .. import arrays, svd
from ..svd import compiled
from ..text import cooccurrence

Square = Float[Array, "n n"]


def dense(a: Any, window: int = 10, negatives: float = 1.0, rank: int = 0, seed: int = 0) -> Square:
    """The matrix whose factors are DeepWalk's vectors (Qiu et al. 2018).

    Args:
        a: A symmetric adjacency matrix: SciPy's, or a dense JAX array. An isolated node gets zeros.
        window, negatives: Those of the skip-gram that the matrix stands for.
        rank: Unless 0, the sum over the window keeps only that many eigenvectors.
    """
    xp = arrays.library(a)
    degrees = xp.asarray(a.sum(1), float).ravel()
    roots = (degrees > 0) / xp.sqrt(degrees + (degrees == 0))
    scale = (roots * xp.sqrt(degrees.sum() / (negatives * window))).astype(np.float32)
    if xp is np:
        normalized = csr_array(diags_array(roots) @ a @ diags_array(roots))
    else:
        normalized = roots[:, None] * a * roots[None]
    if not rank:
        return _exact(compiled.operator(normalized, symmetric=True), scale, window)
    values, vectors = map(xp.asarray, svd.top_eigenpairs(normalized, rank, seed=seed)[:2])
    sums = xp.polyval(xp.array([1.0] * window + [0.0]), values).astype(np.float32)
    return _log_gram(scale[:, None] * vectors * xp.sqrt(sums + (sums == 0))[None])


def of_blocks(
    a: Float[np.ndarray, "count n n"], volume: float, window: int, negatives: float
) -> Float[np.ndarray, "count n n"]:
    """The exact M of many small components of a graph with that `volume`, with no compiling."""
    degrees = a.sum(2, keepdims=True, dtype=float)
    degrees += degrees == 0
    steps, total = a / degrees, np.zeros(a.shape)
    for _ in range(window):
        total = steps + steps @ total
    return np.log(np.maximum(1, volume / (negatives * window) * total / degrees.swapaxes(1, 2)))


def sampled(
    walks: Iterable[Int[np.ndarray, " stream"]],
    nodes: int,
    window: int,
    negatives: float,
    **limits: Any,
) -> csr_array:
    """A sparse estimate of M: the shifted PPMI of walks that start in proportion to degree."""
    counts = cooccurrence.count(walks, nodes, window, "flat", **limits).matrix
    return cooccurrence.weigh(counts, "ppmi", smoothing=1.0, shift=negatives)


@functools.partial(jax.jit, static_argnames="window")
@jax.default_matmul_precision("highest")
def _exact(normalized: svd.Operator, scale: Array, window: int) -> Square:
    """S + S^2 + ... + S^T by Horner's rule, where S = D^-1/2 A D^-1/2."""
    start = jnp.diag(scale)
    total = jax.lax.fori_loop(0, window, lambda _, x: normalized.matmat(x + start), 0 * start)
    return jnp.log(jnp.maximum(1, scale[:, None] * total))


@jax.jit
@jax.default_matmul_precision("highest")
def _log_gram(x: Float[Array, "n rank"]) -> Square:
    return jnp.log(jnp.maximum(1, x @ x.T))
