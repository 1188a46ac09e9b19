"""The one training loop: progress, metrics, checkpoints, signals and divergence."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..errors import Diverged
from . import progress, rounds
from .rounds import Job

Metrics = dict[str, float]

log = logging.getLogger(__name__)


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint. The argument is the signal's number."""


def train(
    job: Job,
    state: Any,
    *,
    workdir: Path | None = None,
    checkpoint_seconds: float = 30,
    verbose: bool = False,
) -> tuple[Any, list[Metrics]]:
    """The final state and each round's metrics. `state` is consumed.

    With `workdir`, the run keeps checkpoints there and starts from the newest.
    """
    state = rounds.place(state)
    history: list[Metrics] = []
    with contextlib.ExitStack() as stack:
        journal, signals = None, []
        if workdir is not None:
            from .journal import Journal  # noqa: PLC0415

            journal = stack.enter_context(contextlib.closing(Journal(workdir, checkpoint_seconds)))
            state, history = journal.resume(state)
            signals = stack.enter_context(_deferred_signals())
        if history:
            log.info("Resuming from step %d.", history[-1]["step"])
        show = stack.enter_context(progress.display(len(history) / job.rounds, verbose))

        clock, outcomes = time.monotonic(), rounds.run(job, state, len(history))
        for done, (state, metrics, steps, units) in enumerate(outcomes, len(history) + 1):
            step = steps + (history[-1]["step"] if history else 0)
            stopping = bool(signals)
            saving = journal and (stopping or done == job.rounds or journal.due())
            _require_finite(metrics, state if saving or done == job.rounds else (), step)

            rate = units / (time.monotonic() - clock)
            history.append({"step": step, **metrics, f"{job.unit}_per_second": round(rate)})
            figures = "  ".join(f"{name} {value:.4f}" for name, value in metrics.items())
            show(done / job.rounds, f"step {step:,}  {figures}  {rate:,.0f} {job.unit}/s")
            if journal:
                journal.record(history[-1])
                if saving:
                    journal.save(done, state)
            if stopping:
                raise Interrupted(signals[0])
            clock = time.monotonic()
        if signals:
            raise Interrupted(signals[0])
    return state, history


def _require_finite(metrics: Metrics, state: Any, step: float) -> None:
    faults = [name for name, value in metrics.items() if not math.isfinite(value)]
    if faults or not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
        raise Diverged(
            f"Training diverged by step {step:,}: the {faults[0] if faults else 'state'} is not "
            "finite. Any earlier checkpoint is kept. Try a lower learning_rate."
        )


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collects Ctrl-C and SIGTERM, so that a round can end first. A second one acts at once."""
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    previous = {number: signal.getsignal(number) for number in numbers}

    def defer(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, previous[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, defer)
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
