"""Turns a graph on disk into a job that trains two parts of its entities at a time."""

import dataclasses
import functools
import itertools
import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from .... import draws
from ....biggraph import model as biggraph
from ....biggraph import negatives, partitions
from ....errors import InputError
from ....training import devices, memory
from ....training.job import Job
from ..job import EDGE_BYTES, ENTITIES, Batcher, popularity
from ..settings import MAX_PARTITIONS, BigGraph
from . import paging
from .buckets import Buckets

_MOST_LAPS = 16

_SPARE_BYTES = 3e8
"""For compiling, and for ranking afterwards."""


class _Round(NamedTuple):
    lap: int
    pair: partitions.Pair
    span: slice


class Start(NamedTuple):
    """The tables that a job goes on from."""

    block: Callable[[int, int], np.ndarray]
    """As `paging.Parts.block`."""
    relations: np.ndarray


def admit(edges: float, settings: BigGraph) -> None:
    """Refuses a bucket that would not fit. Twice the parts make it about a quarter as large."""
    needed = EDGE_BYTES * edges
    remedy = _remedy(settings, (needed / max(1, memory.free())) ** 0.5)
    memory.require(needed, f"A bucket of {edges:,.0f} edges", f"{remedy}.")


def require_space(graph: Buckets, model: biggraph.Model, settings: BigGraph, folder: Path) -> None:
    """A device holds two parts, and the host a third. Disk holds three versions and the export.

    A refit has three more.
    """
    rows = _capacity(graph, settings)[0]
    part = memory.size(jax.eval_shape(lambda: _fresh(graph, model, settings, rows, 0, 0)))
    on_cpus = 0 if devices.are_accelerators() else 2 * part * devices.count()
    on_host = on_cpus + part + EDGE_BYTES * graph.loads.max() + _SPARE_BYTES
    excess = max(on_host / max(1, memory.free()), 2 * part / max(1, memory.free_on_device()))
    remedy = _remedy(settings, excess)
    if settings.optimizer == "adagrad":
        remedy += ", or optimizer=row_adagrad"
    what = f"Training {len(graph.types):,} entities in {settings.partitions} parts"
    memory.require(on_host, what, f"{remedy}.")
    memory.require(2 * part, what, f"{remedy}.", on_device=True)

    held = sum(file.stat().st_size for file in folder.glob("**/checkpoints/parts/*"))
    wanted, free = (
        (7 if settings.refit else 4) * settings.partitions * part,
        shutil.disk_usage(folder).free + held,
    )
    if wanted > free:
        raise InputError(
            f"{what} needs up to {wanted / 1e9:,.3g} GB of disk, and {free / 1e9:,.3g} GB is free "
            f"at {folder}. Choose another workdir, or lower dim."
        )


def _remedy(settings: BigGraph, excess: float) -> str:
    enough = math.ceil(1.2 * settings.partitions * excess)
    return (
        f"Set partitions={enough}" if enough <= MAX_PARTITIONS else "Lower dim, or find more memory"
    )


