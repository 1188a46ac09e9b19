"""Turns a graph and settings into a job for the training loop."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..biggraph import model as biggraph
from ..biggraph import negatives
from ..errors import InputError
from ..io.triples import Edges
from ..settings import GRAPH_MODELS, BigGraph
from ..training import devices
from ..training.job import Job, shuffled
from . import own, tables
from .graph_model import scoring

ENTITIES = biggraph.State(biggraph.Params(True, False), (True, False))  # type: ignore[arg-type]
"""Marks the part of a state that has a row an entity."""

EDGE_BYTES = 110
"""What reading, sorting and shuffling take for each edge."""

# A round is at most this long, so that progress and Ctrl-C stay prompt.
_ROUND_STEPS, _ROUND_SCORES = 100, 10**8


def resolve(requested: BigGraph, entities: int, edges: int, dim: int | None = None) -> BigGraph:
    """Fills in what the user left open. A sparser graph gets a stronger penalty."""
    fields = "operator", "comparator", "loss", "reciprocal"
    settings: Any = requested.filled(dict(zip(fields, GRAPH_MODELS[requested.model], strict=True)))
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
    settings = settings.filled({"dim": dim}).filled(automatic)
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
        self.settings, self.chunks = settings, math.ceil(settings.batch_size / settings.chunk_size)
        self.size = math.ceil(min(settings.batch_size, edges) / self.chunks)
        self.count = None if settings.all_negatives else settings.negatives
        self.batch = self.chunks * self.size
        scores = self.batch * max(1, entities if self.count is None else self.count)
        self.longest = int(np.clip(_ROUND_SCORES // scores, 1, _ROUND_STEPS))

    def rounds(self, edges: int) -> list[slice]:
        """Even runs of whole batches that cover so many edges."""
        steps = math.ceil(edges / self.batch)
        feeds = math.ceil(steps / self.longest)
        ends = (min(edges, i * steps // feeds * self.batch) for i in range(feeds + bool(feeds)))
        return [slice(*span) for span in itertools.pairwise(ends)]

    def feed(self, number: int, edges: Edges, weights: np.ndarray, pool: negatives.Pool) -> tuple:
        rng = np.random.default_rng([self.settings.seed, number, 1])
        sizes: Any = {"chunks": self.chunks, "size": self.size, "negatives": self.count}
        batches = negatives.batches(rng, edges, pool, weights=weights, **sizes)
        # Devices share a chunk's edges, unless its edges are each other's negatives, or SGD would
        # count its negatives as repeats. Then some devices get empty chunks.
        stays_whole = self.settings.batch_negatives or self.settings.optimizer == "sgd"
        ways = math.lcm(self.chunks, devices.count()) // self.chunks
        if stays_whole or ways == 1 or self.chunks >= 4 * devices.count():
            return batches, len(edges)
        return negatives.split(batches, ways), len(edges)

    def job(self, model: biggraph.Model, feed: Callable, rounds: int, most: int) -> Job:
        """`most` is the most edges in a round."""
        settings = self.settings

        def step(
            state: biggraph.State, batch: negatives.Chunks, done: Any, axis_name: str | None
        ) -> Any:
            rate = settings.learning_rate * (1 - done if settings.decay else 1)
            state, loss = biggraph.step(state, batch, rate, model, axis_name)
            return state, {"loss": loss}

        sharded, steps = model.sharded and ENTITIES, math.ceil(most / self.batch)
        return Job(step, feed, rounds, steps, "edges", padding=negatives.PADDING, sharded=sharded)


def popularity(degrees: np.ndarray, settings: Any) -> np.ndarray | None:
    return (1.0 + degrees) ** settings.popularity if settings.popularity else None


def job(
    edges: Edges, weights: np.ndarray, types: np.ndarray, model: biggraph.Model, settings: Any
) -> tuple[Job, int]:
    """The job for resolved `settings`, and how many of its rounds make an epoch."""
    dealer = Dealer(settings, len(edges), len(types))
    degrees = np.bincount(edges[:, ::2].ravel(), minlength=len(types))
    pool, spans = negatives.Pool(types, popularity(degrees, settings)), dealer.rounds(len(edges))
    order = shuffled(len(edges), settings.seed)

    def feed(number: int) -> tuple[negatives.Chunks, int]:
        epoch, part = divmod(number, len(spans))
        first = epoch * len(edges)
        chosen = order(first + spans[part].start, first + spans[part].stop)
        return dealer.feed(number, edges[chosen], weights[chosen], pool)

    most = max(span.stop - span.start for span in spans)
    return dealer.job(model, feed, settings.epochs * len(spans), most), len(spans)
