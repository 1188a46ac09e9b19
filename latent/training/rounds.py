"""Runs a job's rounds on the hardware at hand.

A round is many steps in one dispatch. The host prepares its batches from its number alone, so
the state and the number of rounds done are all that a resumed run needs.
"""

import functools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .. import rows

AXIS = "devices"


class Job(NamedTuple):
    """What a method gives the loop."""

    step: Callable[[Any, Any, jax.Array, str | None], tuple[Any, dict[str, jax.Array]]]
    """`(state, batch, share of the run done, axis_name) -> (state, metrics)`."""
    feed: Callable[[int], tuple[Any, int]]
    """Batches by their number, with leading axes (steps, batch), and how many `unit`s they hold."""
    rounds: int
    max_steps: int
    """The most steps that `feed` can give."""
    unit: str = "examples"
    workers: int = 1
    """Threads that each take a feed a round, on their own copy of a state that is all tables."""
    cpu_options: dict[str, Any] | None = None
    """XLA options for this job on a CPU."""
    max_loss: float = math.inf
    """A round's loss above this means that training has diverged, finite or not."""


class Round(NamedTuple):
    state: Any
    """Valid until the next round begins."""
    metrics: dict[str, float]
    steps: int
    units: int


def shuffled(n: int, seed: int) -> Callable[[int, int], np.ndarray]:
    """`(first, last) ->` that span of an endless order, each run of n being a new permutation."""

    @functools.lru_cache(4)
    def epoch(number: int) -> np.ndarray:
        return np.random.default_rng([seed, number]).permutation(n)

    def span(first: int, last: int) -> np.ndarray:
        numbers = range(first // n, max(first, last - 1) // n + 1)
        return np.concatenate([epoch(e)[max(0, first - e * n) : last - e * n] for e in numbers])

    return span


def place(state: Any) -> Any:
    """`state` on every local device."""
    return jax.device_put(state, NamedSharding(_mesh(), PartitionSpec()))


def run(job: Job, state: Any, first: int) -> Iterator[Round]:
    """The rounds from number `first` on. Batches are split over all local devices."""
    jit = functools.partial(
        jax.jit,
        donate_argnums=0,
        compiler_options=job.cpu_options if jax.default_backend() == "cpu" else None,
    )
    return (_alone if job.workers == 1 else _in_copies)(job, jit, state, first)


def _alone(job: Job, jit: Callable, state: Any, first: int) -> Iterator[Round]:
    """The host prepares each round while the devices work through the one before."""
    advance, coming = jit(_advance(job)), None
    for number in range(first, job.rounds):
        batches, steps, units = coming or _prepare(job, number)
        state, means = advance(state, batches, steps, number)
        coming = _prepare(job, number + 1) if number + 1 < job.rounds else None
        yield Round(state, jax.tree.map(float, means), steps, units)


def _in_copies(job: Job, jit: Callable, state: Any, first: int) -> Iterator[Round]:
    """For steps too small to share between cores. A fixed merge keeps the result reproducible."""
    from_state = _advance(job)
    advance = jit(lambda spare, *arguments: from_state(*arguments), keep_unused=True)
    merge = jax.jit(functools.partial(jax.tree.map, rows.merge), donate_argnums=0)
    copies = [jax.tree.map(jnp.copy, state) for _ in range(job.workers)]

    def work(worker: int, number: int) -> Round:
        batches, steps, units = _prepare(job, number * job.workers + worker)
        copy, means = advance(copies[worker], state, batches, steps, number)
        return Round(copy, jax.tree.map(float, means), steps, units)

    with ThreadPoolExecutor(job.workers) as pool:
        for number in range(first, job.rounds):
            ends = pool.map(work, range(job.workers), [number] * job.workers)
            copies[:], metrics, steps, units = zip(*ends, strict=True)
            state = merge(state, *copies)
            means = jax.tree.map(lambda *values: sum(values) / job.workers, *metrics)
            yield Round(state, means, sum(steps), sum(units))


def _advance(job: Job) -> Callable:
    """A feed as one computation. Its length is an argument, so it compiles once."""
    mesh = _mesh()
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
    return jax.shard_map(
        advance, mesh=mesh, in_specs=(whole, split, whole, whole), out_specs=whole, check_vma=False
    )


def _prepare(job: Job, number: int) -> tuple[Any, int, int]:
    """A feed's batches at the one length that was compiled, its steps and its units."""
    batches, units = job.feed(number)
    steps = len(jax.tree.leaves(batches)[0])
    spare = [(0, job.max_steps - steps)]
    return jax.tree.map(lambda x: np.pad(x, spare + [(0, 0)] * (x.ndim - 1)), batches), steps, units


def _mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), (AXIS,))
