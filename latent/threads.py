"""Shares host work between the cores. NumPy, SciPy and Arrow release the interpreter for it."""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST = 16
"""Threads for one task. Beyond this, memory and the interpreter are the limit."""

_lock, _holders = threading.Lock(), 0
_held: Any = None


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def reuse_pages() -> None:
    """Glibc maps fresh pages for every large array until a larger one has been freed."""
    np.empty(31 << 20, np.uint8)


def ahead(
    work: Callable[[Item], Result], items: Iterable[Item], most: int = MOST
) -> Iterator[Result]:
    """`map`, with the coming items under way in other threads, so many at `most`."""
    count, coming = min(cores(), most), collections.deque[Future]()
    with ThreadPoolExecutor(count) as pool:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > count:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def shares(work: Callable[[Sequence[Item]], Result], parts: Sequence[Item]) -> list[Result]:
    """`work` on each thread's share of the `parts`, with as many threads as BLAS may have.

    A block of a product for each core is faster than all the cores on each block.
    """
    if len(parts) < 2:
        return [work(parts)]
    with serial_blas() as allowed, ThreadPoolExecutor(count := min(allowed, len(parts))) as pool:
        return list(pool.map(work, [parts[i::count] for i in range(count)]))


@contextlib.contextmanager
def serial_blas() -> Iterator[int]:
    """Keeps BLAS to one thread, and gives the number that it had.

    Its threads spin for a while after each product, and take the cores from any others.
    """
    global _holders, _held
    with _lock:
        if not _holders:
            allowed = max((pool["num_threads"] for pool in _blas().info()), default=cores())
            _held = _blas().limit(limits=1), min(allowed, MOST)
        _holders += 1
    try:
        yield _held[1]
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _held[0].restore_original_limits()


@contextlib.contextmanager
def parallel_blas() -> Iterator[None]:
    """Gives BLAS its threads back within `serial_blas`, for products that are not ours to share."""
    with serial_blas() as allowed, _blas().limit(limits=allowed):
        yield


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401, PLC0415  Loaded first, so that its BLAS is found.
    import threadpoolctl  # noqa: PLC0415

    return threadpoolctl.ThreadpoolController().select(user_api="blas")
