"""Shares a round between CPU threads, for steps that are too small to share.

Each thread copies the rows that its feed touches, and trains them. Then each merges a part of the
rows that they share, in a fixed order, so the result is reproducible. Time and memory follow the
feeds, whatever the size of the tables.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .. import rows
from . import devices, feeds, rounds
from .job import Job, Workers

_BLOCK = 128
"""Rows that are merged at a time, which stay in the cache."""


class _Share(NamedTuple):
    """What one thread trains in a round."""

    batches: Any
    ids: Sequence[np.ndarray]
    units: int


class _Table:
    """One table of the state, and the threads' copies of its rows.

    Arrays only grow, and each is written over the one before, so that neither compiling nor
    fresh pages recur. Their spare room has no bearing on the result.
    """

    def __init__(self, whole: jax.Array, threads: int, frozen: int, room: Sequence[int]) -> None:
        self.whole, self._threads, self._frozen = whole, threads, frozen
        self.copies, self.merged = map(self._blank, room)
        self._rank = np.zeros(len(whole), np.int32)

    def make_room(self, ids: Sequence[np.ndarray]) -> None:
        if (needed := max(map(len, ids))) > len(self.copies[0]):
            self.copies = self._blank(min(len(self.whole), needed * 9 // 8))

    def padded(self, ids: np.ndarray) -> np.ndarray:
        return np.pad(ids, (0, len(self.copies[0]) - len(ids)), constant_values=len(self.whole))

    def plan(self, ids: Sequence[np.ndarray]) -> None:
        """Finds the rows that one thread touches alone, and deals out blocks of the others."""
        n, is_touched, is_shared = len(self.whole), *np.zeros((2, len(self.whole)), bool)
        for own in ids:
            is_shared[own] = is_touched[own]
            is_touched[own] = True
        shared = self._frozen + np.flatnonzero(is_shared[self._frozen :])
        self.blocks = max(1, math.ceil(len(shared) / (_BLOCK * self._threads)))
        if self.blocks * _BLOCK > len(self.merged[0]):
            self.merged = self._blank(self.blocks * 5 // 4 * _BLOCK)
        # The shared rows' ids, and then their places in each copy.
        places = np.full((1 + self._threads, len(self.merged[0]) * self._threads), -1, np.int32)
        places[0], places[0, : len(shared)], self._alone = n, shared, []
        self._rank[shared] = np.arange(len(shared))
        for place, own in zip(places[1:], ids, strict=True):
            is_free, is_joint = own >= self._frozen, is_shared.take(own)
            joint = np.flatnonzero(is_free & is_joint)
            place[self._rank.take(own.take(joint))] = joint
            self._alone.append(self.padded(np.where(is_free & ~is_joint, own, n)))
        self.places = places.reshape(len(places), -1, self._threads, _BLOCK).transpose(2, 1, 0, 3)

    def store(self) -> None:
        ids = [*self._alone, *self.places[:, :, 0].reshape(self._threads, -1)]
        self.whole = _stored(self.whole, ids, self.copies + self.merged).block_until_ready()

    def _blank(self, length: int) -> list[jax.Array]:
        zeros = np.zeros((length, self.whole.shape[1]), self.whole.dtype)
        put = functools.partial(jax.device_put, zeros, self.whole.sharding, may_alias=False)
        return [put() for _ in range(self._threads)]


def run(jobs: Sequence[Job], states: list, first: int) -> Iterator[list[rounds.Round]]:
    """As `rounds.run`, for one job that has workers."""
    [job], [state], chosen = jobs, states, devices.mesh().local_devices
    assert job.workers
    workers: Workers = job.workers
    count, leaves, plan = workers.threads, jax.tree.leaves(state), rounds.program(job, state)
    (train, merge, rooms), feeder = _programs(plan), feeds.feeder(job)
    tables = list(map(_Table, leaves, [count] * 2, workers.frozen, rooms))

    def prepare(feed: int) -> _Share:
        with devices.using(chosen):
            batches, _, units = feeder(feed)
        return _Share(*workers.narrow(jax.device_get(batches)), units)

    def arguments(thread: int, share: _Share, number: int) -> tuple:
        each = zip(tables, share.ids, strict=True)
        copying = [(t.copies[thread], t.whole, t.padded(ids)) for t, ids in each]
        return *zip(*copying, strict=True), dict(job.numbers), share.batches, number

    def train_copy(thread: int, share: _Share, number: int) -> dict[str, float]:
        with devices.using(chosen):
            copies, means = train(*arguments(thread, share, number))
        for table, copy in zip(tables, copies, strict=True):
            table.copies[thread] = copy
        return jax.tree.map(float, means)

    def merge_part(thread: int) -> None:
        for table, other in zip(tables, tables[::-1], strict=True):
            own = (
                table.merged[thread],
                table.whole,
                table.copies,
                table.places[thread],
                table.blocks,
            )
            table.merged[thread] = merge(*own, other.whole, workers.typical)
        jax.block_until_ready([table.merged[thread] for table in tables])

    with ThreadPoolExecutor(count) as pool:
        coming = pool.map(prepare, range(first * count, (first + 1) * count))
        for number in range(first, job.rounds):
            shares = list(coming)
            touched = [
                *zip(tables, zip(*(share.ids for share in shares), strict=True), strict=True)
            ]
            for table, ids in touched:
                table.make_room(ids)
            if number == first:
                with devices.using(chosen):
                    rounds.require_memory(train, arguments(0, shares[0], number), count)
            training = pool.map(train_copy, range(count), shares, [number] * count)
            for table, ids in touched:
                table.plan(ids)
            means = jax.tree.map(lambda *values: sum(values) / count, *training)
            list(pool.map(merge_part, range(count)))
            storing = pool.map(_Table.store, tables)
            following = range((number + 1) * count, min(number + 2, job.rounds) * count)
            coming = pool.map(prepare, following)
            list(storing)
            rooms[:] = [(len(table.copies[0]), len(table.merged[0])) for table in tables]
            state = plan.structure.unflatten(table.whole for table in tables)
            yield [rounds.Round(state, means, job.round_steps, sum(x.units for x in shares))]


@functools.lru_cache(1)
def _programs(plan: rounds.Program) -> tuple[Callable, Callable, list[tuple[int, int]]]:
    """To train, and to merge; and the lengths of each table's arrays as they were last compiled."""
    advance = rounds.traced(plan)

    def train(spent: Any, tables: Any, ids: Any, numbers: dict, batches: Any, done: Any) -> tuple:
        start = plan.structure.unflatten(map(rows.take, tables, ids))
        [end], [means] = advance([start], [numbers], [batches], plan.steps, done)
        return jax.tree.leaves(end), means

    options: Any = {"donate_argnums": 0, "compiler_options": dict(plan.options)}
    return jax.jit(train, keep_unused=True, **options), jax.jit(_merged, **options), [(0, 0)] * 2


def _merged(
    spent: jax.Array, table: Any, copies: list, places: Any, blocks: Any, other: Any, typical: Any
) -> jax.Array:
    """So many `blocks` of merged rows, written over those that are `spent`."""
    axis = rows.take(other, typical).mean(0)

    def merge_block(i: jax.Array, merged: jax.Array) -> jax.Array:
        old, own = rows.take(table, places[i, 0]), places[i, 1:]
        each = zip(copies, own, strict=True)
        changes = [jnp.where(at[:, None] < 0, 0, rows.take(copy, at) - old) for copy, at in each]
        new = old + rows.merge(changes, (own >= 0).sum(0), axis)
        return jax.lax.dynamic_update_slice_in_dim(merged, new, i * _BLOCK, 0)

    return jax.lax.fori_loop(0, blocks, merge_block, spent)


@functools.partial(jax.jit, donate_argnums=0)
def _stored(table: jax.Array, ids: list, new: list) -> jax.Array:
    for own, values in zip(ids, new, strict=True):
        table = table.at[own].set(values, mode="drop", wrap_negative_indices=False)
    return table
