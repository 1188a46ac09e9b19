"""The truncated SVD of any kind of matrix: its checks, its method, and where it runs.

NumPy and SciPy input is solved in NumPy, which needs no compiling, and gives NumPy arrays. JAX
input is compiled, and so is any matrix once JAX has found an accelerator.
"""

import numbers
from typing import Any

import numpy as np

from .. import arrays, draws
from ..errors import InputError, require_choice
from . import operators, solvers
from .solvers import SVD, Eigenpairs

METHODS = ("exact", "gram", "lanczos")


def truncated_svd(
    x: Any,
    k: int,
    *,
    tol: float = 0.01,
    method: str | None = None,
    seed: int = 0,
    axis_name: str | None = None,
) -> SVD:
    """The best approximation of rank k, x ~ u diag(s) vt (Eckart and Young 1936).

    It composes with JAX's transforms. Derivatives are as accurate as the vectors, so lower `tol`
    for them.

    Args:
        x: Dense, SciPy or JAX sparse, an `Operator` or a SciPy `LinearOperator`.
        tol: The relative error allowed in each singular value.
        method: "exact", "gram" or "lanczos"; by default the cheapest for the shape.
        seed: Of the Lanczos start.
        axis_name: Each device along it brings some rows of `x`, and gets those rows of `u`.

    Returns:
        `u, s, vt, error, converged`. The largest entry of each row of `vt` is positive.
    """
    x = _checked(x, k, tol, seed, axis_name)
    rows, columns = _shape(x, axis_name)
    dense, on_host = operators.is_dense(x), operators.is_for_host(x)
    method = method or (cheapest(rows, columns, k, axis_name, on_host) if dense else "lanczos")
    require_choice("method", method, METHODS if dense else METHODS[-1:])
    return _solved("svd", seed, x if dense else operators.of(x), k, tol, method, axis_name)


def top_eigenpairs(x: Any, k: int, *, tol: float = 0.01, seed: int = 0) -> Eigenpairs:
    """The k largest eigenvalues of a symmetric `x`, in any form that `truncated_svd` takes.

    Where fewer than k are positive, the other values and their vectors are zero.
    """
    x = _checked(x, k, tol, seed, None)
    if x.shape[0] != x.shape[1]:
        raise InputError(f"A symmetric matrix is square, but this one has shape {x.shape}.")
    return _solved("eigenpairs", seed, operators.of(x, symmetric=True), k, tol)


def cheapest(rows: int, columns: int, k: int, axis_name: str | None, on_host: bool) -> str:
    """The method with the least arithmetic on a dense matrix. BLAS halves the Gram matrix's."""
    long, short = (rows, columns) if axis_name else (max(rows, columns), min(rows, columns))
    if 2 * k > short and long < 2 * short:
        return "exact"
    gram = short * (long / (1 + on_host) + 10 * short)
    return "gram" if gram < long * (12 * k + 600) else "lanczos"


def _solved(name: str, seed: Any, x: Any, *options: Any) -> Any:
    on_host = operators.is_for_host(x)
    key = draws.seeded(int(seed) if on_host else seed)
    if on_host:
        with np.errstate(all="ignore"):
            result = getattr(solvers, name)(key, x, *options)
    else:
        from . import compiled  # noqa: PLC0415

        result = getattr(compiled, name)(key, x, *options)
    values = result.s if isinstance(result, SVD) else result.values
    if not arrays.is_traced(values) and not np.isfinite(np.asarray(values)).all():
        raise InputError("The matrix holds NaN or infinity, or numbers too large for float32.")
    return result


def _shape(x: Any, axis_name: str | None) -> tuple[int, int]:
    return x.shape[0] * arrays.devices(axis_name), x.shape[1]


def _checked(x: Any, k: int, tol: float, seed: Any, axis_name: str | None) -> Any:
    """`x`, as JAX's if the call is being traced over seeds or devices."""
    x = np.asarray(x) if operators.is_dense(x) and not arrays.is_jax(x) else x
    if len(x.shape) != 2 or np.dtype(getattr(x, "dtype", float)).kind not in "biufV":
        raise InputError(f"x must be a matrix of real numbers, not {x.dtype} of shape {x.shape}.")
    if not (isinstance(k, numbers.Integral) and 1 <= k <= min(_shape(x, axis_name))):
        raise InputError(f"k is {k}; for shape {x.shape} it must be from 1 to the shorter side.")
    if not 0 < tol <= 0.03:  # Beyond that, small residuals no longer mean that none was missed.
        raise InputError(f"tol is {tol}; it must be above 0, and 0.03 at most.")
    if not (axis_name or arrays.is_traced(seed)):
        return x
    if hasattr(x, "matvec"):
        raise InputError("SciPy's LinearOperator cannot be traced. Use latent.svd.Operator.")
    from . import compiled  # noqa: PLC0415

    return compiled.jnp.asarray(x) if operators.is_dense(x) else compiled.operator(x)