def job(
    graph: Buckets,
    model: biggraph.Model,
    settings: BigGraph,
    folder: Path,
    start: Start | None = None,
) -> tuple[Job, biggraph.State, paging.Parts]:
    """With its first state, and the pager that fills that state's two places."""
    size, block = _capacity(graph, settings)
    # A part drifts from the others while it waits, so where edges are many for each row that must
    # be loaded, an epoch makes several laps, each with a share of every bucket.
    mean = graph.sizes["train_edges"] // math.comb(len(graph.loads), 2)
    laps = int(np.clip(mean // (2 * size), 1, _MOST_LAPS))

    def load(lap: int, pair: partitions.Pair) -> int:
        return len(range(lap % laps, graph.loads[pair], laps))

    batcher = Batcher(settings, math.ceil(graph.loads.max() / laps), 2 * size)
    rng, parts = np.random.default_rng([settings.seed, 2]), len(graph.loads)
    visits = partitions.tour(rng, parts, settings.epochs * laps, lambda *visit: load(*visit) > 0)
    rounds = [_Round(*visit, span) for visit in visits for span in _spans(load(*visit), batcher)]
    population = np.append(np.bincount(graph.types), 1)

    @functools.lru_cache(1)
    def visited(lap: int, pair: partitions.Pair) -> tuple[np.ndarray, negatives.Pool]:
        rng = np.random.default_rng([settings.seed, lap // laps, *sorted(pair)])
        edges = graph.bucket(pair)
        edges = edges.take(rng.permutation(len(edges))[lap % laps :: laps])
        return _placed(graph, edges, pair, size), _pool(graph, pair, size, population, settings)

    def feed(number: int) -> tuple[negatives.Chunks, int]:
        lap, pair, span = rounds[number]
        edges, pool = visited(lap, pair)
        count, key = span.stop - span.start, draws.key(settings.seed, number)
        places = batcher.places(count, math.ceil(count / batcher.batch)) % (count + 1)
        dealt = negatives.read(edges["ids"][span], edges["weight"][span], places)
        return batcher.make(key, dealt, pool), count

    drawn = jax.jit(functools.partial(_fresh, graph, model, settings, block))

    def fresh(part: int, number: int) -> biggraph.State:
        state = drawn(part, number)
        if not start:
            return state
        entities = start.block(part, number)[:, : settings.dim]
        return state._replace(params=state.params._replace(entities=entities))

    needs, most = [r.pair for r in rounds], max(r.span.stop - r.span.start for r in rounds)
    pager = paging.Parts(folder / "checkpoints/parts", parts, size, block, ENTITIES, needs, fresh)

    first = jax.jit(lambda: _blank(_fresh(graph, model, settings, 2 * size, parts, 0)))()
    if start:
        first = first._replace(params=first.params._replace(relations=jnp.array(start.relations)))
    model = dataclasses.replace(model, places=partitions.Places(size, parts))
    made = batcher.job(model, feed, len(rounds), math.ceil(most / batcher.batch))
    return made._replace(pager=pager, ragged=True), first, pager


def _spans(edges: int, batcher: Batcher) -> list[slice]:
    """Even runs of whole batches that cover a bucket.

    Checkpoints count them, so they are the same on every back end.
    """
    steps = math.ceil(edges / batcher.batch)
    feeds = math.ceil(steps / batcher.longest(accelerated=False))
    ends = (min(edges, i * steps // feeds * batcher.batch) for i in range(feeds + bool(feeds)))
    return [slice(*span) for span in itertools.pairwise(ends)]


def _blank(state: biggraph.State) -> biggraph.State:
    """Under `jit`, no entities are then drawn."""
    entities, relations = state.params
    return state._replace(params=biggraph.Params(jnp.zeros_like(entities), relations))


def _capacity(graph: Buckets, settings: BigGraph) -> tuple[int, int]:
    return paging.capacity(int(np.diff(graph.starts).max()), settings.dim)


def _fresh(
    graph: Buckets,
    model: biggraph.Model,
    settings: BigGraph,
    rows: int,
    part: ArrayLike,
    block: ArrayLike,
) -> biggraph.State:
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(settings.seed), part), block)
    return biggraph.init(key, rows, len(graph.names.relations), settings.dim, model)


def _placed(graph: Buckets, edges: np.ndarray, pair: partitions.Pair, size: int) -> np.ndarray:
    """`edges`, with their ends as rows of the two places."""
    ends, (first, second) = edges["ids"][:, ::2], graph.starts[list(pair)].tolist()
    ends -= np.where(
        (ends >= first) & (ends < graph.starts[pair[0] + 1]),
        np.int32(first),
        np.int32(second - size),
    )
    return edges


def _pool(
    graph: Buckets, pair: partitions.Pair, size: int, population: np.ndarray, settings: BigGraph
) -> negatives.Pool:
    """A place's spare rows have a type of their own, which no edge asks for."""

    def placed(values: np.ndarray, fill: int) -> np.ndarray:
        parts = (values[graph.starts[part] : graph.starts[part + 1]] for part in pair)
        return np.concatenate([np.pad(x, (0, size - len(x)), constant_values=fill) for x in parts])

    odds = popularity(placed(graph.degrees, 0), settings)
    return negatives.Pool.of(placed(graph.types, len(population) - 1), odds, population)
