"""DeepWalk and node2vec, from a graph to vectors: skip-gram, with walks for sentences."""

import functools
import math
import time
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..embedding import Embedding
from ..graphs import adjacency
from ..io import files, runs
from ..settings import Node2Vec
from ..text import word2vec as method
from ..training import loop
from ..training.job import Job, shuffled
from . import nodes, run, tables, word_job
from .nodes import NodeModel


def node2vec(
    data: Any,
    *,
    labels: Any = None,
    workdir: files.Location | None = None,
    verbose: bool = False,
    **settings: Any,
) -> NodeModel:
    """Embeds a graph from files, a data set, an adjacency matrix or rows of edges.

    `labels` is a file, or a dict from nodes to their labels. `settings` are the fields of
    `latent.settings.Node2Vec`. With `workdir` the call keeps a run there, and the same call resumes
    it. `verbose` shows progress.
    """
    began, requested = time.monotonic(), Node2Vec.of(settings | nodes.named(labels))
    with run.claim(workdir, "node2vec", requested) as folder:
        known, start = _start(requested)
        graph, asked = nodes.read(data, labels, requested, known)
        inputs = *graph.inputs, *(table for table in start if table is not None)
        chosen = _resolve(asked, len(graph.network.names), tables.dim_of(requested, start))
        resolved, record = run.settle(folder, "node2vec", requested, chosen, data, inputs)
        if folder and runs.is_finished(folder):
            return NodeModel.load(folder)
        rates = []

        def learn(a: csr_array, again: bool) -> nodes.Tables:
            job_of, n = functools.partial(_job, a, settings=resolved), a.shape[0]
            params, history = word_job.learn(
                job_of, n, start, resolved, record, folder, verbose, "refit" * again
            )
            rates.append(loop.throughput(history, "tokens"))
            is_learned = adjacency.is_linked(a) | (np.arange(n) < len(known))
            u, v = (table * is_learned[:, None] for table in params)
            return {"input": u, "output": v}

        result = nodes.model(graph, resolved, record, learn, began)
        result.results["tokens_per_second"] = rates[0]
        result.keep(folder)
    return result


def _start(requested: Node2Vec) -> tuple[tuple[str, ...], tuple[Any, Any]]:
    """The names and the two tables that `init_from` brings."""
    if not requested.init_from:
        return (), (None, None)
    if runs.holds(requested.init_from, "node2vec"):
        old = NodeModel.load(requested.init_from)
        return old.embedding.names, (old.params["input"], old.params["output"])
    vectors = Embedding.load(requested.init_from)
    return vectors.names, (vectors.vectors, None)


def _resolve(asked: Any, n: int, dim: int | None) -> Any:
    tokens = n * asked.walks * asked.length
    epochs = max(math.ceil(1e6 / tokens), 3 if tokens < 3e7 else 1)
    settings = asked.filled({"dim": dim}).filled(
        {"dim": min(128, max(2, n // 2)), "epochs": epochs, "weight_decay": 0.1}
    )
    tokens *= settings.epochs
    chosen = word_job.optimization(
        settings, tokens // 5, copies=tokens >= 5_000_000 and n * settings.dim <= 5e7
    )
    return settings.filled(chosen)


def _job(a: csr_array, model: method.Model, settings: Any) -> Job:
    """Walks are made a round at a time. Noise follows how often a trial set meets a node."""
    n, origins = a.shape[0], np.flatnonzero(np.diff(a.indptr))
    total, workers = len(origins) * settings.walks * settings.epochs, settings.workers
    # A merge of the workers' copies touches every row, so a large graph gets longer rounds.
    size = max(100_000, min(500_000, total * settings.length // 40), 8 * n * (workers > 1))
    feeds = workers * math.ceil(total / workers / max(1, size // settings.length))
    most = math.ceil(total / feeds)
    stream, order = nodes.walker(a, settings, most), shuffled(len(origins), settings.seed)

    def read(number: int) -> np.ndarray:
        return stream(
            number, origins[order(number * total // feeds, (number + 1) * total // feeds)]
        )

    trial = range(min(feeds, math.ceil(len(origins) / most)))
    counts = 1 + sum(np.bincount(read(number) + 1, minlength=n + 1)[1:] for number in trial)
    return word_job.of_stream(read, feeds, most * settings.length, counts, model, settings)
