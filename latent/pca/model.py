"""PCA: z = V^T (x - mean) / scale, where V holds the leading right singular vectors of such rows.

Standard deviations and variances divide by n - 1.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jaxtyping import Array, Float

from .. import arrays
from ..arrays import summed
from ..errors import InputError, require_choice
from ..svd import operators, small, solvers, truncated
from . import moments

SCALINGS = ("none", "std", "l2")

MAX_SCATTER = 4096
"""The most columns for which the d x d scatter matrix is formed."""

MAX_COPY = 1 << 28
"""The most numbers of which a centred copy is made. More are streamed."""

Vector = Float[Array | np.ndarray, " _"]


class Params(NamedTuple):
    mean: Vector
    scale: Vector
    components: Float[Array | np.ndarray, "k d"]
    """Orthonormal rows."""
    spread: Vector
    """What divides each latent: 1, or to whiten, its standard deviation unless that is null."""


class Spectrum(NamedTuple):
    variances: Vector
    """Of the training rows along each component, after scaling."""
    total: Any
    """Their variance in all directions."""
    converged: Any = True


def fit(
    x: Any,
    k: int | float,
    *,
    center: bool = True,
    scaling: str = "none",
    whiten: bool = False,
    tol: float = 0.01,
    most: int | None = None,
    axis_name: str | None = None,
) -> tuple[Params, Spectrum]:
    """Principal component analysis (Pearson 1901): the directions in which rows vary most.

    Args:
        x: Rows. Sparse ones stay sparse, and NumPy's are read in blocks. With a JAX array and a
            whole k, this composes with `jit`, `vmap` and `grad`.
        k: The number of components; or below 1, the share of variance that they must explain.
        scaling: Divides each centred column by its "std" or "l2" norm. A constant one stays zero.
        whiten: Whether `encode` gives latents of variance 1.
        tol: As in `truncated_svd`.
        most: Limits a number of components that is chosen by a share.
        axis_name: Each device along it brings some of the rows.

    Returns:
        What `encode` and `decode` take, and the variance along each component.
    """
    require_choice("scaling", scaling, SCALINGS)
    x = x if hasattr(x, "dtype") else np.asarray(x)
    n = x.shape[0] * arrays.devices(axis_name)
    if len(x.shape) != 2 or n < 2 or np.dtype(x.dtype).kind not in "biufV":
        raise InputError(f"PCA needs two or more rows of real numbers, not {x.dtype} {x.shape}.")
    full = min(n, x.shape[1])
    if not (0 < k < 1 or (isinstance(k, int | np.integer) and 1 <= k <= full)):
        raise InputError(f"The rank is {k}; with these rows it must be from 1 to {full}.")
    if arrays.is_traced(*jax.tree.leaves(x)) and (k < 1 or not operators.is_dense(x)):
        raise InputError("Under a JAX transform, PCA needs dense rows and a whole number for k.")
    most = min(full, most or full)
    options: dict[str, Any] = {"center": center, "scaling": scaling, "tol": tol}

    def solve(rank: int) -> tuple[Params, Spectrum]:
        if isinstance(x, jax.Array):
            return _on_device(x, rank, axis_name=axis_name, **options)
        return (_streamed if operators.is_dense(x) else _sparse)(x, rank, **options)

    params, spectrum = solve(int(k) if k >= 1 else min(most, 256))
    if k < 1:
        wanted = k * float(spectrum.total) * (1 - 1e-6)
        while spectrum.variances.sum() < wanted and len(spectrum.variances) < most:
            params, spectrum = solve(min(most, 3 * len(spectrum.variances)))
        k = np.searchsorted(np.cumsum(spectrum.variances), wanted).item() + 1
        params = params._replace(components=params.components[:k], spread=params.spread[:k])
        spectrum = spectrum._replace(variances=spectrum.variances[:k])
    if not arrays.is_traced(spectrum.total) and not np.isfinite(spectrum.total):
        raise InputError("The rows hold NaN or infinity, or numbers too large for float32.")
    if whiten:
        variances = spectrum.variances
        is_real = variances > 1e-12 * variances[0]
        spread = (variances * is_real + ~is_real) ** 0.5
        params = params._replace(spread=spread.astype(params.spread.dtype))
    return params, spectrum


@jax.default_matmul_precision("highest")
def encode(params: Params, x: Any) -> Any:
    """Latents of dense or sparse rows. NumPy in gives NumPy out, if `params` are NumPy too."""
    weights = params.components.T / params.scale[:, None] / params.spread[None]
    if operators.is_dense(x):
        return (x - _like(params.mean, x)).astype(weights.dtype) @ weights
    return x @ weights - params.mean[None].astype(weights.dtype) @ weights


@jax.default_matmul_precision("highest")
def decode(params: Params, z: Any) -> Any:
    """The rows that latents stand for, with centring, scaling and whitening undone."""
    weights = params.spread[:, None] * params.components * params.scale[None]
    return z @ weights + _like(params.mean, z)


@jax.default_matmul_precision("highest")
def errors(params: Params, x: Any) -> Vector:
    """The mean of |x - decode(encode(x))|^2, in the units of x, at each rank from 0 to k.

    For the residual r at rank k, and the terms z_j w_j left out of it, |r + sum_j z_j w_j|^2
    expands into products. Building up from r keeps small errors accurate. Under a JAX transform
    the rows are taken all at once, and sparse ones are made dense.
    """
    xp: Any = jnp if arrays.is_traced(*jax.tree.leaves((params, x))) else np
    params = jax.tree.map(xp.asarray, params)
    w = params.spread[:, None] * params.components * params.scale[None]
    last, cross, zz = 0.0, xp.zeros(len(w)), xp.zeros((len(w), len(w)))
    if operators.is_dense(x) or xp is jnp:
        x = x if operators.is_dense(x) else x.todense()
        for rows in moments.blocks(x) if xp is np else [slice(None)]:
            block = xp.asarray(x[rows])
            z = encode(params, block)
            r = (block - params.mean[None]).astype(np.float32, copy=False) - z @ w
            last += xp.square(r).sum(1).sum(dtype=float)
            cross += (z * (r @ w.T)).sum(0)
            zz += z.T @ z
    else:
        x, mean = operators.to_scipy(x).astype(float), np.asarray(params.mean, float)
        z, w = encode(params, x), np.asarray(w, float)
        zz, along = z.T @ z, (z * (x @ w.T - mean @ w.T)).sum(0)
        whole = x.power(2).sum() - 2 * (x @ mean).sum() + x.shape[0] * np.vdot(mean, mean)
        cross = along - (zz * (w @ w.T)).sum(1)
        last = max(0, whole - along.sum() - cross.sum())
    pairs = zz * (w @ w.T)
    gains = 2 * cross + xp.diag(pairs) + 2 * xp.triu(pairs, 1).sum(1)
    return (last + xp.append(xp.cumsum(gains[::-1])[::-1], 0)) / x.shape[0]


@functools.partial(jax.jit, static_argnames=("k", "center", "scaling", "tol", "axis_name"))
def _on_device(
    x: Array, k: int, center: bool, scaling: str, tol: float, axis_name: str | None = None
) -> tuple[Params, Spectrum]:
    x, n = x.astype(float), summed(len(x), axis_name)
    mean = jnp.zeros(x.shape[1])
    for _ in range(2 * center):  # The second pass takes out the rounding of the first.
        mean += summed((x - mean[None]).sum(0), axis_name) / n
    squares = summed(jnp.square(x - mean[None]).sum(0), axis_name)
    scale = _scale(squares, n, scaling)
    svd = truncated.truncated_svd((x - mean[None]) / scale[None], k, tol=tol, axis_name=axis_name)
    return _result(mean, scale, squares, n, svd.s**2, svd.vt, svd.converged)


def _sparse(x: Any, k: int, center: bool, scaling: str, tol: float) -> tuple[Params, Spectrum]:
    if not scipy.sparse.issparse(x) or x.format != "csr" or not x.has_canonical_format:
        x = operators.to_scipy(x).copy()
        x.sum_duplicates()
    n, d = x.shape
    mean = np.bincount(x.indices, x.data, d) / n * center
    squares = np.bincount(x.indices, (x.data - mean[x.indices]) ** 2, d)
    squares = squares + (n - np.bincount(x.indices, minlength=d)) * mean**2
    squares *= squares > n * (1e-12 * mean) ** 2
    scale = _scale(squares, n, scaling)
    # Implicit centring would cancel digits in a column that is nearly full, so centre those now.
    offset = mean * (n * mean**2 > 4 * squares)
    if offset.any():
        x = x - scipy.sparse.csr_array(np.ones((n, 1))) @ scipy.sparse.csr_array(offset[None])
    operator = operators.standardized(operators.of(x), mean - offset, scale)
    _, s, vt, _, converged = jax.device_get(truncated.truncated_svd(operator, k, tol=tol))
    return _result(np.float32(mean), scale, squares, n, np.float64(s) ** 2, vt, converged)


def _streamed(x: Any, k: int, center: bool, scaling: str, tol: float) -> tuple[Params, Spectrum]:
    (n, d), wide_enough = x.shape, np.result_type(x.dtype, np.float32)
    if _is_too_wide(n, d, k):
        mean, squares = moments.of(x, center, diagonal=True)
        scale = _scale(squares, n, scaling)
        if not np.isfinite(squares).all():
            return _result(mean, scale, squares, n, np.zeros(k), np.zeros((k, d)))
        rows = moments.standardized(x, mean, scale) if n * d > MAX_COPY else _copy(x, mean, scale)
        _, s, vt, _, converged = jax.device_get(truncated.truncated_svd(rows, k, tol=tol))
        return _result(
            mean.astype(wide_enough), scale, squares, n, np.float64(s) ** 2, vt, converged
        )
    for dtype in (np.float32, np.float64):  # The second is for a spectrum that float32 cannot hold.
        mean, scatter = moments.of(x, center, dtype=dtype)
        squares = np.diag(scatter).clip(0)
        scale = _scale(squares, n, scaling)
        values, v = np.zeros(k), np.zeros((d, k))
        if np.isfinite(squares).all():
            values, v = small.eigh((scatter / np.outer(scale, scale)).astype(dtype), k)
        if values[-1] * min(tol, 0.003) > 3e-7 * values[0] and squares.max() > 1e-20:
            break
    vt = (v * solvers.signs(v)).T
    return _result(mean.astype(wide_enough), scale, squares, n, np.float64(values).clip(0), vt)


def _is_too_wide(n: int, d: int, k: int) -> bool:
    """Whether an SVD is cheaper than the scatter matrix, whose one pass suits files and devices."""
    is_at_hand = n * d <= MAX_COPY and jax.local_device_count() == 1
    return d > MAX_SCATTER or d > 1000 + 2 * n or (is_at_hand and d > 24 * k + 1200)


def _copy(x: Any, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    copy = np.empty(x.shape, np.float32)
    mean, scale = mean.astype(np.result_type(x.dtype, np.float32)), scale.astype(np.float32)
    for rows in moments.blocks(x):
        np.divide(x[rows] - mean, scale, out=copy[rows])
    return copy


def _scale(squares: Any, n: Any, scaling: str) -> Any:
    squares = {"none": squares > 0, "std": squares / (n - 1), "l2": squares}[scaling]
    return (squares + 1.0 * (squares == 0)) ** 0.5


def _result(
    mean: Any, scale: Any, squares: Any, n: Any, values: Any, vt: Any, converged: Any = True
) -> tuple[Params, Spectrum]:
    """From the columns' sums of `squares`, and the squared singular `values`."""
    dtype = jnp.result_type(float)
    params = Params(mean, scale.astype(dtype), vt.astype(dtype), (0 * values + 1).astype(dtype))
    return params, Spectrum(values / (n - 1), (squares / scale**2).sum() / (n - 1), converged)


def _like(vector: Vector, rows: Any) -> Any:
    return vector.reshape((1,) * (rows.ndim - 1) + (-1,))
