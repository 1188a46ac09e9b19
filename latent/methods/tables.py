"""For methods that train tables of rows: choosing the optimiser, sharding, and the first state."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from .. import rows
from ..errors import InputError
from ..settings import Training
from ..training import devices, memory
from ..training.job import State
from . import custom

Init = Callable[[jax.Array, int], State]
"""From a key and a number of rows to a state."""

Start = tuple[np.ndarray | None, np.ndarray | None]
"""The first rows of each of the two tables, where `init_from` brings them."""

P = TypeVar("P", bound=tuple)

_OPTIMIZERS = {
    "sgd": rows.sgd(),
    "adagrad": rows.adagrad(),
    "row_adagrad": rows.adagrad(by_row=True),
}


def optimizer(choice: str | Callable) -> rows.Optimizer:
    if isinstance(choice, str) and choice in _OPTIMIZERS:
        return _OPTIMIZERS[choice]
    return rows.from_optax(custom.optimizer(choice))


def width(settings: Training, dim: int | None, start: Start) -> int | None:
    """`dim`, or the width of the tables that `init_from` brings. The two must agree."""
    found = next((table.shape[1] for table in start if table is not None), dim)
    if dim not in (None, found):
        raise InputError(f"dim is {dim}, but {settings.init_from} has {found}.")
    return found


def given(start: Start) -> list[np.ndarray]:
    return [table for table in start if table is not None]


def need_shards(init: Init, n: int, shard: bool | None, copies: float, remedy: str) -> bool:
    """Whether to shard tables of n rows. It refuses them if they cannot fit either way.

    The devices hold the state, and so many further `copies` of its params. Each process gets a
    copy of its shards at a checkpoint, and of all the params at the end.
    """
    state = jax.eval_shape(lambda key: init(key, n), jax.random.key(0))
    params, what = memory.size(state.params), f"Training {n:,} rows"
    needed = memory.size(state) + copies * params
    if shard is None:
        shard = bool(devices.allgather(needed > 0.8 * memory.free_on_device()).any())
    shards = devices.count() if shard else 1
    memory.require(needed / shards, what, remedy, on_device=True)
    held = len(devices.mesh().local_devices) / shards  # The whole states in this process.
    on_cpus = 0 if devices.are_accelerators() else held * needed
    copied = max(params, min(1, held) * memory.size(state))
    memory.require(devices.neighbours() * (on_cpus + copied), what, remedy)
    return shards > 1


def start(init: Init, n: int, seed: int, old: Start, sharded: Any = False) -> State:
    """The first state, with each `old` table that is not None as the first rows of its own.

    Tables under a True in the prefix `sharded` are padded to divide evenly, and made in place.
    """
    n += -n % devices.count() if sharded else 0
    make = functools.partial(init, jax.random.key(seed), n)
    state = jax.jit(make, out_shardings=devices.layout(jax.eval_shape(make), sharded))()
    params = (
        new if rows is None else _over(new, rows)
        for new, rows in zip(state.params, old, strict=True)
    )
    return state._replace(params=type(state.params)(*params))


def to_host(params: P, *lengths: int | None) -> P:
    """The trained tables in NumPy, each without the padding past its length."""
    pairs = zip(params, lengths, strict=True)
    return type(params)(*(devices.to_host(table)[:n] for table, n in pairs))


def _over(table: jax.Array, old: np.ndarray) -> jax.Array:
    def shard(index: Any) -> np.ndarray:
        first, last, _ = index[0].indices(len(table))
        return np.pad(old[first:last], [(0, last - first - len(old[first:last])), (0, 0)])

    @functools.partial(jax.jit, donate_argnums=0, out_shardings=table.sharding)
    def choose(table: jax.Array, given: jax.Array) -> jax.Array:
        return jnp.where(jnp.arange(len(table))[:, None] < len(old), given, table)

    return choose(table, jax.make_array_from_callback(table.shape, table.sharding, shard))
