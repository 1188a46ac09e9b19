"""Runs the rounds of a job, or of several jobs under `vmap`, on the hardware at hand."""

import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .. import products, rows
from . import devices, memory
from .job import Job

_BY_BATCH = PartitionSpec(None, devices.AXIS)


class Round(NamedTuple):
    state: Any
    """Valid until the next round begins."""
    metrics: dict[str, float]
    steps: int
    units: int


class Program(NamedTuple):
    """All of a job that is compiled in. Jobs with equal programs share their compiled code."""

    step: Callable
    rounds: int
    bfloat16: bool
    options: tuple[tuple[str, Any], ...]
    mesh: Mesh
    structure: Any
    specs: tuple[PartitionSpec, ...]


def program(job: Job, state: Any) -> Program:
    options = () if devices.are_accelerators() else tuple(job.cpu_options.items())
    shardings, structure = jax.tree.flatten(devices.layout(state, job.sharded))
    specs = tuple(sharding.spec for sharding in shardings)
    return Program(job.step, job.rounds, job.bfloat16, options, devices.mesh(), structure, specs)


def run(jobs: Sequence[Job], states: list, first: int) -> Iterator[list[Round]]:
    """Each job's outcome of each round from number `first` on. The jobs have one program."""
    if jobs[0].workers > 1:
        return _in_copies(jobs[0], states[0], first)
    return _in_step(jobs, states, first)


@functools.lru_cache(4)
def compiled(program: Program) -> Any:
    """`(states, numbers, batches, steps, round) -> (states, means)`, with a list item a job."""
    return jax.jit(_advance(program), donate_argnums=0, compiler_options=dict(program.options))


def prepare(job: Job, number: int) -> tuple[Any, int, int]:
    """A feed's batches at the one size that is compiled, its steps and its units."""
    batches, units = job.feed(number)
    steps, size = jax.tree.leaves(batches)[0].shape[:2]
    mesh = devices.mesh()
    spare = -size % (job.multiple * mesh.size)
    share = devices.share(size + spare)

    def pad(fill: Any, x: np.ndarray) -> np.ndarray:
        widths = [(0, job.max_steps - steps), (0, spare)] + [(0, 0)] * (x.ndim - 2)
        return np.pad(x, widths, constant_values=fill)[:, share]

    own = job.load(jax.tree.map(pad, jax.tree.broadcast(job.padding, batches), batches))
    if mesh.is_multi_process:
        own = jax.make_array_from_process_local_data(NamedSharding(mesh, _BY_BATCH), own)
    return own, steps, units


def _in_step(jobs: Sequence[Job], states: list, first: int) -> Iterator[list[Round]]:
    """The host prepares each round while the devices work through the one before."""
    job, numbers = jobs[0], [dict(job.numbers) for job in jobs]
    advance, coming = compiled(program(job, states[0])), [prepare(job, first) for job in jobs]
    for number in range(first, job.rounds):
        batches, steps, units = zip(*coming, strict=True)
        states = [job.pager.turn(states[0], number)] if job.pager else states
        arguments = states, numbers, list(batches), steps[0], number
        if number == first:
            _require_room(advance, arguments)
        states, means = advance(*arguments)
        coming = [prepare(other, number + 1) for other in jobs if number + 1 < job.rounds]
        yield list(map(Round, states, jax.tree.map(float, means), steps, units))


def _in_copies(job: Job, state: Any, first: int) -> Iterator[list[Round]]:
    """For steps too small to share between cores. A fixed merge keeps the result reproducible."""
    plan, chosen = program(job, state), devices.mesh().local_devices
    from_state = _advance(plan)
    advance = jax.jit(
        lambda spare, *arguments: from_state(*arguments),
        donate_argnums=0,
        keep_unused=True,
        compiler_options=dict(plan.options),
    )
    merge = jax.jit(functools.partial(jax.tree.map, rows.merge), donate_argnums=0)
    copies = [jax.tree.map(jnp.copy, state) for _ in range(job.workers)]

    def work(worker: int, number: int) -> Round:
        with devices.using(chosen):
            batches, steps, units = prepare(job, number * job.workers + worker)
            arguments = copies[worker], [state], [dict(job.numbers)], [batches], steps, number
            if number == first:
                _require_room(advance, arguments, job.workers)
            [copy], [means] = advance(*arguments)
        return Round(copy, jax.tree.map(float, means), steps, units)

    with ThreadPoolExecutor(job.workers) as pool:
        for number in range(first, job.rounds):
            ends = pool.map(work, range(job.workers), [number] * job.workers)
            copies[:], metrics, steps, units = zip(*ends, strict=True)
            state = merge(state, *copies)
            means = jax.tree.map(lambda *values: sum(values) / job.workers, *metrics)
            yield [Round(state, means, sum(steps), sum(units))]


def _advance(plan: Program) -> Callable:
    """A round as one computation. Its length is an argument, so it compiles once."""
    step = jax.jit(plan.step, static_argnums=3)  # So that it is traced once.
    axis_name = devices.AXIS if plan.mesh.size > 1 else None

    def of_one(state: Any, numbers: dict, batches: Any, steps: Any, done: Any) -> tuple[Any, Any]:
        def take_step(i: Any, state: Any) -> tuple[Any, Any]:
            batch, share = jax.tree.map(lambda x: x[i], batches), done + jnp.float32(i) / steps
            with products.in_bfloat16(plan.bfloat16):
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
            in_specs=(specs, whole, _BY_BATCH, whole, whole),
            out_specs=(specs, whole),
            check_vma=False,
        )(states, *others)

    return advance


def _item(stacked: Any, i: int) -> Any:
    return jax.tree.map(lambda x: x[i], stacked)


def _require_room(advance: Any, arguments: tuple, copies: int = 1) -> None:
    """By the compiler's own plan. The call that follows reuses what is compiled here."""
    if plan := advance.lower(*arguments).compile().memory_analysis():
        remedy = "Lower batch_size, or the negatives or samples that an example has."
        memory.require(copies * plan.temp_size_in_bytes, "A step", remedy, on_device=True)
