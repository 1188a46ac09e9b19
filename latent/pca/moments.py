"""The mean and scatter of rows that come a block at a time, such as those of a mapped file."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Float
from scipy.sparse.linalg import LinearOperator

from .. import threads

BLOCK = 1 << 21
"""Numbers read at a time."""


class Moments(NamedTuple):
    mean: Float[np.ndarray, " d"]
    scatter: Float[np.ndarray, "d ..."]
    """sum_i (x_i - mean) (x_i - mean)^T, or its diagonal."""


def blocks(x: Any) -> Iterator[slice]:
    size = max(1, BLOCK // x.shape[1])
    return (slice(start, start + size) for start in range(0, x.shape[0], size))


def of(x: Any, center: bool = True, diagonal: bool = False, dtype: Any = np.float32) -> Moments:
    """In one pass, with products in `dtype` and totals in float64.

    Rows are first moved by the mean of a sample, so that an offset cannot swamp their spread.
    Several devices share each block. One CPU device leaves it to BLAS, which needs no copy and
    computes half of a symmetric product.
    """
    n = x.shape[0]
    sample: Any = np.asarray(x[:: -(-n // 256)])
    sample = sample.astype(np.result_type(sample, dtype), copy=False)
    shift = (sample[0] + (sample - sample[0]).mean(0)) * center  # Exact in a constant column.
    on_host = jax.default_backend() == "cpu" and jax.local_device_count() == 1
    add_up = _sums if on_host or dtype != np.float32 else _sums_on_devices

    def of_block(rows: slice) -> tuple[Any, Any]:
        return add_up((x[rows] - shift).astype(dtype, copy=False), diagonal)

    def of_share(share: Sequence[slice]) -> tuple[Any, Any]:
        total, squares = np.zeros(x.shape[1]), np.zeros(x.shape[1:] * (2 - diagonal))
        with np.errstate(all="ignore"):
            for first, second in map(of_block, share):
                total += first
                squares += second
        return total, squares

    parts = list(blocks(x))
    sums = threads.shares(of_share, parts) if on_host and len(parts) > 3 else [of_share(parts)]
    total, squares = map(sum, zip(*sums, strict=True))
    rest: Any = total / n * center
    return Moments(shift + rest, squares - n * (rest**2 if diagonal else np.outer(rest, rest)))


def standardized(x: Any, mean: np.ndarray, scale: np.ndarray) -> LinearOperator:
    """(X - mean) / scale as an operator that reads X anew for each product."""
    mean, scale = (
        mean.astype(np.result_type(x.dtype, np.float32)),
        scale.astype(np.float32)[:, None],
    )

    def centred(rows: slice) -> np.ndarray:
        return (x[rows] - mean).astype(np.float32, copy=False)

    def times(v: np.ndarray) -> np.ndarray:
        return np.concatenate([centred(rows) @ (v / scale) for rows in blocks(x)])

    def transpose_times(u: np.ndarray) -> np.ndarray:
        return sum(centred(rows).T @ u[rows] for rows in blocks(x)) / scale

    return LinearOperator(x.shape, times, None, times, np.float32, transpose_times)


def _sums(block: Any, diagonal: bool) -> tuple[Any, Any]:
    ones = np.ones(len(block), block.dtype)
    return ones @ block, ones @ (block * block) if diagonal else block.T @ block


_split_sums = jax.jit(jax.vmap(_sums, (0, None)), static_argnums=1)


@jax.default_matmul_precision("highest")
def _sums_on_devices(block: np.ndarray, diagonal: bool) -> tuple[Any, Any]:
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    found = [chosen] if isinstance(chosen, jax.Device) else jax.local_devices()
    mesh = Mesh(np.array(found), ("rows",))
    padded = np.pad(block, [(0, -len(block) % mesh.size), (0, 0)])
    shares = padded.reshape(mesh.size, -1, block.shape[1])
    first, second = _split_sums(
        jax.device_put(shares, NamedSharding(mesh, PartitionSpec("rows"))), diagonal
    )
    return np.asarray(first).sum(0), np.asarray(second).sum(0)
