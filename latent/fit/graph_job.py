"""Turns a graph and settings into a job for the training loop."""

import functools
import math
from typing import Any

import jax
import numpy as np

from ..biggraph import model as biggraph
from ..biggraph import negatives
from ..errors import InputError
from ..io.triples import Edges, Graph
from ..settings import GRAPH_MODELS, BigGraph
from ..training.rounds import Job

# A round is at most this long, so that progress and Ctrl-C stay prompt.
_ROUND_STEPS, _ROUND_SCORES = 100, 10**8


def resolve(requested: BigGraph, graph: Graph, dim: int | None) -> BigGraph:
    """Fills in what the user left open. A sparser graph gets a stronger penalty."""
    fields = "operator", "comparator", "loss", "reciprocal"
    settings: Any = requested.filled(dict(zip(fields, GRAPH_MODELS[requested.model], strict=True)))
    operator, comparator = (
        (None, None) if settings.scorer else (settings.operator, settings.comparator)
    )
    entities, edges = len(graph.types), len(graph.train)
    batch, huge = settings.batch_size or int(np.clip(edges // 64, 32, 1000)), entities > 500_000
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
    if settings.optimizer != "adagrad":
        automatic["learning_rate"] = min(automatic["learning_rate"], 0.01)
    settings = settings.filled({"dim": dim}).filled(automatic)
    if operator == "complex_diagonal" and settings.dim % 2:
        raise InputError(f"dim is {settings.dim}; complex numbers need an even number of reals.")
    return settings


def job(
    edges: Edges, weights: np.ndarray, types: np.ndarray, model: biggraph.Model, settings: Any
) -> tuple[Job, int]:
    """The job for resolved `settings`, and how many of its rounds make an epoch."""
    devices = jax.local_device_count()
    chunks = devices * math.ceil(settings.batch_size / settings.chunk_size / devices)
    size = math.ceil(min(settings.batch_size, len(edges)) / chunks)
    count = None if settings.all_negatives else settings.negatives
    steps = math.ceil(len(edges) / (chunks * size))
    scores = chunks * size * max(1, len(types) if count is None else count)
    feeds = math.ceil(steps / np.clip(_ROUND_SCORES // scores, 1, _ROUND_STEPS))
    popularity = None
    if settings.popularity:
        degrees = np.bincount(edges[:, ::2].ravel(), minlength=len(types))
        popularity = (1.0 + degrees) ** settings.popularity

    @functools.lru_cache(1)
    def shuffled(epoch: int) -> np.ndarray:
        return np.random.default_rng([settings.seed, epoch]).permutation(len(edges))

    def feed(number: int) -> tuple[negatives.Chunks, int]:
        epoch, part = divmod(number, feeds)
        first, last = (i * steps // feeds * chunks * size for i in (part, part + 1))
        rng, chosen = np.random.default_rng([settings.seed, number, 1]), shuffled(epoch)[first:last]
        batches = negatives.batches(
            rng,
            edges[chosen],
            types,
            chunks=chunks,
            size=size,
            negatives=count,
            weights=weights[chosen],
            popularity=popularity,
        )
        return batches, len(chosen)

    def step(
        state: biggraph.State, batch: negatives.Chunks, done: Any, axis_name: str | None
    ) -> Any:
        rate = settings.learning_rate * (1 - done if settings.decay else 1)
        state, loss = biggraph.step(state, batch, rate, model, axis_name)
        return state, {"loss": loss}

    return Job(step, feed, settings.epochs * feeds, math.ceil(steps / feeds), "edges"), feeds
