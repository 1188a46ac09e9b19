"""A matrix known only by its products, so that dense, sparse and centred ones share a solver."""

import dataclasses
import functools
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse

from .. import arrays, threads

BLOCK = 1 << 20
"""Numbers in a block of a dense matrix's rows, which stays in the cache between two products."""

_GRAM_ROWS = 1 << 14
_ENTRIES = 100_000
"""The fewest in a block of a sparse matrix."""


@dataclasses.dataclass(frozen=True)
class Operator:
    """An n x d matrix X, as JAX functions of a block of columns."""

    shape: tuple[int, int] = dataclasses.field(metadata={"static": True})
    matmat: Callable[[Any], Any]
    """V (d, b) to X V (n, b)."""
    rmatmat: Callable[[Any], Any]
    """U (n, b) to X^T U (d, b)."""

    def __post_init__(self) -> None:
        if not isinstance(self, OnHost):
            from . import compiled  # noqa: F401, PLC0415  That makes this class a pytree.

    @property
    def T(self) -> Self:
        return type(self)(self.shape[::-1], self.rmatmat, self.matmat)

    def normal(self, v: Any) -> Any:
        """X^T X V."""
        return self.rmatmat(self.matmat(v))


class OnHost(Operator):
    """An operator whose functions take and give NumPy arrays."""


class Blocked(OnHost):
    """A NumPy or SciPy matrix, whose products are shared between the cores by blocks of rows."""

    def __init__(self, x: Any) -> None:
        super().__init__(x.shape, self._times, self._transpose_times)
        self._x = x

    @property
    def T(self) -> Self:
        return type(self)(self._x.T)

    def normal(self, v: np.ndarray) -> np.ndarray:
        """In one pass, and with no array as long as X."""
        v = np.ascontiguousarray(v)
        return self._sum(lambda _, block: block.T @ _product(block, v), self._blocks)

    def gram(self) -> np.ndarray:
        """X^T X, of which BLAS computes only half."""
        count = min(len(self._blocks), threads.cores(), threads.MOST) or 1
        count *= math.ceil(self.shape[0] / count / _GRAM_ROWS)
        return self._sum(lambda _, block: block.T @ block, _cut(self._x, count))

    def _times(self, v: np.ndarray) -> np.ndarray:
        v, product = np.ascontiguousarray(v), np.empty((self.shape[0], v.shape[1]), v.dtype)

        def fill(share: Sequence[tuple[slice, Any]]) -> None:
            with np.errstate(all="ignore"):
                for rows, block in share:
                    product[rows] = _product(block, v)

        threads.shares(fill, self._blocks)
        return product

    def _transpose_times(self, u: np.ndarray) -> np.ndarray:
        return self._sum(lambda rows, block: block.T @ u[rows], self._blocks)

    @staticmethod
    def _sum(term: Callable[[slice, Any], np.ndarray], blocks: list) -> np.ndarray:
        def of_share(share: Sequence[tuple[slice, Any]]) -> np.ndarray:
            with np.errstate(all="ignore"):
                return functools.reduce(np.ndarray.__iadd__, itertools.starmap(term, share))

        return functools.reduce(np.ndarray.__iadd__, threads.shares(of_share, blocks))

    @functools.cached_property
    def _blocks(self) -> list[tuple[slice, Any]]:
        x, (n, d) = self._x, self.shape
        least = 1 + (2 * x.size // BLOCK if is_dense(x) else x.nnz // _ENTRIES)
        count = min(threads.cores(), threads.MOST, least)
        if is_dense(x):  # As many for each thread.
            return _cut(x, count * math.ceil(n / max(128, BLOCK // d) / count))
        return _cut(x.tocsr(), count)


def _product(x: Any, v: np.ndarray) -> np.ndarray:
    """BLAS is faster on the transposes where x is stored by columns."""
    return (v.T @ x.T).T if is_dense(x) and x.strides[0] < x.strides[1] else x @ v


def _cut(x: Any, count: int) -> list[tuple[slice, Any]]:
    """So many blocks of rows, with as many numbers each."""
    if is_dense(x):
        ends = [i * len(x) // count for i in range(count)]
    else:
        ends = x.indptr.searchsorted(np.arange(count) * x.nnz // count).tolist()
    return [(slice(*span), x[slice(*span)]) for span in itertools.pairwise([*ends, x.shape[0]])]


def is_dense(x: Any) -> bool:
    return not (hasattr(x, "matmat") or hasattr(x, "todense"))


def is_for_host(x: Any) -> bool:
    """Whether NumPy takes x. Only an accelerator that JAX has already found repays compiling."""
    if hasattr(x, "matmat"):
        return isinstance(x, OnHost) or not isinstance(x, Operator)
    jax = sys.modules.get("jax")
    is_accelerated = jax is not None and jax.default_backend() != "cpu"
    return (isinstance(x, np.ndarray) or scipy.sparse.issparse(x)) and not is_accelerated


def of(x: Any, symmetric: bool = False) -> Operator:
    """From a dense or sparse matrix, an `Operator` or SciPy's `LinearOperator`."""
    if not is_for_host(x):
        from . import compiled  # noqa: PLC0415

        return compiled.operator(x, symmetric)
    if isinstance(x, OnHost):
        return x
    if hasattr(x, "matmat"):
        products = (functools.partial(_same_type, f) for f in (x.matmat, x.rmatmat))
        return OnHost((int(x.shape[0]), int(x.shape[1])), *products)
    return Blocked(x.astype(arrays.real(), copy=False))


def standardized(x: Operator, mean: np.ndarray, scale: np.ndarray) -> Operator:
    """(X - mean) / scale, without forming it."""
    parts: Any = x, *(column.astype(arrays.real())[:, None] for column in (mean, scale))
    if isinstance(x, OnHost):
        return OnHost(x.shape, *(functools.partial(f, *parts) for f in _CENTRED))
    return Operator(x.shape, *(sys.modules["jax"].tree_util.Partial(f, *parts) for f in _CENTRED))


def to_scipy(x: Any) -> scipy.sparse.csr_array:
    if scipy.sparse.issparse(x):
        return scipy.sparse.csr_array(x)
    entries = (x.to_bcoo() if hasattr(x, "indptr") else x).update_layout(n_batch=0, n_dense=0)
    data, places = np.asarray(entries.data), np.asarray(entries.indices).T
    real = (places[0] < x.shape[0]) & (places[1] < x.shape[1])  # The rest is padding.
    return scipy.sparse.csr_array((data[real], tuple(places[:, real])), x.shape)


def _same_type(product: Callable, v: np.ndarray) -> np.ndarray:
    with threads.parallel_blas():
        return np.array(product(v), v.dtype)


def _centred_times(x: Operator, mean: Any, scale: Any, v: Any) -> Any:
    return x.matmat(v / scale) - mean.T @ (v / scale)


def _centred_rtimes(x: Operator, mean: Any, scale: Any, u: Any) -> Any:
    return (x.rmatmat(u) - mean * u.sum(0, keepdims=True)) / scale


_CENTRED = _centred_times, _centred_rtimes
