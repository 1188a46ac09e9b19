"""X ~ U diag(s) V^T at rank k, the best such approximation (Eckart and Young 1936).

The Gram and Lanczos methods find V from X^T X, on the shorter side of X, and then factorise the
thin matrix X V. Squaring hides singular values far below the largest. So the Gram method hands
those cases to the exact one, and Lanczos takes out what it has found and looks again.
"""

import functools
import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from ..errors import InputError, require_choice
from ..rows import summed
from ..search import AnyArray
from . import lanczos, operators
from .operators import Operator

METHODS = ("exact", "gram", "lanczos")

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


def truncated_svd(
    x: Any,
    k: int,
    *,
    tol: float = 0.01,
    method: str | None = None,
    seed: int = 0,
    axis_name: str | None = None,
) -> SVD:
    """The k largest singular values, each within `tol` of the truth, and their vectors.

    `x` is dense, SciPy or JAX sparse, an `Operator` or a SciPy `LinearOperator`. `method` is by
    default the cheapest for its shape. The largest entry of each row of `vt` is positive. With
    `axis_name`, each device brings some rows of `x`, and gets those rows of `u`.
    """
    x = _checked(x, k, tol, axis_name)
    rows, columns = _shape(x, axis_name)
    dense = operators.is_dense(x)
    method = method or (cheapest(rows, columns, k, axis_name) if dense else "lanczos")
    require_choice("method", method, METHODS if dense else METHODS[-1:])
    return _finite(
        _svd(operators.in_place(x) if dense else operators.of(x), k, tol, seed, method, axis_name)
    )


def top_eigenpairs(x: Any, k: int, *, tol: float = 0.01, seed: int = 0) -> Eigenpairs:
    """The k largest eigenvalues of a symmetric `x`, in any form that `truncated_svd` takes.

    Where fewer than k are positive, the other values and their vectors are zero.
    """
    x = _checked(x, k, tol, None)
    if x.shape[0] != x.shape[1]:
        raise InputError(f"A symmetric matrix is square, but this one has shape {x.shape}.")
    x = jax.device_put(operators.in_place(x)) if operators.is_dense(x) else x
    return _finite(_eigenpairs(operators.of(x, symmetric=True), k, tol, seed))


def cheapest(rows: int, columns: int, k: int, axis_name: str | None = None) -> str:
    """The method with the least arithmetic on a dense matrix."""
    long, short = (rows, columns) if axis_name else (max(rows, columns), min(rows, columns))
    if 2 * k > short and long < 2 * short:
        return "exact"
    return "gram" if short * (long + 10 * short) < long * (12 * k + 600) else "lanczos"


def signs(v: AnyArray) -> AnyArray:
    """The sign of each column's largest entry; of the first, where rounding could decide."""
    xp = v.__array_namespace__()
    is_largest = abs(v) >= 0.999 * xp.maximum(v.max(0), -v.min(0))[None]
    places = xp.where(is_largest, 2 * xp.arange(len(v))[:, None] + (v < 0), 2 * len(v))
    return (1 - 2 * (places.min(0) % 2)).astype(v.dtype)


@functools.partial(jax.jit, static_argnames=("k", "method", "axis_name"))
@jax.default_matmul_precision("highest")
def _svd(x: Any, k: int, tol: ArrayLike, seed: int, method: str, axis_name: str | None) -> SVD:
    is_wide = axis_name is None and x.shape[0] < x.shape[1]
    x = x if isinstance(x, Operator) else x.astype(float)
    error: ArrayLike
    if method == "lanczos":
        x = operators.of(x).T if is_wide else operators.of(x)
        v, error = _leading(jax.random.key(seed), x, k, tol, axis_name)
        u, s, vt = _from_subspace(x.matmat(v), v, axis_name)
    elif method == "gram":
        (u, s, vt), error = _by_gram(x.T if is_wide else x, k, tol, axis_name)
    else:
        (u, s, vt), error = _exact(x.T if is_wide else x, k, axis_name), 0.0
    u, v = (vt.T, u) if is_wide else (u, vt.T)
    sign = signs(v)[None]
    return SVD(u * sign, s, (v * sign).T, jnp.asarray(error), jnp.less_equal(error, tol))


@functools.partial(jax.jit, static_argnames="k")
@jax.default_matmul_precision("highest")
def _eigenpairs(x: Operator, k: int, tol: ArrayLike, seed: int) -> Eigenpairs:
    key = jax.random.key(seed)
    scale = _scale(key, x, None)
    values, vectors, error = lanczos.largest(key, lambda v: x.matmat(v / scale), x.shape[0], k, tol)
    positive = ~(values <= 10 * _eps() * jnp.maximum(values[0], 1))
    vectors *= (signs(vectors) * positive)[None]
    return Eigenpairs(jnp.where(positive, values * scale, 0), vectors, error, error <= tol)


def _exact(x: Float[Array, "n d"], k: int, axis_name: str | None) -> Factors:
    """By Householder reflections, which any rank and conditioning suit."""
    q, r = jnp.linalg.qr(x)
    stacked = r if axis_name is None else jax.lax.all_gather(r, axis_name, tiled=True)
    u, s, vt = jnp.linalg.svd(stacked, full_matrices=False)
    first = 0 if axis_name is None else len(r) * jax.lax.axis_index(axis_name)
    return q @ jax.lax.dynamic_slice_in_dim(u[:, :k], first, len(r)), s[:k], vt[:k]


