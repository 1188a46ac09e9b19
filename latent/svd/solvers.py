"""X ~ U diag(s) V^T at rank k, the best such approximation (Eckart and Young 1936).

The Gram and Lanczos methods find V from X^T X, on the shorter side of X, and then factorise the
thin matrix X V. Squaring hides singular values far below the largest. So the Gram method hands
those cases to the exact one, and Lanczos takes out what it has found and looks again.

Everything here runs on NumPy arrays and is traced on JAX's, as the `key` is one or the other.
"""

import operator
import sys
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from .. import arrays, draws
from ..arrays import summed
from . import lanczos, operators, small
from .lanczos import Array
from .operators import Operator

Factors = tuple[Float[Array, "n k"], Float[Array, " k"], Float[Array, "k d"]]


class SVD(NamedTuple):
    u: Float[Array, "n k"]
    s: Float[Array, " k"]
    vt: Float[Array, "k d"]
    error: Float[Array, ""]
    """An estimate, from above, of the largest relative error in `s`, beyond rounding."""
    converged: Bool[Array, ""]


class Eigenpairs(NamedTuple):
    values: Float[Array, " k"]
    vectors: Float[Array, "n k"]
    error: Float[Array, ""]
    converged: Bool[Array, ""]


def svd(key: draws.Key, x: Any, k: int, tol: Any, method: str, axis_name: str | None) -> SVD:
    is_wide = axis_name is None and x.shape[0] < x.shape[1]
    x = x if isinstance(x, Operator) else x.astype(arrays.real(), copy=False)
    x = x.T if is_wide else x
    if method == "lanczos":
        x = operators.of(x)
        v, error = _leading(key, x, k, tol, axis_name)
        u, s, vt = _from_subspace(x.matmat(v), v, axis_name)
    elif method == "gram":
        (u, s, vt), error = _by_gram(x, k, tol, axis_name)
    else:
        (u, s, vt), error = _exact(x, k, axis_name), _zero(key)
    u, v = (vt.T, u) if is_wide else (u, vt.T)
    sign = signs(v)[None]
    u *= sign
    v *= sign
    return SVD(u, s, v.T, error, error <= tol)


def eigenpairs(key: draws.Key, x: Operator, k: int, tol: Any) -> Eigenpairs:
    xp, scale = arrays.library(key), _scale(key, x, None)
    values, vectors, error = lanczos.largest(key, lambda v: x.matmat(v / scale), x.shape[0], k, tol)
    positive = ~(values <= 10 * lanczos.eps() * xp.maximum(values[0], 1))
    vectors *= (signs(vectors) * positive)[None]
    return Eigenpairs(xp.where(positive, values * scale, 0), vectors, error, error <= tol)


def signs(v: Float[Array, "d k"]) -> Float[Array, " k"]:
    """The sign of each column's largest entry; of the first, where rounding could decide."""
    xp = arrays.library(v)
    least = 0.999 * xp.maximum(v.max(0), -v.min(0))[None]
    is_large = ~((v < least) & (v > -least))
    if xp is np:  # It searches a column slowly, so the other rows go first.
        v, is_large = (x[is_large.any(1)] for x in (v, is_large))
    return (1 - 2 * (v[is_large.argmax(0), xp.arange(v.shape[1])] < 0)).astype(v.dtype)


def _exact(x: Float[Array, "n d"], k: int, axis_name: str | None) -> Factors:
    """By Householder reflections, which any rank and conditioning suit."""
    q, r = small.qr(x)
    stacked, first = r, 0
    if axis_name is not None:
        lax = sys.modules["jax"].lax
        stacked, first = (
            lax.all_gather(r, axis_name, tiled=True),
            len(r) * lax.axis_index(axis_name),
        )
    u, s, vt = small.svd(stacked)
    return q @ arrays.span(u[:, :k], first, len(r)), s[:k], vt[:k]


def _by_gram(x: Any, k: int, tol: Any, axis_name: str | None) -> tuple[Factors, Array]:
    rows: Any = operators.of(x) if arrays.is_jax(x) else operators.Blocked(x)
    values, v = small.eigh(summed(x.T @ x if arrays.is_jax(x) else rows.gram(), axis_name), k)
    error = 3 * lanczos.eps() * values[0] / values[-1]
    is_sound = (values[-1] > 1e-20) & (error <= tol) & (error <= 0.01)  # NaN on overflow.
    return arrays.cond(
        is_sound,
        lambda: (_from_subspace(rows.matmat(v), v, axis_name), error),
        lambda: (_exact(x, k, axis_name), _zero(x)),
    )


