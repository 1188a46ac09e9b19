"""The solvers under `jit`, and operators as pytrees. Importing this loads JAX."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import scipy.sparse
from jax.experimental import sparse
from jax.tree_util import Partial

from ..arrays import MAX_INT32, is_traced
from ..errors import InputError
from . import derivatives, operators, solvers
from .operators import Operator

jax.tree_util.register_dataclass(Operator)


@functools.partial(jax.jit, static_argnames=("k", "method", "axis_name"))
@jax.default_matmul_precision("highest")
def svd(key: Any, x: Any, k: int, tol: Any, method: str, axis_name: str | None) -> solvers.SVD:
    u, s, vt, *quality = derivatives.constant(
        lambda: solvers.svd(key, x, k, tol, method, axis_name)
    )
    x = operator(x.astype(u.dtype)) if operators.is_dense(x) else x
    u, s, v = derivatives.singular(x, u, s, vt.T, axis_name)
    return solvers.SVD(u, s, v.T, *quality)


@functools.partial(jax.jit, static_argnames="k")
@jax.default_matmul_precision("highest")
def eigenpairs(key: Any, x: Operator, k: int, tol: Any) -> solvers.Eigenpairs:
    found = derivatives.constant(lambda: solvers.eigenpairs(key, x, k, tol))
    values, vectors = derivatives.symmetric(x, found.values, found.vectors)
    return found._replace(values=values, vectors=vectors)


def operator(x: Any, symmetric: bool = False) -> Operator:
    """From a dense or sparse matrix, or an `Operator`."""
    if isinstance(x, Operator):
        products = [f if isinstance(f, Partial) else Partial(f) for f in (x.matmat, x.rmatmat)]
    elif scipy.sparse.issparse(x):
        products = [Partial(_times, _by_rows(part)) for part in ([x] if symmetric else [x, x.T])]
    elif isinstance(x, sparse.JAXSparse) and not is_traced(x.data):
        return operator(operators.to_scipy(x), symmetric)
    else:
        x = x.to_bcoo() if isinstance(x, sparse.BCSR) else x
        x = jnp.asarray(x) if operators.is_dense(x) else x
        products = [Partial(_times, x), Partial(_transpose_times, x)]
    return Operator((int(x.shape[0]), int(x.shape[1])), products[0], products[-1])


def _by_rows(x: Any) -> sparse.BCSR:
    """Row-compressed products are several times as fast as scatters, so X^T is stored too."""
    if max(x.nnz, *x.shape) > MAX_INT32:
        raise InputError(f"A device takes a sparse matrix of {MAX_INT32:,} entries at most.")
    x = x.tocsr()
    arrays = jnp.asarray(x.data, float), jnp.int32(x.indices), jnp.int32(x.indptr)
    return sparse.BCSR(arrays, shape=x.shape)


def _times(x: Any, v: jax.Array) -> jax.Array:
    return x @ v


def _transpose_times(x: Any, u: jax.Array) -> jax.Array:
    return x.T @ u
