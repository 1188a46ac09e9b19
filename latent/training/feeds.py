"""Makes each round's batches, and shares them out between the devices.

For a CPU, NumPy does it all, which is faster than XLA there. Accelerators keep the job's source if
it fits, and draw the batches themselves; the host then sends only ids. Otherwise it streams the
items. The batches are the same in every case.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from .. import arrays, draws, threads
from . import devices, memory
from .job import Draw, Job, Source, State

BY_BATCH = PartitionSpec(None, devices.AXIS)

KEPT_SHARE = 0.4
"""Of the memory that is free once the state is placed, what sources may take."""


class Feed(NamedTuple):
    batches: Any
    """At the one size that is compiled."""
    steps: int
    units: int


def feeder(job: Job, jobs: int = 1) -> Callable[[int], Feed]:
    """`number ->` that feed, for one of so many `jobs` that share the devices."""
    threads.reuse_pages()
    if not devices.are_accelerators():
        return functools.partial(on_host, job)
    kept = _kept(job.source) if job.source and _fits(job.source, jobs) else None
    if job.draw:
        return _drawn_on_devices(job, job.draw, kept)
    if kept is None:
        return functools.partial(on_host, job)

    def gather(number: int) -> Feed:
        ids = on_host(job._replace(source=None), number)
        return ids._replace(batches=_gathered(kept, ids.batches, _sharding(BY_BATCH)))

    return gather


def on_host(job: Job, number: int) -> Feed:
    """Without a `draw`, each process reads only its own share of the source."""
    batches, units = job.feed(number)
    if draw := job.draw:
        key = draws.key(draw.seed, number)
        batches = draw.make(key, _read(job.source, batches), draw.tables)
    steps, batches = len(jax.tree.leaves(batches)[0]), _padded(batches, job)
    own = jax.tree.map(lambda x: x[:, devices.share(x.shape[1])], batches)
    own = own if draw else _read(job.source, own)
    if devices.mesh().is_multi_process:
        own = jax.make_array_from_process_local_data(_sharding(BY_BATCH), own)
    return Feed(own, steps, units)


def trace_step(job: Job, state: State) -> None:
    """Raises what the job's step would, with nothing compiled."""
    batches = on_host(job, 0).batches
    batch = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), batches)
    jax.eval_shape(lambda *x: job.step(*x, jax.numpy.float32(0), None, **job.numbers), state, batch)


def _drawn_on_devices(job: Job, draw: Draw, kept: Any) -> Callable[[int], Feed]:
    """Every device draws the whole round and keeps its share, so that they exchange nothing."""
    tables, whole = _replicated(draw.tables), _sharding(PartitionSpec())

    @functools.partial(jax.jit, out_shardings=_sharding(BY_BATCH))
    def make(key: draws.Key, items: Any, kept: Any, tables: Any) -> Any:
        items = items if kept is None else _gathered(kept, items, whole)
        return jax.lax.with_sharding_constraint(_padded(draw.make(key, items, tables), job), whole)

    def feed(number: int) -> Feed:
        ids, units = job.feed(number)
        items = _read(job.source, ids) if kept is None else ids
        return Feed(make(draws.key(draw.seed, number), items, kept, tables), job.steps, units)

    return feed


def _padded(batches: Any, job: Job) -> Any:
    def pad(fill: Any, x: Any) -> Any:
        spare = job.steps - len(x), -x.shape[1] % (job.multiple * devices.count())
        widths = [(0, n) for n in spare] + [(0, 0)] * (x.ndim - 2)
        return arrays.library(x).pad(x, widths, constant_values=fill) if any(spare) else x

    return jax.tree.map(pad, jax.tree.broadcast(job.padding, batches), batches)


def _read(source: Source | None, ids: np.ndarray) -> Any:
    if source is None:
        return ids
    return jax.tree.map(lambda x: x.reshape(*ids.shape, *x.shape[1:]), source.read(ids.ravel()))


@functools.partial(jax.jit, static_argnums=2)
def _gathered(kept: Any, ids: Any, sharding: NamedSharding) -> Any:
    return jax.lax.with_sharding_constraint(jax.tree.map(lambda x: x[ids], kept), sharding)


def _fits(source: Source, jobs: int) -> bool:
    """It passes through the host's memory too. All the processes decide alike."""
    size = source.length * memory.size(source.read(np.zeros(1, int)))
    most = KEPT_SHARE * min(memory.free_on_device() / jobs, memory.free() / devices.neighbours())
    return bool(devices.allgather(size <= most and source.length <= arrays.MAX_INT32).all())


def _kept(source: Source) -> Any:
    first = source.read(np.zeros(1, int))
    whole = jax.tree.map(lambda x: np.empty((source.length, *x.shape[1:]), x.dtype), first)
    rows = max(1, (1 << 23) // memory.size(first))
    for start in range(0, source.length, rows):
        part = source.read(np.arange(start, min(start + rows, source.length)))
        for target, values in zip(*map(jax.tree.leaves, (whole, part)), strict=True):
            target[start : start + rows] = values
    return _replicated(whole)


def _replicated(values: Any) -> Any:
    """Unlike `device_put`, this does not send each process's copy to the others to compare."""
    whole = _sharding(PartitionSpec())
    return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, whole, lambda _: x), values)


def _sharding(spec: PartitionSpec) -> NamedSharding:
    return NamedSharding(devices.mesh(), spec)