def _by_gram(x: Array, k: int, tol: ArrayLike, axis_name: str | None) -> tuple[Factors, Array]:
    values, vectors = jnp.linalg.eigh(summed(x.T @ x, axis_name))
    v, error = vectors[:, ::-1][:, :k], 3 * _eps() * values[-1] / values[-k]
    is_sound = (values[-k] > 1e-20) & (error <= jnp.minimum(tol, 0.01))  # NaN on overflow.
    return jax.lax.cond(
        is_sound,
        lambda: (_from_subspace(x @ v, v, axis_name), error),
        lambda: (_exact(x, k, axis_name), jnp.zeros(())),
    )


def _leading(
    key: Array, x: Operator, k: int, tol: ArrayLike, axis_name: str | None
) -> tuple[Float[Array, "d k"], Array]:
    """The leading right singular vectors. One stage finds values down to 0.5% of its largest."""
    scale, columns = _scale(key, x, axis_name), jnp.arange(k)

    def stage(state: Any) -> Any:
        found, count, noise, error = state

        def unfound(v: Array) -> Array:
            return jax.lax.cond(count > 0, lambda: v - found @ (found.T @ v), lambda: v)

        def apply(v: Array) -> Array:
            return unfound(summed(x.rmatmat(x.matmat(unfound(v) / scale)), axis_name) / scale)

        left = k - count
        values, vectors, residual = lanczos.largest(
            jax.random.fold_in(key, count), apply, x.shape[1], k, 2 * tol, left, noise
        )
        shares = values / values[0]
        goes_on = (values[0] > noise) & (shares[left - 1] < jnp.clip(3 * _eps() / tol, 3e-5, 1e-3))
        taken = jnp.where(goes_on, (shares >= 1e-3).sum(), left)
        is_new = (columns >= count) & (columns < count + taken)
        found = jnp.where(is_new[None], jnp.roll(vectors, count, 1), found)
        noise = jnp.maximum(noise, (4 * _eps()) ** 2 * values[0])
        return found, count + taken, noise, jnp.maximum(error, residual / 2)

    start = jnp.zeros((x.shape[1], k)), jnp.zeros((), int), jnp.zeros(()), jnp.zeros(())
    v, _, _, error = jax.lax.while_loop(lambda state: state[1] < k, stage, start)
    is_orthonormal = abs(v.T @ v - jnp.eye(k)).max() < 100 * _eps()
    return jax.lax.cond(is_orthonormal, lambda: v, lambda: jnp.linalg.qr(v)[0]), error


def _from_subspace(xv: Float[Array, "n k"], v: Array, axis_name: str | None) -> Factors:
    """The SVD of X V V^T. The less the columns of X V differ in length, the more orthogonal."""
    k = v.shape[1]
    lengths = jnp.sqrt(summed((xv * xv).sum(0), axis_name))
    in_range = (lengths.min() > 1e-10) & (lengths.max() < 1e18)

    def polished() -> Factors:
        cosines = summed(xv.T @ xv, axis_name) / jnp.outer(lengths, lengths)

        def by_cholesky() -> Factors:
            r = jnp.linalg.cholesky(cosines).T
            p, s, qt = jnp.linalg.svd(r * lengths[None])
            return xv @ (jax.scipy.linalg.solve_triangular(r, p) / lengths[:, None]), s, qt

        is_sound = in_range & (jnp.linalg.norm(cosines - jnp.eye(k)) < 0.5)
        u, s, qt = jax.lax.cond(is_sound, by_cholesky, lambda: _exact(xv, k, axis_name))
        return u, s, qt @ v.T

    is_ready = in_range & (lengths[-1] > 0.05 * lengths[0]) & (jnp.diff(lengths) <= 0).all()
    return jax.lax.cond(is_ready, lambda: (xv / lengths[None], lengths, v.T), polished)


def _scale(key: Array, x: Operator, axis_name: str | None) -> Float[Array, ""]:
    """About the length of the longest row, by which to keep squares within range."""
    size = summed(abs(x.matmat(jax.random.normal(key, (x.shape[1], 1)))).max(), axis_name)
    return jnp.where(size == 0, 1, size)


def _eps() -> float:
    return float(jnp.finfo(jnp.result_type(float)).eps)


def _shape(x: Any, axis_name: str | None) -> tuple[int, int]:
    return x.shape[0] * (jax.lax.axis_size(axis_name) if axis_name else 1), x.shape[1]


def _checked(x: Any, k: int, tol: float, axis_name: str | None) -> Any:
    x = np.asarray(x) if operators.is_dense(x) and not isinstance(x, jax.Array) else x
    if len(x.shape) != 2 or np.dtype(getattr(x, "dtype", float)).kind not in "biufV":
        raise InputError(f"x must be a matrix of real numbers, not {x.dtype} of shape {x.shape}.")
    if not (isinstance(k, numbers.Integral) and 1 <= k <= min(_shape(x, axis_name))):
        raise InputError(f"k is {k}; for shape {x.shape} it must be from 1 to the shorter side.")
    if not 0 < tol <= 0.03:  # Beyond that, small residuals no longer mean that none was missed.
        raise InputError(f"tol is {tol}; it must be above 0, and 0.03 at most.")
    return x


def _finite(result: Any) -> Any:
    values = result.s if isinstance(result, SVD) else result.values
    if not isinstance(values, jax.core.Tracer) and not np.isfinite(np.asarray(values)).all():
        raise InputError("The matrix holds NaN or infinity, or numbers too large for float32.")
    return result
