"""A matrix known only by its products, so that dense, sparse and centred ones share a solver."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental import sparse
from jax.tree_util import Partial
from jaxtyping import Array, Float


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Operator:
    """An n x d matrix X, as JAX functions of a block of columns."""

    shape: tuple[int, int] = dataclasses.field(metadata={"static": True})
    matmat: Callable[[Float[Array, "d b"]], Float[Array, "n b"]]
    """V to X V."""
    rmatmat: Callable[[Float[Array, "n b"]], Float[Array, "d b"]]
    """U to X^T U."""

    @property
    def T(self) -> Self:
        return type(self)(self.shape[::-1], self.rmatmat, self.matmat)


def is_dense(x: Any) -> bool:
    return not (hasattr(x, "matmat") or isinstance(x, sparse.JAXSparse) or scipy.sparse.issparse(x))


def of(x: Any, symmetric: bool = False) -> Operator:
    """From a dense or sparse matrix, an `Operator` or SciPy's `LinearOperator`. It is a pytree."""
    shape = tuple(map(int, x.shape))
    if isinstance(x, Operator):
        products = [f if isinstance(f, Partial) else Partial(f) for f in (x.matmat, x.rmatmat)]
    elif hasattr(x, "matmat"):
        products = [_on_host(x.matmat, shape[0]), _on_host(x.rmatmat, shape[1])]
    elif scipy.sparse.issparse(x):
        products = [Partial(_times, _by_rows(part)) for part in ([x] if symmetric else [x, x.T])]
    elif isinstance(x, sparse.JAXSparse) and not isinstance(x.data, jax.core.Tracer):
        return of(to_scipy(x), symmetric)
    else:
        x = x.to_bcoo() if isinstance(x, sparse.BCSR) else x
        products = [Partial(_times, x), Partial(_transpose_times, x)]
    return Operator(shape, products[0], products[-1])  # type: ignore[arg-type]


def standardized(x: Operator, mean: Float[Array, " d"], scale: Float[Array, " d"]) -> Operator:
    """(X - mean) / scale, without forming it."""
    parts = x, jnp.asarray(mean)[:, None], jnp.asarray(scale)[:, None]
    return Operator(x.shape, Partial(_centred_times, *parts), Partial(_centred_rtimes, *parts))


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty array of reals at an address that lets a CPU device use it without a copy."""
    dtype, size = np.dtype(jnp.result_type(float)), math.prod(shape)
    room = np.empty(size + 16, dtype)
    return room[-room.ctypes.data % 64 // dtype.itemsize :][:size].reshape(shape)


def in_place(x: Any) -> Any:
    """A large NumPy array, `aligned`. NumPy's huge pages make its copy faster than JAX's."""
    if isinstance(x, jax.Array) or x.size < 1 << 22:
        return x
    copy = aligned(x.shape)
    copy[:] = x
    return copy


def to_scipy(x: Any) -> scipy.sparse.csr_array:
    if isinstance(x, sparse.JAXSparse):
        entries: Any = x.to_bcoo() if isinstance(x, sparse.BCSR) else x
        x = sparse.bcoo_update_layout(entries, n_batch=0, n_dense=0)
        data, places = np.asarray(x.data), np.asarray(x.indices).T
        real = (places[0] < x.shape[0]) & (places[1] < x.shape[1])  # The rest is padding.
        return scipy.sparse.csr_array((data[real], tuple(places[:, real])), x.shape)
    return scipy.sparse.csr_array(x)


def _by_rows(x: Any) -> sparse.BCSR:
    """Row-compressed products are several times as fast as scatters, so X^T is stored too."""
    x = x.tocsr()
    arrays = jnp.asarray(x.data, float), jnp.int32(x.indices), jnp.int32(x.indptr)
    return sparse.BCSR(arrays, shape=x.shape)


def _on_host(product: Callable, rows: int) -> Partial:
    def call(block: Array) -> Array:
        result = jax.ShapeDtypeStruct((rows, block.shape[1]), block.dtype)
        return jax.pure_callback(
            lambda v: np.asarray(product(np.asarray(v)), v.dtype),
            result,
            block,
            vmap_method="sequential",
        )

    return Partial(call)


def _times(x: Any, v: Array) -> Array:
    return x @ v


def _transpose_times(x: Any, u: Array) -> Array:
    return x.T @ u


def _centred_times(x: Operator, mean: Array, scale: Array, v: Array) -> Array:
    return x.matmat(v / scale) - mean.T @ (v / scale)


def _centred_rtimes(x: Operator, mean: Array, scale: Array, u: Array) -> Array:
    return (x.rmatmat(u) - mean * u.sum(0, keepdims=True)) / scale
