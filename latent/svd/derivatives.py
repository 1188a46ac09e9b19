"""Derivatives of a truncated SVD and of top eigenpairs, from the result and not from the solver.

A vector turns towards the others that were kept, by first-order perturbation theory, and towards
all the rest, by a linear system that needs only products with the matrix. So every method and form
of matrix shares one rule, and values that were left out may repeat or be zero.

Where a derivative does not exist, its part is taken to be zero: vectors of equal values do not turn
towards each other, and those of a zero value do not leave the span of the rest.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Float

from ..arrays import summed
from .lanczos import eps
from .operators import Operator

MAX_ITERATIONS = 1000

Left = Float[Array, "n k"]
Values = Float[Array, " k"]
Right = Float[Array, "d k"]


def constant(solve: Callable[[], Any]) -> Any:
    """`solve()`, with no derivative taken through it."""
    return jax.lax.stop_gradient(_explicit(solve))()


def singular(x: Operator, u: Left, s: Values, v: Right, axis_name: str | None) -> tuple:
    """The `constant` factors of x, unchanged, but now with their derivatives."""
    products = _explicit(x.matmat, v), _explicit(x.rmatmat, u)
    return _singular(axis_name, Operator(x.shape, *products), u, s, v)


def symmetric(x: Operator, values: Values, v: Right) -> tuple:
    """The same for eigenpairs. Only the symmetric part of a change to x counts."""
    products = _explicit(x.matmat, v), _explicit(x.rmatmat, v)
    return _symmetric(Operator(x.shape, *products), values, v)


_singular = jax.custom_jvp(lambda axis_name, x, u, s, v: (u, s, v), nondiff_argnums=(0,))
_symmetric = jax.custom_jvp(lambda x, values, v: (values, v))


@_singular.defjvp
@jax.default_matmul_precision("highest")
def _singular_jvp(axis_name: str | None, primals: tuple, tangents: tuple) -> tuple:
    x, (u, s, v) = primals[0], _singular(axis_name, *primals)
    dx_v, dxt_u = jax.jvp(lambda x: (x.matmat(v), x.rmatmat(u)), (x,), tangents[:1])[1]
    m, over = summed(u.T @ dx_v, axis_name), functools.partial(inverse, largest=s[0])
    together = (m + m.T) / 2 * over(s[None] - s[:, None])
    apart = (m - m.T) / 2 * over(s[None] + s[:, None])
    per_value, left = over(s)[None], dx_v - u @ m

    def normal(w: Right) -> Right:
        return summed(x.rmatmat(x.matmat(w * per_value) * per_value), axis_name)

    pull = summed(x.rmatmat(left * per_value) + dxt_u, axis_name) * per_value
    w = _beyond(v, normal, pull)
    if axis_name is not None:  # Transposed, this gives every device the same system to solve.
        w = jax.lax.pmean(w, axis_name)
    du = u @ (together + apart) + (left + x.matmat(w)) * per_value
    return (u, s, v), (du, jnp.diag(m), v @ (together - apart) + w)


@_symmetric.defjvp
@jax.default_matmul_precision("highest")
def _symmetric_jvp(primals: tuple, tangents: tuple) -> tuple:
    x, (values, v) = primals[0], _symmetric(*primals)
    dx_v = jax.jvp(lambda x: (x.matmat(v) + x.rmatmat(v)) / 2, (x,), tangents[:1])[1]
    m, per_value = v.T @ dx_v, inverse(values, values[0])[None]
    w = _beyond(v, lambda w: x.matmat(w * per_value), dx_v * per_value)
    turns = m * inverse(values[None] - values[:, None], values[0])
    return (values, v), (jnp.diag(m), v @ turns + w)


def inverse(x: Array, largest: Float[Array, ""]) -> Array:
    """1 / x, or 0 where x is only the rounding of the `largest` value."""
    is_real = abs(x) > 8 * eps() * largest
    return jnp.where(is_real, 1 / jnp.where(is_real, x, 1), 0)


def _beyond(v: Right, apply: Callable[[Right], Right], b: Right) -> Right:
    """The w orthogonal to v for which w - apply(w) = b, but for their parts along v."""

    def off(w: Right) -> Right:
        return w - v @ (v.T @ w)

    def system(w: Right) -> Right:
        return w - off(apply(off(w)))

    return off(jax.lax.custom_linear_solve(system, off(b), _conjugate_gradients, symmetric=True))


def _conjugate_gradients(system: Callable[[Right], Right], b: Right) -> Right:
    """Each column by itself. One stops early if its value ties with one that was left out."""
    size = abs(b).max(0, keepdims=True)
    b /= size + (size == 0)

    def dot(p: Right, q: Right) -> Float[Array, "1 k"]:
        return (p * q).sum(0, keepdims=True)

    def step(state: tuple) -> tuple:
        number, is_open, w, r, p = state
        q, squares = system(p), dot(r, r)
        is_open &= dot(p, q) > 32 * eps() * dot(p, p)
        length = jnp.where(is_open, squares / dot(p, q), 0)
        w, r = w + length * p, r - length * q
        is_open &= dot(r, r) > (10 * eps()) ** 2 * dot(b, b)
        return number + 1, is_open, w, r, jnp.where(is_open, r + dot(r, r) / squares * p, 0)

    start = 0, size > 0, 0 * b, b, b
    return size * jax.lax.while_loop(lambda s: s[1].any() & (s[0] < MAX_ITERATIONS), step, start)[2]


def _explicit(function: Callable, *example: Array) -> Partial:
    """`function` at those shapes, as a pytree whose leaves are the arrays that it closes over."""
    traced, shapes = jax.make_jaxpr(lambda *x: function(*x), return_shape=True)(*example)
    program, structure = traced.jaxpr, jax.tree.structure(shapes)
    return Partial(
        lambda arrays, *x: jax.tree.unflatten(structure, jax.core.eval_jaxpr(program, arrays, *x)),
        traced.consts,
    )