def _leading(
    key: draws.Key, x: Operator, k: int, tol: Any, axis_name: str | None
) -> tuple[Float[Array, "d k"], Array]:
    """The leading right singular vectors. One stage finds values down to 0.5% of its largest."""
    xp, eps = arrays.library(key), lanczos.eps()
    scale, columns = _scale(key, x, axis_name), xp.arange(k)

    def stage(state: Any) -> Any:
        found, count, noise, error = state

        def unfound(v: Array) -> Array:
            return arrays.cond(count > 0, lambda: v - found @ (found.T @ v), lambda: v)

        def apply(v: Array) -> Array:
            return unfound(summed(x.normal(unfound(v) / scale), axis_name) / scale)

        left = k - count
        values, vectors, residual = lanczos.largest(
            draws.fold(key, count), apply, x.shape[1], k, 2 * tol, left, noise
        )
        shares = values / values[0]
        goes_on = (values[0] > noise) & (shares[left - 1] < xp.clip(3 * eps / tol, 3e-5, 1e-3))
        taken = xp.where(goes_on, (shares >= 1e-3).sum(), left)
        is_new = (columns >= count) & (columns < count + taken)
        found = xp.where(is_new[None], xp.roll(vectors, count, 1), found)
        noise = xp.maximum(noise, (4 * eps) ** 2 * values[0])
        return found, count + taken, noise, xp.maximum(error, residual / 2)

    start = xp.zeros((x.shape[1], k), arrays.real()), xp.zeros((), int), _zero(key), _zero(key)
    v, _, _, error = arrays.while_loop(lambda state: state[1] < k, stage, start)
    is_orthonormal = abs(v.T @ v - xp.eye(k)).max() < 100 * eps
    return arrays.cond(is_orthonormal, lambda: v, lambda: small.qr(v)[0]), error


def _from_subspace(xv: Float[Array, "n k"], v: Array, axis_name: str | None) -> Factors:
    """The SVD of X V V^T. The less the columns of X V differ in length, the more orthogonal."""
    xp, k = arrays.library(xv), v.shape[1]
    lengths = xp.sqrt(summed(_squares(xv), axis_name))
    in_range = (lengths.min() > 1e-10) & (lengths.max() < 1e18)

    def polished() -> Factors:
        cosines = summed(xv.T @ xv, axis_name) / xp.outer(lengths, lengths)

        def by_cholesky() -> Factors:
            r = small.cholesky(cosines)
            p, s, qt = small.svd(r * lengths[None])
            return xv @ (small.solve_upper(r, p) / lengths[:, None]), s, qt

        is_sound = in_range & (xp.linalg.norm(cosines - xp.eye(k)) < 0.5)
        u, s, qt = arrays.cond(is_sound, by_cholesky, lambda: _exact(xv, k, axis_name))
        return u, s, qt @ v.T

    is_falling = (lengths[1:] <= lengths[:-1]).all()
    is_ready = in_range & (lengths[-1] > 0.05 * lengths[0]) & is_falling
    return arrays.cond(
        is_ready, lambda: (operator.itruediv(xv, lengths[None]), lengths, v.T), polished
    )


def _squares(x: Float[Array, "n k"]) -> Float[Array, " k"]:
    """Of each column, summed in two stages, since NumPy adds up a column one row at a time."""
    xp, whole = arrays.library(x), len(x) // 256 * 256
    runs = x[:whole].reshape(256, whole // 256, x.shape[1])
    return xp.einsum("rnk,rnk->kn", runs, runs).copy().sum(1) + (x[whole:] ** 2).sum(0)


def _scale(key: draws.Key, x: Operator, axis_name: str | None) -> Float[Array, ""]:
    """About the length of the longest row, by which to keep squares within range."""
    size = summed(abs(x.matmat(draws.centred(key, (x.shape[1], 1)))).max(), axis_name)
    return size + (size == 0)


def _zero(like: Any) -> Array:
    return arrays.library(like).zeros((), arrays.real())
