"""The one training loop: progress, metrics, checkpoints, signals and divergence."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import Diverged
from . import progress, rounds
from .rounds import Job

Metrics = dict[str, float]

log = logging.getLogger(__name__)


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint. The argument is the signal's number."""


class Validation(NamedTuple):
    """Scores `state.params` every so many rounds, and after the last. Higher is better."""

    score: Callable[[Any], float]
    every: int
    patience: int = 0
    """Stop after this many scores in a row that are not the best; 0 never stops."""
    first: float = -math.inf
    """The score of the params that training starts from, if they may be the ones kept."""

    def is_spent(self, scores: list[float]) -> bool:
        return bool(scores) and 0 < self.patience < len(scores) - np.argmax(scores).item()


def train(
    job: Job,
    state: Any,
    *,
    validation: Validation | None = None,
    workdir: Path | None = None,
    checkpoint_seconds: float = 30,
    verbose: bool = False,
) -> tuple[Any, list[Metrics]]:
    """The final state, or with `validation` the best params, and each round's metrics.

    `state` is consumed. With `workdir`, the run keeps checkpoints there and starts from the
    newest.
    """
    state = rounds.place(state)
    best = validation and jax.tree.map(jnp.copy, state.params)
    history: list[Metrics] = []
    with contextlib.ExitStack() as stack:
        journal, signals = None, []
        if workdir is not None:
            from .journal import Journal  # noqa: PLC0415

            journal = stack.enter_context(contextlib.closing(Journal(workdir, checkpoint_seconds)))
            (state, best), history = journal.resume((state, best))
            signals = stack.enter_context(_deferred_signals())
        if history:
            log.info("Resuming from step %d.", history[-1]["step"])
        show = stack.enter_context(progress.display(len(history) / job.rounds, verbose))
        scores = [line["valid_score"] for line in history if "valid_score" in line]
        outcomes = rounds.run(job, state, len(history))

        def is_over() -> bool:
            return len(history) == job.rounds or bool(validation and validation.is_spent(scores))

        while not (is_over() or signals):
            clock = time.monotonic()
            state, metrics, steps, units = next(outcomes)
            rate, done = units / (time.monotonic() - clock), len(history) + 1
            step = steps + (history[-1]["step"] if history else 0)
            if not -math.inf < metrics["loss"] < job.max_loss:
                raise _diverged(step, f"the loss is {metrics['loss']:.3g}")
            if validation and (done % validation.every == 0 or done == job.rounds):
                metrics["valid_score"] = validation.score(state.params)
                if metrics["valid_score"] > max([validation.first, *scores]):
                    best = jax.tree.map(jnp.copy, state.params)
                scores.append(metrics["valid_score"])
            history.append({"step": step, **metrics, f"{job.unit}_per_second": round(rate)})
            show(done / job.rounds, _describe(history[-1], scores, job.unit))

            saving = is_over() or bool(journal and journal.due())
            if saving and not _is_finite(state):
                raise _diverged(step, "the state is not finite")
            if journal:
                journal.record(history[-1])
                if saving:
                    journal.save(done, (state, best))
        if signals:
            assert journal
            if history and _is_finite(state):
                journal.save(len(history), (state, best))
            raise Interrupted(signals[0])
    return best if validation else state, history


def throughput(history: list[Metrics], unit: str) -> float:
    """Units a second in the median round, which leaves out compiling."""
    return float(np.median([line[f"{unit}_per_second"] for line in history]))


def _describe(line: Metrics, scores: list[float], unit: str) -> str:
    figures = line | ({"valid_score": scores[-1]} if scores else {})
    step, rate = figures.pop("step"), figures.pop(f"{unit}_per_second")
    named = "  ".join(f"{name} {value:.4f}" for name, value in figures.items())
    return f"step {step:,}  {named}  {rate:,} {unit}/s"


def _is_finite(state: Any) -> bool:
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))


def _diverged(step: float, cause: str) -> Diverged:
    return Diverged(
        f"Training diverged by step {step:,}: {cause}. Any earlier checkpoint is kept. "
        "Try a lower learning_rate."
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
