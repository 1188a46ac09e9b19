"""The largest eigenpairs of a symmetric operator, by block Lanczos with thick restarts.

The basis is kept orthonormal in full, so its Rayleigh quotient H is exact whatever block is added
next. That lets a random block take the place of one that has nothing new in it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from .. import arrays, draws, threads
from . import operators, small

Array = Any
"""NumPy's or JAX's."""
Block = Float[Array, "size block"]
Basis = Float[Array, "_ size"]

MAX_RESTARTS = 100


class Ritz(NamedTuple):
    values: Float[Array, " k"]
    """In falling order."""
    vectors: Float[Array, "size k"]
    error: Float[Array, ""]
    """The largest |A v - value v| / value, which bounds the values' relative errors."""


class _State(NamedTuple):
    basis: Basis
    """The Ritz vectors that are kept, as rows, then the next block, then zeros."""
    values: Float[Array, " kept"]
    error: Array
    cycle: Array
    checked: Float[Array, " kept"]
    """The values when a random block was last brought in."""


def largest(
    key: draws.Key,
    apply: Callable[[Block], Block],
    size: int,
    k: int,
    tol: Any,
    wanted: Any = None,
    noise: Any = 0.0,
) -> Ritz:
    """Iterates until the first `wanted` of k pairs meet `tol`. Residuals below `noise` are zero."""
    xp, real, block = arrays.library(key), arrays.real(), 32 if k > 48 else 16
    kept = block * math.ceil(k / block + 0.5)
    capacity = kept + block * max(6, kept // block * 2 // 3)
    if size < capacity + 4 * block:
        return _direct(xp, apply, size, k, block)
    counts = xp.arange(kept) < (k if wanted is None else wanted)

    def random_block(basis: Basis, number: Any) -> Block:
        return _beyond(basis, draws.centred(draws.fold(key, number), (size, block)))

    def restarted(*parts: Basis) -> Basis:
        basis = arrays.put(xp.zeros((capacity + block, size), real), (0, 0), parts[0])
        return arrays.put(basis, (kept, 0), parts[1]) if parts[1:] else basis

    def cycle(state: _State) -> _State:
        def extend(carry: tuple[Any, Basis, Array, Array]) -> tuple[Any, Basis, Array, Array]:
            row, basis, h, _ = carry
            w, known = apply(arrays.span(basis, row, block).T), arrays.filled(basis, row + block)
            column, w = _projected(known, w)
            gram, own_key = w.T @ w, draws.fold(key, state.cycle * capacity + row + 1)
            new = _orthonormal(known, w, gram, abs(column).max(), own_key)
            h = arrays.put(h, (0 * row, row), column[:capacity])
            return row + block, arrays.put(basis, (row + block, 0 * row), new.T), h, gram

        h = xp.diag(xp.pad(state.values, (0, capacity - kept)))
        start = (state.cycle > 0) * kept, state.basis, h, h[:block, :block]
        with threads.serial_blas():
            _, basis, h, gram = arrays.while_loop(lambda carry: carry[0] < capacity, extend, start)
        values, y = small.eigh(h)
        rounding = noise + 10 * eps() * abs(values).max()
        values, y = values[:kept], y[:, :kept]
        residuals = xp.sqrt(abs((y[-block:] * (gram @ y[-block:])).sum(0)))
        errors = xp.where(counts & ~(residuals <= rounding), residuals / abs(values), 0)

        # One start finds at most `block` copies of a repeated value. If it may have missed some,
        # look again from a random block, until that changes nothing.
        moved = (counts & (values - state.checked > tol * abs(values) + rounding)).any()
        again = (errors.max() <= tol) & moved & _is_crowded(values, counts, block, tol)
        ritz = y.T @ basis[:capacity]
        following = arrays.cond(
            again,
            lambda: random_block(ritz, (state.cycle + 1) * capacity).T,
            lambda: basis[capacity:],
        )
        return _State(
            restarted(ritz, following),
            values,
            xp.where(again, np.inf, errors.max()),
            state.cycle + 1,
            xp.where(again, values, state.checked),
        )

    basis, never = (
        restarted(random_block(xp.zeros((0, size), real), 0).T),
        xp.full((), np.inf, real),
    )
    start = _State(basis, xp.zeros(kept, real), never, xp.zeros((), int), xp.full(kept, -never))
    end = arrays.while_loop(lambda s: (s.error > tol) & (s.cycle < MAX_RESTARTS), cycle, start)
    return Ritz(end.values[:k], end.basis[:k].T, end.error)


def eps() -> float:
    return float(np.finfo(arrays.real()).eps)


def _direct(xp: Any, apply: Callable[[Block], Block], size: int, k: int, block: int) -> Ritz:
    """The whole matrix, a block of columns at a time, for when a basis would fill the space."""

    def extend(carry: tuple[Any, Array]) -> tuple[Any, Array]:
        row, rows = carry
        units = (xp.arange(size)[:, None] == row + xp.arange(block)[None]).astype(rows.dtype)
        return row + block, arrays.put(rows, (row, 0 * row), apply(units).T)

    start = xp.zeros((), int), xp.zeros((block * math.ceil(size / block), size), arrays.real())
    rows = arrays.while_loop(lambda carry: carry[0] < size, extend, start)[1][:size]
    return Ritz(*small.eigh((rows + rows.T) / 2, k), xp.zeros((), rows.dtype))


def _is_crowded(values: Array, counts: Array, block: int, tol: Any) -> Array:
    """Whether `block` values lie close together, for their height above the last one wanted."""
    width, last = values[: 1 - block] - values[block - 1 :], values[counts.sum() - 1]
    height = values[block - 1 :] - last
    return ((height > tol * abs(last)) & (20 * width < height)).any()


def _orthonormal(basis: Basis, w: Block, gram: Array, scale: Array, key: draws.Key) -> Block:
    """Orthonormal columns beyond `basis` that span w, which has been projected off it once."""
    xp = arrays.library(w)

    def safe() -> Block:
        length = xp.maximum(scale, xp.sqrt(gram.max()))
        filled = w / (length + (length == 0)) + 1e-7 / len(w) ** 0.5 * draws.centred(key, w.shape)
        return small.qr(_projected(basis, filled)[1])[0]

    values, vectors = small.eigh(gram)
    is_sound = values[-1] > xp.maximum(1e-5 * values[0], 1e-10 * scale**2)
    return _beyond(basis, arrays.cond(is_sound, lambda: w @ (vectors / values[None] ** 0.5), safe))


def _beyond(basis: Basis, w: Block) -> Block:
    """Well-conditioned columns, projected off `basis` and made orthonormal through their Gram."""
    w = _projected(basis, w)[1]
    values, vectors = small.eigh(w.T @ w)
    return w @ (vectors / values[None] ** 0.5)


def _projected(basis: Basis, w: Block) -> tuple[Float[Array, "capacity block"], Block]:
    """The coordinates of w in `basis`, and what is left of w without them."""
    if arrays.is_jax(w) or not len(basis):
        along = basis @ w
        return along, w - (along.T @ basis).T
    columns = operators.Blocked(basis.T)
    along = columns.rmatmat(w)
    return along, w - columns.matmat(along)
