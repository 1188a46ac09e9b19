"""Factorisations of the small matrices that the solvers reduce to, by LAPACK or by JAX.

The host uses SciPy's, since NumPy's compute in float64. As in JAX, what is not finite gives NaN.
"""

import contextlib
import sys
from typing import Any

import numpy as np
import scipy.linalg

from .. import arrays, threads


def eigh(a: Any, k: int | None = None) -> tuple[Any, Any]:
    """The k largest eigenvalues in falling order, and their vectors, from the upper triangle."""
    n = len(a)
    k = k or n
    if arrays.is_jax(a):
        values, vectors = arrays.library(a).linalg.eigh(a, UPLO="U", symmetrize_input=False)
    elif not np.isfinite(a).all():
        values, vectors = np.nan * a[0], np.nan * a
    elif n < 64:  # Calling is most of the time.
        values, vectors, _ = scipy.linalg.get_lapack_funcs("syevd", [a])(a)
    else:
        way: Any = {"subset_by_index": (n - k, n - 1)} if n >= 10 * k else {"driver": "evd"}
        with threads.serial_blas() if n < 1500 else contextlib.nullcontext():
            values, vectors = scipy.linalg.eigh(a, lower=False, check_finite=False, **way)
    return values[::-1][:k], vectors[:, ::-1][:, :k].copy()


def qr(a: Any) -> tuple[Any, Any]:
    return _linalg(a).qr(a, mode="economic", check_finite=False)


def svd(a: Any) -> tuple[Any, Any, Any]:
    if not arrays.is_jax(a) and not np.isfinite(a).all():
        k = min(a.shape)
        return np.nan * a[:, :k], np.nan * a[0, :k], np.nan * a[:k]
    return _linalg(a).svd(a, full_matrices=False)


def cholesky(a: Any) -> Any:
    """The upper factor."""
    return _linalg(a).cholesky(a)


def solve_upper(r: Any, b: Any) -> Any:
    return _linalg(r).solve_triangular(r, b)


def _linalg(a: Any) -> Any:
    return sys.modules["jax"].scipy.linalg if arrays.is_jax(a) else scipy.linalg
