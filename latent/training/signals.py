"""Defers Ctrl-C and SIGTERM until a run can stop with a checkpoint."""

import contextlib
import contextvars
import signal
import threading
from collections.abc import Iterator

_received: contextvars.ContextVar[list[int] | None] = contextvars.ContextVar(
    "received", default=None
)


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Collects their numbers. A second one acts at once.

    Within this, in any thread that has a copy of its context, another call gives the same list.
    """
    if (received := _received.get()) is not None:
        yield received
        return
    received = []
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    previous = {number: signal.getsignal(number) for number in numbers}

    def defer(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, previous[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, defer)
    token = _received.set(received)
    try:
        yield received
    finally:
        _received.reset(token)
        for number, handler in previous.items():
            signal.signal(number, handler)
