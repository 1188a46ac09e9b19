"""Turns a graph and settings into a job for the training loop."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from ... import draws
from ...biggraph import model as biggraph
from ...biggraph import negatives
from ...errors import InputError
from ...io.triples import Edges
from ...training import devices
from ...training.job import Draw, Job, Source, shuffled
from .. import custom, tables
from .model import scoring
from .settings import BigGraph

ENTITIES = biggraph.State(biggraph.Params(True, False), (True, False))  # type: ignore[arg-type]
"""Marks the part of a state that has a row an entity."""

EDGE_BYTES = 110
"""What reading, sorting and shuffling take for each edge."""

# A round has at most so many steps and scores, so that progress and Ctrl-C stay prompt.
_CPU_ROUND, _ACCELERATOR_ROUND = (100, 10**8), (1000, 10**10)
_ROUND_IDS = 1 << 24
"""And at most so many edges and negatives, which are held at once."""


def model(settings: BigGraph, frozen: int = 0) -> biggraph.Model:
    if not (settings.negatives or settings.all_negatives or settings.batch_negatives):
        raise InputError("There are no negatives. Set negatives, all_negatives or batch_negatives.")
    return dataclasses.replace(
        scoring(settings, settings.scorer),
        loss=custom.function(settings.loss),
        margin=settings.margin,
        n3=settings.n3,
        relation_prediction=settings.relation_prediction,
        batch_negatives=settings.batch_negatives,
        loop_negatives=settings.loop_negatives,
        optimizer=tables.optimizer(settings.optimizer),
        frozen=frozen,
        bfloat16=settings.bfloat16,
    )


class Batcher:
    """Deals edges into batches, the same on any number of devices, for a table of `entities`."""

    def __init__(self, settings: BigGraph, edges: int, entities: int) -> None:
        if entities > negatives.MAX_ROWS:
            raise InputError(
                f"{entities:,} entities cannot be trained at once; {negatives.MAX_ROWS:,} can. "
                "Set more partitions."
            )
        self.settings, self.chunks = settings, math.ceil(settings.batch_size / settings.chunk_size)
        self.size = math.ceil(min(settings.batch_size, edges) / self.chunks)
        self.count = None if settings.all_negatives else settings.negatives
        self.batch = self.chunks * self.size
        self.candidates = entities if self.count is None else self.count

    def longest(self, accelerated: bool) -> int:
        """The most steps in a round."""
        steps, scores = _ACCELERATOR_ROUND if accelerated else _CPU_ROUND
        held = _ROUND_IDS // (self.batch + self.chunks * self.candidates)
        return max(1, min(steps, held, scores // (self.batch * max(1, self.candidates))))

    def places(self, edges: int, steps: int) -> np.ndarray:
        """So many edges, spread evenly over (steps, chunks, size). Padding has the place -1."""
        ends = np.arange(steps * self.chunks + 1) * edges // (steps * self.chunks)
        places = ends[:-1, None] + np.arange(self.size)
        return np.where(places < ends[1:, None], places, -1).reshape(steps, self.chunks, self.size)

    def make(
        self, key: draws.Key, dealt: tuple[Any, Any], pool: negatives.Pool
    ) -> negatives.Chunks:
        batches = negatives.corrupt(key, *dealt, pool, self.count)
        # Devices share a chunk's edges, unless its edges are each other's negatives, or SGD would
        # count its negatives as repeats. Then some devices get empty chunks.
        stays_whole = self.settings.batch_negatives or self.settings.optimizer == "sgd"
        ways = math.lcm(self.chunks, devices.count()) // self.chunks
        if stays_whole or ways == 1 or self.chunks >= 4 * devices.count():
            return batches
        return negatives.split(batches, ways)

    def job(self, model: biggraph.Model, feed: Callable, rounds: int, steps: int) -> Job:
        settings = self.settings

        def step(
            state: biggraph.State, batch: negatives.Chunks, done: jax.Array, axis_name: str | None
        ) -> tuple:
            rate = settings.learning_rate * (1 - done if settings.decay else 1)
            state, loss = biggraph.step(state, batch, rate, model, axis_name)
            return state, {"loss": loss}

        sharded = model.sharded and ENTITIES
        return Job(step, feed, rounds, steps, "edges", padding=negatives.PADDING, sharded=sharded)


def popularity(degrees: np.ndarray, settings: BigGraph) -> np.ndarray | None:
    return (1.0 + degrees) ** settings.popularity if settings.popularity else None


def job(
    edges: Edges, weights: np.ndarray, types: np.ndarray, model: biggraph.Model, settings: BigGraph
) -> tuple[Job, int]:
    """The job for those edges, and how many of its rounds make an epoch."""
    n, batcher = len(edges), Batcher(settings, len(edges), len(types))
    degrees = np.bincount(edges[:, ::2].ravel(), minlength=len(types))
    pool, order = (
        negatives.Pool.of(types, popularity(degrees, settings)),
        shuffled(n, settings.seed),
    )
    feeds = math.ceil(math.ceil(n / batcher.batch) / batcher.longest(devices.are_accelerators()))
    steps = math.ceil(n / batcher.batch / feeds)

    def feed(number: int) -> tuple[np.ndarray, int]:
        ids = order(number * n // feeds, (number + 1) * n // feeds)
        return np.append(ids, n)[batcher.places(len(ids), steps)], len(ids)

    source = Source(n + 1, functools.partial(negatives.read, edges, weights))
    made = batcher.job(model, feed, settings.epochs * feeds, steps)
    return made._replace(source=source, draw=Draw(batcher.make, pool, settings.seed)), feeds
