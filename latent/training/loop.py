"""The one training loop: progress, metrics, checkpoints, signals and divergence."""

import collections
import contextlib
import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import Diverged
from . import devices, memory, progress, rounds, workers
from .job import Job
from .signals import deferred

Metrics = dict[str, float]

Outcome = tuple[Any, list[Metrics]]
"""The final state, or with a validation the best params; and each round's metrics."""

SHORT_SECONDS = 30
"""A run that is over by then is as soon trained again, so its last state is not saved."""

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


class Task(NamedTuple):
    """`state` is consumed. With `workdir`, checkpoints go there, and the newest is resumed."""

    job: Job
    state: Any
    validation: Validation | None = None
    workdir: Path | None = None
    checkpoint_seconds: float = 30
    tensorboard: bool = False


def train(task: Task, verbose: bool = False) -> Outcome:
    [outcome] = together([task], verbose)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def together(tasks: Sequence[Task], verbose: bool = False) -> list[Outcome | Exception]:
    """Trains under one `vmap` the tasks that have the same program. One may fail alone."""
    with contextlib.ExitStack() as stack:
        runs, teams = [_Run(task) for task in tasks], dict[Any, list[_Run]]()
        for run in runs:
            with run.guard():
                run.resume(stack)
                teams.setdefault(run.kind, []).append(run)
        is_kept = any(task.workdir for task in tasks)
        signals = stack.enter_context(deferred()) if is_kept else []
        for team in teams.values():
            _advance(team, signals, verbose)
    return [run.error or run.outcome for run in runs]


def throughput(history: list[Metrics], unit: str) -> float:
    """Units a second in the median round, which leaves out compiling."""
    return float(np.median([line[f"{unit}_per_second"] for line in history]))


class _Run:
    """A task in progress."""

    def __init__(self, task: Task) -> None:
        self.task, self.job, self.validation = task, task.job, task.validation
        self.state = devices.place(task.state, task.job.sharded)
        self.best = self.validation and _copy(self.state.params)
        self.history: list[Metrics] = []
        self.done = 0
        self.scores: list[float] = []
        self.checkpointer: Any = None
        self.error: Exception | None = None

    @property
    def kind(self) -> Any:
        """Runs of one kind can take their rounds together."""
        shapes = tuple(x.shape for x in jax.tree.leaves(self.state))
        return rounds.program(self.job, self.state), shapes, self.done, self.job.steps

    @property
    def is_over(self) -> bool:
        is_spent = self.validation and self.validation.is_spent(self.scores)
        return bool(self.error or is_spent or self.done >= self.job.rounds)

    @property
    def outcome(self) -> Outcome:
        return self.best if self.validation else self.state, self.history

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = error

    def resume(self, stack: contextlib.ExitStack) -> None:
        if self.task.workdir is None:
            return
        from .checkpointer import Checkpointer  # noqa: PLC0415

        options = self.task.workdir, self.task.checkpoint_seconds, self.task.tensorboard
        self.checkpointer = stack.enter_context(contextlib.closing(Checkpointer(*options)))
        first = self._checkpoint()
        if (
            self.checkpointer.has_checkpoints and not self.job.pager
        ):  # Makes room for what it holds.
            for leaf in jax.tree.leaves((first, self.task.state)):
                leaf.delete()
        self.history = self.checkpointer.resume(first, self._adopt)
        self.scores = [line["valid_score"] for line in self.history if "valid_score" in line]
        if self.history:
            log.info("Resuming from step %d.", step := self.history[-1]["step"])
            self.done = len(self.history) if self.job.ragged else _rounds_in(step, self.job)

    def pauses_at(self, done: int) -> bool:
        """Whether the state after so many rounds is scored, or is the last."""
        return done == self.job.rounds or bool(
            self.validation and done % self.validation.every == 0
        )

    def take(self, outcome: rounds.Round, seconds: float) -> None:
        """Reads and records a round. Its state is used only where `pauses_at` says so."""
        self.state, means, steps, units = outcome
        metrics, self.done = jax.tree.map(float, means), self.done + 1
        step: float = self.done * steps
        if self.job.ragged:
            step = steps + (self.history[-1]["step"] if self.history else 0)
        if not -math.inf < metrics["loss"] < self.job.max_loss:
            raise _diverged(step, f"the loss is {metrics['loss']:.3g}")
        if (validation := self.validation) and self.pauses_at(self.done):
            own = validation.score(self.state.params), validation.first
            score, first = map(float, devices.broadcast(own))  # So that all decide alike.
            if score > max([first, *self.scores]):
                self.best = None  # Makes room.
                self.best = _copy(self.state.params)
            self.scores.append(metrics.setdefault("valid_score", score))
        rate = {f"{self.job.unit}_per_second": round(units / seconds)}
        self.history.append({"step": step, **metrics, **rate})

    def note(self, saving: bool, saving_last: bool) -> None:
        """Records the last round; and the state if `saving`, or if `saving_last` and it is over."""
        if (saving or self.is_over) and not _is_finite(self.state):
            raise _diverged(self.history[-1]["step"], "the state is not finite")
        if self.checkpointer:
            self.checkpointer.record(self.history[-1])
            saving_last |= self.checkpointer.has_checkpoints or self.job.pager is not None
            if saving or (saving_last and self.is_over):
                self.checkpointer.save(len(self.history), lambda: self._checkpoint(store=True))

    def _adopt(self, checkpoint: tuple[Any, Any]) -> None:
        kept, self.best = checkpoint
        self.state = self.job.pager.restore(self.state, kept) if self.job.pager else kept

    def _checkpoint(self, store: bool = False) -> tuple[Any, Any]:
        pager = self.job.pager
        if pager and store:
            pager.store(self.state)
        return pager.summary(self.state) if pager else self.state, self.best


