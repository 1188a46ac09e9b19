"""Walks a table a block of rows at a time, so that it may be a file larger than memory."""

import mmap
from collections.abc import Iterator

import numpy as np

BLOCK = 1 << 20
"""Numbers in a block, by default."""


def blocks(table: np.ndarray, rows: int | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """Each block, as a view, with its first row. A mapped file's pages are let go after use."""
    rows, file = rows or max(1, BLOCK // max(1, table[:1].size)), _file(table)
    for start in range(0, len(table), rows):
        yield start, np.asarray(table[start : start + rows])
        if file is not None and hasattr(mmap, "MADV_DONTNEED"):
            file.madvise(mmap.MADV_DONTNEED)


def whole(view: np.ndarray) -> np.ndarray:
    """The array that `view` is a part of."""
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view


def _file(table: np.ndarray) -> mmap.mmap | None:
    """The mapping under `table`, unless it is private: dropping its pages would lose writes."""
    table = whole(table)
    is_shared = isinstance(table, np.memmap) and table.mode != "c"
    return table.base if is_shared and isinstance(table.base, mmap.mmap) else None
