"""Lets the trials of a sweep read their data once."""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

MOST = 16
"""Readings that are kept. They differ where trials read the data in different ways."""

Data = TypeVar("Data")

_kept: contextvars.ContextVar[dict | None] = contextvars.ContextVar("kept", default=None)
_lock = threading.RLock()


@contextlib.contextmanager
def readings() -> Iterator[None]:
    """Within this, `once` remembers."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def once(read: Callable[[], Data], *causes: object) -> Data:
    """`read()`, which depends only on `causes`: plain values, or data known by its identity."""
    if (kept := _kept.get()) is None:
        return read()
    key = tuple(x if isinstance(x, str | int | float) else (id(x),) for x in causes)
    with _lock:
        if key not in kept:
            kept[key] = read(), causes  # Keeping the causes keeps their identities apart.
        found = kept[key][0]
        if len(kept) > MOST:
            del kept[next(iter(kept))]
    return found
