"""Runs the rounds of a job, or of several jobs under `vmap`, on the hardware at hand."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, PartitionSpec

from . import devices, feeds, memory
from .job import Job


class Round(NamedTuple):
    state: Any
    """Valid until the next round begins."""
    metrics: dict[str, Any]
    """Means over the steps. Reading one waits for the round to end."""
    steps: int
    units: int


class Program(NamedTuple):
    """All of a job that is compiled in. Jobs with equal programs share their compiled code."""

    step: Callable
    rounds: int
    steps: int | None
    """None if it is an argument. A GPU then reports to the host after every step."""
    options: tuple[tuple[str, Any], ...]
    mesh: Mesh
    structure: Any
    specs: tuple[PartitionSpec, ...]


def program(job: Job, state: Any) -> Program:
    options = () if devices.are_accelerators() else tuple(job.cpu_options.items())
    shardings, structure = jax.tree.flatten(devices.layout(state, job.sharded))
    specs = tuple(sharding.spec for sharding in shardings)
    sizes = job.span or job.rounds, None if job.ragged else job.steps
    return Program(job.step, *sizes, options, devices.mesh(), structure, specs)


@functools.lru_cache(4)
def compiled(program: Program) -> Any:
    """`(states, numbers, batches, steps, round) -> (states, means)`, with a list item a job."""
    return jax.jit(traced(program), donate_argnums=0, compiler_options=dict(program.options))


def run(jobs: Sequence[Job], states: list, first: int) -> Iterator[list[Round]]:
    """Starts each round from number `first` on, for jobs that have one program.

    The batches of the next are made while the devices work.
    """
    job, numbers = jobs[0], [dict(job.numbers) for job in jobs]
    feeders = [feeds.feeder(other, len(jobs)) for other in jobs]
    advance, coming = compiled(program(job, states[0])), [feed(first) for feed in feeders]
    for number in range(first, job.rounds):
        batches, steps, units = zip(*coming, strict=True)
        states = [job.pager.turn(states[0], number)] if job.pager else states
        arguments = states, numbers, list(batches), steps[0], number
        if number == first:
            require_memory(advance, arguments)
        states, means = advance(*arguments)
        coming = [feed(number + 1) for feed in feeders if number + 1 < job.rounds]
        yield list(map(Round, states, means, steps, units))


def traced(plan: Program) -> Callable:
    """What `compiled` compiles: a round as one computation."""
    step = jax.jit(plan.step, static_argnums=3)  # So that it is traced once.
    axis_name = devices.AXIS if plan.mesh.size > 1 else None

    def of_one(state: Any, numbers: dict, batches: Any, steps: Any, done: Any) -> tuple[Any, Any]:
        steps = plan.steps or steps

        def take_step(i: Any, state: Any) -> tuple[Any, Any]:
            batch, share = jax.tree.map(lambda x: x[i], batches), done + jnp.float32(i) / steps
            return step(state, batch, share / plan.rounds, axis_name, **numbers)

        def body(i: jax.Array, carry: tuple[Any, Any]) -> tuple[Any, Any]:
            state, metrics = take_step(i, carry[0])
            return state, jax.tree.map(lambda mean, x: mean + x / steps, carry[1], metrics)

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(take_step, 0, state)[1])
        return jax.lax.fori_loop(0, steps, body, (state, zeros))

    def of_all(states: list, numbers: list, batches: list, steps: Any, done: Any) -> tuple:
        each = list(zip(states, numbers, batches, strict=True))
        if len(each) == 1:
            state, means = of_one(states[0], numbers[0], batches[0], steps, done)
            return [state], [means]
        stacked = jax.tree.map(lambda *x: jnp.stack(x), *each)
        ends = jax.vmap(functools.partial(of_one, steps=steps, done=done))(*stacked)
        return tuple([_item(end, i) for i in range(len(each))] for end in ends)

    def advance(states: list, *others: Any) -> Any:
        specs, whole = [plan.structure.unflatten(plan.specs)] * len(states), PartitionSpec()
        return jax.shard_map(
            of_all,
            mesh=plan.mesh,
            in_specs=(specs, whole, feeds.BY_BATCH, whole, whole),
            out_specs=(specs, whole),
            check_vma=False,
        )(states, *others)

    return advance


def _item(stacked: Any, i: int) -> Any:
    return jax.tree.map(lambda x: x[i], stacked)


def require_memory(advance: Any, arguments: tuple, copies: int = 1) -> None:
    """By the compiler's own plan. The call that follows reuses what is compiled here."""
    if plan := advance.lower(*arguments).compile().memory_analysis():
        remedy = "Lower batch_size, or the negatives or samples that an example has."
        memory.require(copies * plan.temp_size_in_bytes, "A step", remedy, on_device=True)
