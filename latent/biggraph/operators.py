"""What a relation does to an entity's vector. Every operator is affine and starts as the identity.

A relation's parameters are one flat row, so that relations are a table as entities are.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Relations = Float[Array, "n size"]
Vectors = Float[Array, "n dim"]
Candidates = Float[Array, "k dim"]
Product = Callable[[Array, Array], Array]
"""a b^T."""


class Operator(NamedTuple):
    identity: Callable[[int], Float[Array, " size"]]
    """The row that leaves vectors of a given length as they are."""
    apply: Callable[[Relations, Vectors], Vectors]
    squares: Callable[[Relations, Candidates, Product], Float[Array, "n k"]]
    """|g_r(x)|^2 for every relation and candidate, by products where that is possible."""


def _multiply(r: Relations, x: Vectors) -> Vectors:
    """Complex numbers, as their real parts followed by their imaginary parts."""
    (a, b), (c, d) = jnp.split(r, 2, -1), jnp.split(x, 2, -1)
    return jnp.concatenate([a * c - b * d, a * d + b * c], -1)


def squared_moduli(x: Float[Array, "*n dim"]) -> Float[Array, "*n dim//2"]:
    real, imaginary = jnp.split(x, 2, -1)
    return real**2 + imaginary**2


def _affine(r: Float[Array, "*n size"], x: Float[Array, "*n dim"]) -> Float[Array, "*n dim"]:
    """A row-major matrix, followed by a translation if the row has one."""
    dim = x.shape[-1]
    moved = jnp.einsum("...ij,...j->...i", r[..., : dim**2].reshape(*r.shape[:-1], dim, dim), x)
    return moved + r[..., dim**2 :] if r.shape[-1] > dim**2 else moved


def _affine_squares(r: Relations, x: Candidates, dot: Product) -> Float[Array, "n k"]:
    squares = jax.checkpoint(lambda row: (jax.vmap(_affine, (None, 0))(row, x) ** 2).sum(-1))
    return jax.lax.map(squares, r)


def _norms(x: Vectors) -> Float[Array, "1 n"]:
    return (x * x).sum(-1)[None]


OPERATORS = {
    "none": Operator(lambda dim: jnp.zeros(1), lambda r, x: x, lambda r, x, dot: _norms(x)),
    "translation": Operator(
        jnp.zeros, jnp.add, lambda r, x, dot: _norms(r).T + 2 * dot(r, x) + _norms(x)
    ),
    "diagonal": Operator(jnp.ones, jnp.multiply, lambda r, x, dot: dot(r**2, x**2)),
    "complex_diagonal": Operator(
        lambda dim: jnp.repeat(jnp.array([1.0, 0.0]), dim // 2),
        _multiply,
        lambda r, x, dot: dot(squared_moduli(r), squared_moduli(x)),
    ),
    "linear": Operator(lambda dim: jnp.eye(dim).ravel(), _affine, _affine_squares),
    "affine": Operator(lambda dim: jnp.eye(dim + 1, dim).ravel(), _affine, _affine_squares),
}
