"""The largest eigenpairs of a symmetric operator, by block Lanczos with thick restarts.

The basis is kept orthonormal in full, so its Rayleigh quotient H is exact whatever block is added
next. That lets a random block take the place of one that has nothing new in it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray

Block = Float[Array, "size block"]
Basis = Float[Array, "room size"]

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
    key: PRNGKeyArray,
    apply: Callable[[Block], Block],
    size: int,
    k: int,
    tol: ArrayLike,
    wanted: ArrayLike | None = None,
    noise: ArrayLike = 0.0,
) -> Ritz:
    """Iterates until the first `wanted` of k pairs meet `tol`. Residuals below `noise` are zero."""
    block = 32 if k > 48 else 16
    kept = block * math.ceil(k / block + 0.5)
    room = kept + block * max(6, kept // block * 2 // 3)
    if size < room + 4 * block:
        return _direct(apply, size, k, block)
    counts = jnp.arange(kept) < (k if wanted is None else wanted)

    def random_block(basis: Basis, number: Array) -> Block:
        return _beyond(basis, jax.random.normal(jax.random.fold_in(key, number), (size, block)))

    def cycle(state: _State) -> _State:
        def extend(j: Array, carry: tuple[Basis, Array, Array]) -> tuple[Basis, Array, Array]:
            basis, h, _ = carry
            w = apply(jax.lax.dynamic_slice_in_dim(basis, j * block, block).T)
            column = basis @ w
            w -= (column.T @ basis).T
            gram, number = w.T @ w, state.cycle * room + j + 1
            new = _orthonormal(basis, w, gram, abs(column).max(), jax.random.fold_in(key, number))
            h = jax.lax.dynamic_update_slice_in_dim(h, column[:room], j * block, 1)
            return jax.lax.dynamic_update_slice_in_dim(basis, new.T, (j + 1) * block, 0), h, gram

        h = jnp.diag(jnp.pad(state.values, (0, room - kept)))
        first, start = (state.cycle > 0) * (kept // block), (state.basis, h, h[:block, :block])
        basis, h, gram = jax.lax.fori_loop(first, room // block, extend, start)
        values, y = jnp.linalg.eigh(h, UPLO="U", symmetrize_input=False)
        rounding = noise + 10 * jnp.finfo(h.dtype).eps * abs(values).max()
        values, y = values[::-1][:kept], y[:, ::-1][:, :kept]
        residuals = jnp.sqrt(abs((y[-block:] * (gram @ y[-block:])).sum(0)))
        errors = jnp.where(counts & ~(residuals <= rounding), residuals / abs(values), 0)

        # One start finds at most `block` copies of a repeated value. If it may have missed some,
        # look again from a random block, until that changes nothing.
        moved = (counts & (values - state.checked > tol * abs(values) + rounding)).any()
        again = (errors.max() <= tol) & moved & _is_crowded(values, counts, block, tol)
        ritz = y.T @ basis[:room]
        following = jax.lax.cond(
            again, lambda: random_block(ritz, (state.cycle + 1) * room).T, lambda: basis[room:]
        )
        return _State(
            jnp.zeros_like(basis).at[:kept].set(ritz).at[kept : kept + block].set(following),
            values,
            jnp.where(again, jnp.inf, errors.max()),
            state.cycle + 1,
            jnp.where(again, values, state.checked),
        )

    basis = jnp.zeros((room + block, size))
    basis = basis.at[:block].set(random_block(basis[:0], jnp.int32(0)).T)
    start = _State(basis, jnp.zeros(kept), jnp.inf, jnp.int32(0), jnp.full(kept, -jnp.inf))  # type: ignore[arg-type]
    end = jax.lax.while_loop(lambda s: (s.error > tol) & (s.cycle < MAX_RESTARTS), cycle, start)
    return Ritz(end.values[:k], end.basis[:k].T, end.error)


def _direct(apply: Callable[[Block], Block], size: int, k: int, block: int) -> Ritz:
    """The whole matrix, a block of columns at a time, for when a basis would fill the space."""
    ids = jnp.arange(block * math.ceil(size / block)).reshape(-1, block)
    rows = jax.lax.map(lambda i: apply(jax.nn.one_hot(i, size).T).T, ids)
    values, vectors = jnp.linalg.eigh(rows.reshape(-1, size)[:size])
    return Ritz(values[::-1][:k], vectors[:, ::-1][:, :k], jnp.zeros(()))


def _is_crowded(values: Array, counts: Array, block: int, tol: ArrayLike) -> Array:
    """Whether `block` values lie close together, for their height above the last one wanted."""
    width, last = values[: 1 - block] - values[block - 1 :], values[counts.sum() - 1]
    height = values[block - 1 :] - last
    return ((height > tol * abs(last)) & (20 * width < height)).any()


def _orthonormal(basis: Basis, w: Block, gram: Array, scale: Array, key: PRNGKeyArray) -> Block:
    """Orthonormal columns beyond `basis` that span w, which has been projected off it once."""

    def safe() -> Block:
        length = jnp.maximum(scale, jnp.sqrt(gram.max()))
        filler = 1e-7 * jax.random.normal(key, w.shape) / len(w) ** 0.5
        filled = w / jnp.where(length > 0, length, 1) + filler
        return jnp.linalg.qr(filled - ((basis @ filled).T @ basis).T)[0]

    values, vectors = jnp.linalg.eigh(gram)
    is_sound = values[0] > jnp.maximum(1e-5 * values[-1], 1e-10 * scale**2)
    return _beyond(basis, jax.lax.cond(is_sound, lambda: w @ (vectors / values[None] ** 0.5), safe))


def _beyond(basis: Basis, w: Block) -> Block:
    """Well-conditioned columns, projected off `basis` and made orthonormal through their Gram."""
    w -= ((basis @ w).T @ basis).T
    values, vectors = jnp.linalg.eigh(w.T @ w)
    return w @ (vectors / values[None] ** 0.5)
