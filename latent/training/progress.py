"""Shows a run's progress: a bar on a terminal, and a plain line now and then elsewhere."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

LINE_SECONDS = 5.0


def waiting(text: str, enabled: bool) -> contextlib.AbstractContextManager:
    """A spinner on a terminal, for work that has no steps to count."""
    console = Console(stderr=True)
    return console.status(text) if enabled and console.is_terminal else contextlib.nullcontext()


@contextlib.contextmanager
def display(start: float, enabled: bool) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(done, text)`, where `done` grows from `start` to 1. It adds the time left."""
    console = Console(stderr=True)
    live = enabled and (console.is_jupyter or sys.stderr.isatty())
    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, disable=not live)
    task = bar.add_task("compiling", total=1)
    began, printed = time.monotonic(), -LINE_SECONDS

    def show(done: float, text: str) -> None:
        nonlocal printed
        elapsed = time.monotonic() - began
        left = datetime.timedelta(seconds=round(elapsed * (1 - done) / (done - start)))
        text = f"{done:4.0%}  {text}  {left} left"
        bar.update(task, completed=done, description=text)
        if enabled and not live and (elapsed - printed >= LINE_SECONDS or done == 1):
            print(text, file=sys.stderr, flush=True)
            printed = elapsed

    with bar if live else contextlib.nullcontext():
        yield show
