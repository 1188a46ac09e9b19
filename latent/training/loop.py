"""The one training loop.

A run is a fixed number of rounds. The host prepares a round's batches from the round's number
alone while the devices work through the round before, all its steps in one dispatch. So the
state and the number of rounds done are all that a resumed run needs.
"""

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
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ..errors import Diverged
from . import progress

AXIS = "devices"

Metrics = dict[str, float]

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """What a method gives the loop."""

    step: Callable[[Any, Any, jax.Array, str | None], tuple[Any, dict[str, jax.Array]]]
    """`(state, batch, share of the run done, axis_name) -> (state, metrics)`."""
    feed: Callable[[int], tuple[Any, int]]
    """A round's batches, with leading axes (steps, batch), and how many `unit`s they cover."""
    rounds: int
    max_steps: int
    """The most steps that a round can have."""
    unit: str = "examples"
    cpu_options: dict[str, Any] | None = None
    """XLA options for this job on a CPU."""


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

    Batches are split over all local devices. With `workdir`, the run keeps checkpoints there
    and starts from the newest.
    """
    mesh = Mesh(np.array(jax.local_devices()), (AXIS,))
    advance = _compile(job, mesh)
    state = jax.device_put(state, NamedSharding(mesh, PartitionSpec()))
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

        coming, clock = _prepare(job, len(history)), time.monotonic()
        for done in range(len(history) + 1, job.rounds + 1):
            batches, steps, units = coming
            state, means = advance(state, batches, steps, done - 1)
            coming = _prepare(job, done)
            metrics = {name: float(mean) for name, mean in means.items()}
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


def _compile(job: Job, mesh: Mesh) -> Callable:
    """A whole round as one computation. Its length is an argument, so it compiles once."""
    step = jax.jit(job.step, static_argnums=3)  # So that it is traced once.
    axis_name = AXIS if mesh.size > 1 else None

    def advance(state: Any, batches: Any, steps: jax.Array, done: jax.Array) -> tuple[Any, Any]:
        def take_step(i: Any, state: Any) -> tuple[Any, Any]:
            batch = jax.tree.map(lambda x: x[i], batches)
            return step(state, batch, (done + jnp.float32(i) / steps) / job.rounds, axis_name)

        def body(i: jax.Array, carry: tuple[Any, Any]) -> tuple[Any, Any]:
            state, metrics = take_step(i, carry[0])
            return state, jax.tree.map(lambda mean, x: mean + x / steps, carry[1], metrics)

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(take_step, 0, state)[1])
        return jax.lax.fori_loop(0, steps, body, (state, zeros))

    whole, split = PartitionSpec(), PartitionSpec(None, AXIS)
    sharded = jax.shard_map(
        advance, mesh=mesh, in_specs=(whole, split, whole, whole), out_specs=whole, check_vma=False
    )
    options = job.cpu_options if jax.default_backend() == "cpu" else None
    return jax.jit(sharded, donate_argnums=0, compiler_options=options)


def _prepare(job: Job, number: int) -> tuple[Any, int, int]:
    """A round's batches at the one length that was compiled, its steps and its units."""
    if number == job.rounds:
        return None, 0, 0
    batches, units = job.feed(number)
    steps = len(jax.tree.leaves(batches)[0])
    spare = [(0, job.max_steps - steps)]
    return jax.tree.map(lambda x: np.pad(x, spare + [(0, 0)] * (x.ndim - 1)), batches), steps, units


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
