"""The solvers under `jit`, and operators as pytrees. Of this package, only this loads JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import scipy.sparse
from jax.experimental import sparse
from jax.tree_util import Partial

from ..arrays import MAX_INT32, is_traced
from ..errors import InputError
from . import operators, solvers
from .operators import Operator

jax.tree_util.register_dataclass(Operator)

_precise = jax.default_matmul_precision("highest")
svd = jax.jit(_precise(solvers.svd), static_argnames=("k", "method", "axis_name"))
eigenpairs = jax.jit(_precise(solvers.eigenpairs), static_argnames="k")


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