def _advance(team: list[_Run], signals: list[int], verbose: bool) -> None:
    """A run that is over stays in the computation, whose shapes are fixed, and is not read."""
    job, done = team[0].job, team[0].done
    start = workers.run if job.workers else rounds.run
    outcomes = start([run.job for run in team], [run.state for run in team], done)
    # An accelerator's round is read once the next is under way, so that the device never waits.
    unread, lag = collections.deque[dict[_Run, rounds.Round]](), int(devices.are_accelerators())
    failure: Exception | None = None
    with progress.display(done / job.rounds, verbose and devices.is_leader()) as show:
        began = clock = time.monotonic()
        while active := [run for run in team if not run.is_over]:
            done += 1
            try:
                unread.append(dict(zip(team, next(outcomes), strict=True)))
                if not lag:  # So that a signal during this round is seen at its end.
                    jax.block_until_ready(unread[0][active[0]].metrics)
                is_due = any(run.checkpointer and run.checkpointer.due() for run in active)
                flags = [max(signals, default=0), is_due, time.monotonic() - began > SHORT_SECONDS]
                stop, is_due, is_long = devices.allgather(flags).max(0).tolist()
                pauses = stop or is_due or any(run.pauses_at(done) for run in active)
                ended = [unread.popleft() for _ in range(len(unread) - lag * (not pauses))]
                jax.block_until_ready([ends[active[0]].metrics for ends in ended])
            except Exception as error:
                failure = error
                break
            seconds = (time.monotonic() - clock) / max(1, len(ended))
            for ends, run in itertools.product(ended, active):
                if run.error:
                    continue
                with run.guard():
                    run.take(ends[run], seconds)
                    is_cut_short = bool(signals) and not devices.mesh().is_multi_process
                    run.note(bool(stop or is_due) and run.done == done, is_long or is_cut_short)
                    show(run.done / job.rounds, _describe(run.history[-1], run.scores, job.unit))
            clock = time.monotonic() if ended else clock
            if stop and not all(run.error for run in active):
                raise Interrupted(stop)
    if isinstance(failure, memory.TooLarge) and len(active) > 1:  # It comes before any step.
        failure.__traceback__ = None  # Its frames hold the data that was put on the devices.
        _advance(active[: len(active) // 2], signals, verbose)
        _advance(active[len(active) // 2 :], signals, verbose)
    elif failure:
        for run in active:
            run.error = failure
    elif signals and not devices.mesh().is_multi_process:
        raise Interrupted(signals[0])


def _rounds_in(step: float, job: Job) -> int:
    """Rounds differ between back ends, so a checkpoint from another resumes at the nearest."""
    is_last = step == job.rounds * job.round_steps
    return min(round(step / job.round_steps), job.rounds - (not is_last))


def _describe(line: Metrics, scores: list[float], unit: str) -> str:
    figures = line | ({"valid_score": scores[-1]} if scores else {})
    step, rate = figures.pop("step"), figures.pop(f"{unit}_per_second")
    named = "  ".join(f"{name} {value:.4f}" for name, value in figures.items())
    return f"step {step:,}  {named}  {rate:,} {unit}/s"


@jax.jit
def _copy(params: Any) -> Any:
    return jax.tree.map(jnp.copy, params)


@jax.jit
def _is_finite(state: Any) -> jax.Array:
    return jnp.isfinite(sum(leaf.sum(dtype=jnp.float32) for leaf in jax.tree.leaves(state)))


def _diverged(step: float, cause: str) -> Diverged:
    return Diverged(
        f"Training diverged by step {step:,}: {cause}. Any earlier checkpoint is kept. "
        "Try a lower learning_rate."
    )
