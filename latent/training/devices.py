"""The devices that a run uses, on one machine or several, and how its state lies on them."""

import contextlib
import contextvars
import functools
import socket
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"

_BLOCK = 1 << 16
"""Rows of each shard that cross between machines at a time."""

_chosen: contextvars.ContextVar[Sequence[Any]] = contextvars.ContextVar("devices", default=())


@contextlib.contextmanager
def using(chosen: Sequence[Any]) -> Iterator[None]:
    """Keeps what this thread fits to those devices."""
    token = _chosen.set(chosen)
    try:
        with jax.default_device(chosen[0]):
            yield
    finally:
        _chosen.reset(token)


def mesh() -> Mesh:
    """By default every device of every joined process."""
    found = _chosen.get() or sorted(jax.devices(), key=lambda device: device.process_index)
    return Mesh(np.array(found), (AXIS,))


def count() -> int:
    return mesh().size


def are_accelerators() -> bool:
    return jax.default_backend() != "cpu"


def is_leader() -> bool:
    """Whether this is the one process that writes a run."""
    return jax.process_index() == 0


def allgather(values: Any) -> np.ndarray:
    """Each process's `values`, the leader's first. It waits until all have brought theirs."""
    values = np.asarray(values)
    if not mesh().is_multi_process:
        return values[None]
    found = multihost_utils.process_allgather(values.reshape(-1).view(np.uint8))  # Keeps 64 bits.
    return found.view(values.dtype).reshape(-1, *values.shape)


def broadcast(values: Any) -> Any:
    """The leader's copy of a pytree that each process has worked out, perhaps to other rounding."""
    return jax.tree.map(lambda x: allgather(x)[0], values)


def neighbours() -> int:
    """How many of the processes, this one among them, are on this machine."""
    own = zlib.crc32(socket.gethostname().encode())
    return int((allgather(own) == own).sum())


def share(n: int) -> slice:
    """This process's part of n things that are dealt evenly over the devices."""
    own = np.flatnonzero([d.process_index == jax.process_index() for d in mesh().devices])
    return slice(own[0] * n // count(), (own[-1] + 1) * n // count())


def marked(prefix: Any, state: Any) -> Any:
    """For each array of `state`, whether it is a table under a True in `prefix`."""
    return jax.tree.map(
        lambda mark, x: bool(mark) and np.ndim(x) == 2, jax.tree.broadcast(prefix, state), state
    )


def layout(state: Any, sharded: Any = False) -> Any:
    """A sharding for each array. The tables that `sharded` marks are split by row."""
    whole, split = (NamedSharding(mesh(), PartitionSpec(*axes)) for axes in ((), (AXIS,)))
    return jax.tree.map(lambda mark: split if mark else whole, marked(sharded, state))


def place(state: Any, sharded: Any = False) -> Any:
    return jax.device_put(state, layout(state, sharded))


def local(state: Any) -> Any:
    """One device's copy of a state that is whole on each."""
    return jax.tree.map(lambda x: x.addressable_data(0) if isinstance(x, jax.Array) else x, state)


def to_host(table: jax.Array) -> np.ndarray:
    """The whole table in NumPy. No device ever holds more than its shard and a block."""
    if table.is_fully_addressable or table.is_fully_replicated:
        return np.asarray(table)
    whole = np.empty((count(), len(table) // count(), table.shape[1]), table.dtype)
    size = min(whole.shape[1], max(1, _BLOCK // count()))

    @functools.partial(jax.jit, out_shardings=layout(0))
    def block(table: jax.Array, start: int) -> jax.Array:
        return jax.lax.dynamic_slice_in_dim(table.reshape(whole.shape), start, size, 1)

    for start in np.minimum(np.arange(0, whole.shape[1], size), whole.shape[1] - size):
        whole[:, start : start + size] = block(table, start)
    return whole.reshape(table.shape)
