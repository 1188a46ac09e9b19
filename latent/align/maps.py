"""Linear maps from rows that translate each other. Rows are vectors, so a map acts as x W."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ..search import AnyArray, unit
from ..svd import derivatives, small

Sources = Float[Array | np.ndarray, "n dim"]
Targets = Float[Array | np.ndarray, "m dim"]
Paired = Float[Array | np.ndarray, "pairs dim"]
"""Row i of one such array translates row i of the other."""
Square = Float[Array, "dim dim"]


class Map(NamedTuple):
    """x `source` and y `target` share a space, whose axes are those of y."""

    source: Square
    target: Square


def normalize(x: AnyArray) -> AnyArray:
    """Rows scaled to length 1, centred, and scaled again. A zero row stays zero."""
    is_real = (x != 0).any(1, keepdims=True)
    x = unit(x)
    return unit(x - is_real * (x.sum(0, keepdims=True) / is_real.sum().astype(x.dtype)))


@jax.jit
@jax.default_matmul_precision("highest")
def procrustes(x: Paired, y: Paired) -> Square:
    """The orthogonal W that minimises |x W - y| (Schönemann 1966): P Q^T for x^T y = P S Q^T."""
    return _polar(x.T @ y)


@jax.custom_jvp
def _polar(m: Square) -> Square:
    p, _, qt = jnp.linalg.svd(m)
    return p @ qt


@_polar.defjvp
@jax.default_matmul_precision("highest")
def _polar_jvp(primals: tuple, tangents: tuple) -> tuple[Square, Square]:
    """P and Q have no derivatives where singular values are equal, but their product has."""
    p, s, qt = jnp.linalg.svd(primals[0])
    change = p.T @ tangents[0] @ qt.T
    turn = (change - change.T) * derivatives.inverse(s[None] + s[:, None], s[0])
    return p @ qt, p @ turn @ qt


@jax.default_matmul_precision("highest")
def reweighted(x: Paired, y: Paired, whiten: bool = True, power: float = 0.5) -> Map:
    """Whitens, rotates, weighs each axis by its correlation to that power, and de-whitens.

    These are the steps of Artetxe et al. (2018). With no whitening and power 0, it is Procrustes.
    NumPy rows stay in NumPy, so that no number of them needs compiling.
    """

    def roots(z: Paired) -> tuple[Square, Square, Square]:
        """What whitens, what undoes that, and a root of the covariance that whitening leaves."""
        values, vectors = small.eigh(z.T @ z)
        spreads = (values / values[0]).clip(1e-4)[None] ** 0.5
        scales = spreads ** (1.0 * whiten)
        return (
            vectors / scales @ vectors.T,
            vectors * scales @ vectors.T,
            vectors * spreads / scales,
        )

    (white_x, colour_x, rest_x), (white_y, colour_y, rest_y) = roots(x), roots(y)
    p, s, qt = small.svd(white_x @ (x.T @ y) @ white_y)
    correlations = s / (((p.T @ rest_x) ** 2).sum(1) * ((qt @ rest_y) ** 2).sum(1)) ** 0.5
    weights = (correlations / correlations.max())[None] ** power
    return Map(
        white_x @ (p * weights) @ p.T @ colour_x @ p @ qt,
        white_y @ (qt.T * weights) @ qt @ colour_y,
    )
