"""Turns a graph and settings into a job for the training loop."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import draws
from ..biggraph import model as biggraph
from ..biggraph import negatives
from ..errors import InputError
from ..io.triples import Edges
from ..methods.biggraph.settings import GRAPH_MODELS, BigGraph
from ..training import devices
from ..training.job import Draw, Job, Source, shuffled
from . import own, tables
from .graph_model import scoring

ENTITIES = biggraph.State(biggraph.Params(True, False), (True, False))  # type: ignore[arg-type]
"""Marks the part of a state that has a row an entity."""

EDGE_BYTES = 110
"""What reading, sorting and shuffling take for each edge."""

# A round has at most so many steps and scores, so that progress and Ctrl-C stay prompt.
_CPU_ROUND, _ACCELERATOR_ROUND = (100, 10**8), (1000, 10**10)
_ROUND_IDS = 1 << 24
"""And at most so many edges and negatives, which are held at once."""


def resolve(requested: BigGraph, entities: int, edges: int, dim: int | None = None) -> BigGraph:
    """Fills in what the user left open. A sparser graph gets a stronger penalty."""
    fields = "operator", "comparator", "loss", "reciprocal"
    settings: Any = requested.filled(
        **dict(zip(fields, GRAPH_MODELS[requested.model], strict=True))
    )
    operator, comparator = (
        (None, None) if settings.scorer else (settings.operator, settings.comparator)
    )
    most = 4000 if devices.are_accelerators() else 1000
    batch, huge = settings.batch_size or int(np.clip(edges // 64, 32, most)), entities > 500_000
    automatic = {
        "dim": 100 if huge or settings.scorer else 400,
        "negatives": 100 if settings.scorer else 1000,
        "all_negatives": entities <= 1000 and settings.negatives is None,
        "n3": 0.0,
        "margin": 1.0,
        "batch_size": batch,
        "chunk_size": min(batch, 1000),
        "epochs": int(np.clip(3000 * batch // edges, 10, 100)),
        "learning_rate": 0.1,
        "candidates": 10_000 if huge else 0,
    }
    if operator in ("linear", "affine"):
        automatic["dim"] = 64
    if comparator == "cos":  # It ignores length, so steps must suit the small first vectors.
        automatic |= {"learning_rate": 0.003, "margin": 0.3}
    if comparator == "dot" and operator in ("diagonal", "complex_diagonal"):
        n3 = float(np.clip(0.4 * entities / edges, 0.005, 0.1))
        automatic |= {"learning_rate": 0.5, "n3": round(n3, 4)}
    if settings.optimizer not in ("adagrad", "row_adagrad"):
        automatic["learning_rate"] = min(automatic["learning_rate"], 0.01)
    settings = settings.filled(**{"dim": dim}).filled(**automatic)
    if operator == "complex_diagonal" and settings.dim % 2:
        raise InputError(f"dim is {settings.dim}; complex numbers need an even number of reals.")
    return settings


def model(settings: Any, frozen: int = 0) -> biggraph.Model:
    if not (settings.negatives or settings.all_negatives or settings.batch_negatives):
        raise InputError("There are no negatives. Set negatives, all_negatives or batch_negatives.")
    return dataclasses.replace(
        scoring(settings, settings.scorer),
        loss=own.function(settings.loss),
        margin=settings.margin,
        n3=settings.n3,
        relation_prediction=settings.relation_prediction,
        batch_negatives=settings.batch_negatives,
        loop_negatives=settings.loop_negatives,
        optimizer=tables.optimizer(settings.optimizer),
        frozen=frozen,
    )


class Dealer:
    """Deals edges into batches, the same on any number of devices, for a table of `entities`."""

    def __init__(self, settings: Any, edges: int, entities: int) -> None:
        if entities > negatives.MAX_ROWS:
            raise InputError(
                f"{entities:,} entities cannot be trained at once; {negatives.MAX_ROWS:,} can. "
                "Set more partitions."
            )
        self.settings, self.chunks = settings, math.ceil(settings.batch_size / settings.chunk_size)
        self.size = math.ceil(min(settings.batch_size, edges) / self.chunks)
        self.count = None if settings.all_negatives else settings.negatives
        self.batch, self.rivals = (
            self.chunks * self.size,
            entities if self.count is None else self.count,
        )

    def longest(self, accelerated: bool) -> int:
        """The most steps in a round."""
        steps, scores = _ACCELERATOR_ROUND if accelerated else _CPU_ROUND
        held = _ROUND_IDS // (self.batch + self.chunks * self.rivals)
        return max(1, min(steps, held, scores // (self.batch * max(1, self.rivals))))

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
            state: biggraph.State, batch: negatives.Chunks, done: Any, axis_name: str | None
        ) -> Any:
            rate = settings.learning_rate * (1 - done if settings.decay else 1)
            state, loss = biggraph.step(state, batch, rate, model, axis_name)
            return state, {"loss": loss}

        sharded = model.sharded and ENTITIES
        return Job(step, feed, rounds, steps, "edges", padding=negatives.PADDING, sharded=sharded)


def popularity(degrees: np.ndarray, settings: Any) -> np.ndarray | None:
    return (1.0 + degrees) ** settings.popularity if settings.popularity else None


def job(
    edges: Edges, weights: np.ndarray, types: np.ndarray, model: biggraph.Model, settings: Any
) -> tuple[Job, int]:
    """The job for resolved `settings`, and how many of its rounds make an epoch."""
    n, dealer = len(edges), Dealer(settings, len(edges), len(types))
    degrees = np.bincount(edges[:, ::2].ravel(), minlength=len(types))
    pool, order = (
        negatives.Pool.of(types, popularity(degrees, settings)),
        shuffled(n, settings.seed),
    )
    feeds = math.ceil(math.ceil(n / dealer.batch) / dealer.longest(devices.are_accelerators()))
    steps = math.ceil(n / dealer.batch / feeds)

    def feed(number: int) -> tuple[np.ndarray, int]:
        ids = order(number * n // feeds, (number + 1) * n // feeds)
        return np.append(ids, n)[dealer.places(len(ids), steps)], len(ids)

    source = Source(n + 1, functools.partial(negatives.read, edges, weights))
    made = dealer.job(model, feed, settings.epochs * feeds, steps)
    return made._replace(source=source, draw=Draw(dealer.make, pool, settings.seed)), feeds
