"""Keeps a table and its optimiser's state on disk in parts, with two of them in the state.

A part's file is never changed: each time it leaves memory it gets a new version. A checkpoint lists
a version of each, and those files stay while it does. So a kill at any moment loses only the work
since that checkpoint.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ....errors import InputError
from ....io import writing
from ....training import devices, integrity
from ....training.job import State

_BLOCK = 1 << 22
"""Numbers that are moved at a time."""


def capacity(rows: int, dim: int) -> tuple[int, int]:
    """The rows to allow for a part that has at most so many, and the rows in a block of it."""
    blocks = math.ceil(rows * dim / _BLOCK)
    return blocks * math.ceil(rows / blocks), math.ceil(rows / blocks)


class Parts:
    """A `Pager`. The tables that `paged` marks have two places, of `size` rows each.

    `needs` has the parts in those places in each round. `fresh(part, block)` is a new state with a
    `block` of rows. One buffer writes the part that has left and reads the next, in the background.
    """

    def __init__(
        self,
        folder: Path,
        count: int,
        size: int,
        block: int,
        paged: Any,
        needs: Sequence[tuple[int, int]],
        fresh: Callable[[int, int], State],
    ) -> None:
        self._folder, self.block_rows, self._needs, self._fresh = folder, block, needs, fresh
        self._is_paged = jax.tree.leaves(devices.marked(paged, sample := fresh(0, 0)))
        self._width = sum(table.shape[1] for table in self._tables(sample))
        self._size, self._buffer = size, np.empty((size, self._width), np.float32)
        self._versions, self._stored, self._checksums = np.zeros((3, count), np.uint32)
        self._resident: list[int | None] = [None, None]
        self._coming: int | None = None
        self._worker, self._pending = ThreadPoolExecutor(1), list[Future]()

    def turn(self, state: State, number: int) -> State:
        for place, part in enumerate(self._needs[number]):
            if (old := self._resident[place]) != part:
                self._ask(part)
                self._wait()
                state = self._exchange(state, place)
                self._resident[place], self._coming = part, None
                if old is not None:
                    self._pending.append(self._worker.submit(self._write, old, [self._buffer]))
        later = (part for i in range(number, len(self._needs)) for part in self._needs[i])
        if self._coming is None:
            self._ask(next((part for part in later if part not in self._resident), None))
        return state

    def summary(self, state: State) -> tuple:
        pairs = zip(jax.tree.leaves(state), self._is_paged, strict=True)
        listed = jnp.array([self._versions, self._checksums])
        return [leaf for leaf, is_paged in pairs if not is_paged], listed

    def store(self, state: State) -> None:
        self._wait()
        self._discard(lambda part, version: version < self._stored[part])
        for place, part in enumerate(self._resident):
            assert part is not None
            tables = self._tables(state)
            self._write(
                part, (_cut(tables, first, self.block_rows) for first in self._firsts(place))
            )
        for changed in np.flatnonzero(self._versions > self._stored).tolist():
            writing.make_lasting(self._file(changed))
            self._checksums[changed] = integrity.checksum(self._file(changed))
        self._stored = self._versions.copy()

    def restore(self, state: State, summary: tuple) -> State:
        self._versions, self._checksums = np.array(summary[1])
        self._stored = self._versions.copy()
        for part in np.flatnonzero(self._versions).tolist():
            if integrity.checksum(self._file(part)) != self._checksums[part]:
                raise ValueError(f"{self._file(part)} does not match its checksum.")
        self._discard(lambda part, version: version > self._stored[part])
        return self._replaced(state, summary[0], paged=False)

    def close(self) -> None:
        """Frees the buffer. `block` still reads what was stored."""
        self._worker.shutdown()
        self._buffer = self._buffer[:0].copy()

    def block(self, part: int, number: int) -> np.ndarray:
        """Those rows of a part that is on disk, with its tables side by side."""
        if not self._versions[part]:
            return np.hstack(self._tables(self._fresh(part, number)), dtype=np.float32)
        file, numbers = self._file(part), self.block_rows * self._width
        if not file.exists() or file.stat().st_size != 4 * self._size * self._width:
            raise InputError(f"{file} is missing or cut short. Choose another workdir.")
        return np.fromfile(file, np.float32, numbers, offset=4 * number * numbers).reshape(
            self.block_rows, -1
        )

    def _ask(self, part: int | None) -> None:
        if part is not None and part != self._coming:
            self._coming = part
            self._pending.append(self._worker.submit(self._read, part))

    def _wait(self) -> None:
        while self._pending:
            self._pending.pop(0).result()

    def _read(self, part: int) -> None:
        for number, rows in enumerate(self._blocks()):
            rows[:] = self.block(part, number)

    def _write(self, part: int, blocks: Iterable) -> None:
        superseded = self._file(part) if self._versions[part] > self._stored[part] else None
        self._versions[part] += 1
        self._folder.mkdir(exist_ok=True)
        with self._file(part).open("wb") as stream:
            for rows in blocks:
                stream.write(np.asarray(rows).data)
        if superseded:
            superseded.unlink()

    def _exchange(self, state: State, place: int) -> State:
        """Swaps the buffer with a place, in blocks, so that no fourth part is ever in memory."""
        tables = self._tables(state)
        for first, rows in zip(self._firsts(place), self._blocks(), strict=True):
            leaving = jax.block_until_ready(_cut(tables, first, self.block_rows))
            tables = jax.block_until_ready(_paste(tables, first, rows))
            rows[:] = leaving
        return self._replaced(state, tables, paged=True)

    def _discard(self, is_spare: Callable[[int, int], bool]) -> None:
        for file in self._folder.glob("part-*"):
            if is_spare(*map(int, file.name.split("-")[1:])):
                file.unlink()

    def _file(self, part: int) -> Path:
        return self._folder / f"part-{part}-{self._versions[part]}"

    def _firsts(self, place: int) -> range:
        return range(place * self._size, (place + 1) * self._size, self.block_rows)

    def _blocks(self) -> Iterator[np.ndarray]:
        return iter(self._buffer.reshape(-1, self.block_rows, self._width))

    def _tables(self, state: State) -> list:
        pairs = zip(jax.tree.leaves(state), self._is_paged, strict=True)
        return [leaf for leaf, is_paged in pairs if is_paged]

    def _replaced(self, state: State, leaves: list, paged: bool) -> State:
        old, structure, new = jax.tree.leaves(state), jax.tree.structure(state), iter(leaves)
        pairs = zip(old, self._is_paged, strict=True)
        return jax.tree.unflatten(
            structure, [next(new) if is_paged == paged else leaf for leaf, is_paged in pairs]
        )


@functools.partial(jax.jit, static_argnums=2)
def _cut(tables: list, first: int, rows: int) -> jax.Array:
    return jnp.hstack([jax.lax.dynamic_slice_in_dim(x, first, rows) for x in tables], jnp.float32)


@functools.partial(jax.jit, donate_argnums=0)
def _paste(tables: list, first: int, rows: jax.Array) -> list:
    columns = jnp.split(rows, np.cumsum([table.shape[1] for table in tables[:-1]], dtype=int), 1)
    pairs = zip(tables, columns, strict=True)
    return [
        jax.lax.dynamic_update_slice_in_dim(x, new.astype(x.dtype), first, 0) for x, new in pairs
    ]
