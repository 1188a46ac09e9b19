"""DeepWalk and node2vec, from a graph to vectors: skip-gram, with walks for sentences."""

import functools
import math
import time
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .. import draws
from ..embedding import Embedding
from ..graphs import adjacency, walks
from ..io import files, runs
from ..methods.nodes.settings import Node2Vec
from ..text import windows
from ..text import word2vec as method
from ..training import loop
from ..training.job import Job, Source, shuffled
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
    settings = asked.filled(**{"dim": dim}).filled(
        **{"dim": min(128, max(2, n // 2)), "epochs": epochs, "weight_decay": 0.1}
    )
    tokens *= settings.epochs
    return settings.filled(**word_job.optimization(settings, tokens // 5, tokens))


def _job(a: csr_array, model: method.Model, settings: Any) -> Job:
    """Walks are made a round at a time. Noise follows how often a trial set meets a node."""
    n, origins = a.shape[0], np.flatnonzero(np.diff(a.indptr))
    total, workers = len(origins) * settings.walks * settings.epochs, settings.workers
    size = word_job.feed_size(total * settings.length, n, model, settings)
    feeds = workers * math.ceil(total / workers / max(1, size // settings.length))
    most, order = math.ceil(total / feeds), shuffled(len(origins), settings.seed)
    starts, graph = np.append(origins, walks.END).astype(np.int32), adjacency.graph(a)
    lines = nodes.walker(settings, most)

    def chosen(first: int, last: int) -> np.ndarray:
        return np.pad(order(first, last), (0, most - (last - first)), constant_values=len(origins))

    trials, counts = math.ceil(min(total, max(len(origins), 100)) / most), np.zeros(n, np.int64)
    for i in range(trials):
        key, ids = draws.key(settings.seed, i, 1), order(i * most, (i + 1) * most)
        counts += np.bincount(lines(key, starts[ids], graph) + 1, minlength=n + 1)[1:]
    length = counts.sum() / (trials * most)
    kept = float(counts @ windows.keep_probability(counts + 1, settings.subsample)) / trials
    # Dead ends and subsampling shorten a feed by chance, which the trial shows only roughly.
    room = min(most * settings.length, kept + 5 * (kept * settings.length) ** 0.5)

    def feed(number: int) -> tuple[np.ndarray, int]:
        first, last = (i * total // feeds for i in (number, number + 1))
        return chosen(first, last), round((last - first) * length)

    stream = word_job.Stream(feed, feeds, room, Source(len(starts), starts.take), lines, graph)
    return word_job.of_stream(stream, counts + 1, model, settings)
