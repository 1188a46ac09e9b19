"""DeepWalk and node2vec, from a graph to vectors: skip-gram, with walks for sentences."""

import dataclasses
import functools
import math

import numpy as np
from scipy.sparse import csr_array

from ... import draws
from ...embedding import Embedding
from ...graphs import adjacency, walks
from ...io import runs
from ...text import windows, word2vec
from ...training import loop
from ...training.job import Job, Source, shuffled
from .. import run, tables
from ..model import Arrays, Results, load
from ..word2vec import job as skipgram
from . import fit
from .settings import Node2Vec

_REFIT_WALKS, _REFIT_RATE = 0.1, 0.4
"""Refitting's shares of the walks and of the learning rate."""


class Stages(fit.Stages[Node2Vec]):
    def __init__(self, run: run.Run[Node2Vec], data: object, labels: object) -> None:
        self.earlier, self.start = _start(run.requested.init_from)
        super().__init__(run, data, labels, self.earlier)

    def identity(self) -> run.Identity:
        return *super().identity(), *tables.given(self.start)

    def resolve(self) -> Node2Vec:
        asked, n = self.with_split(), len(self.names)
        tokens = n * asked.walks * asked.length
        steps = n * asked.walks * self._mean_length()
        settings = asked.filled(
            dim=tables.width(asked, asked.dim, self.start) or min(128, max(2, n // 2)),
            epochs=max(math.ceil(1e6 / steps), 3 if tokens < 3e7 else 1),
            weight_decay=0.1,
        )
        tokens *= settings.epochs
        return settings.filled(**skipgram.optimization(settings, tokens // 5, tokens))

    def learn(self, a: csr_array) -> tuple[Arrays, Results]:
        return self._descend(a, self.settings, self.start)

    def relearn(self, scored: Arrays) -> Arrays:
        """Few walks bring a held-out edge only partway to the others, so it then weighs more."""
        settings, weights = self.settings, self.weights.copy()
        count = math.ceil(settings.epochs * settings.walks * _REFIT_WALKS)
        weights[np.hstack([self.split.valid, self.split.test])] *= 1 + 2 / math.sqrt(count)
        rate = settings.learning_rate * _REFIT_RATE
        brief = dataclasses.replace(settings, epochs=1, walks=count, learning_rate=rate)
        start = scored["input"], scored["output"]
        return self._descend(self.matrix(self.edges, weights), brief, start)[0]

    def _mean_length(self) -> float:
        """Of a first-order walk, which in a directed graph may soon meet a dead end."""
        if not self.settings.directed:
            return self.settings.length
        a = self.matrix(self.edges, self.weights)
        degrees, alive, total = a.sum(1), np.ones(a.shape[0], np.float32), 0.0
        for _ in range(self.settings.length):
            total += float(alive.mean())
            alive = a @ alive / (degrees + (degrees == 0))
        return max(2, total)

    def _descend(
        self, a: csr_array, settings: Node2Vec, start: tables.Start
    ) -> tuple[Arrays, Results]:
        job_of, n = functools.partial(_job, a, settings=settings), a.shape[0]
        job, state = skipgram.prepare(settings, job_of, n, self.start, start)
        state, history = skipgram.descend(self.run, job, state)
        params = tables.to_host(state.params, n, n)
        is_learned = adjacency.is_linked(a) | (np.arange(n) < len(self.earlier))
        u, v = (table * is_learned[:, None] for table in params)
        return {"input": u, "output": v}, {"tokens_per_second": loop.throughput(history, "tokens")}


def _start(init_from: str | None) -> tuple[tuple[str, ...], tables.Start]:
    """The names and the rows that a run or a vector file brings."""
    if not init_from:
        return (), (None, None)
    if runs.holds(init_from, "node2vec"):
        old = load(init_from)
        return old.embedding.names, (old.params["input"], old.params["output"])
    given = Embedding.load(init_from)
    return given.names, (given.vectors, None)


def _job(a: csr_array, model: word2vec.Model, settings: Node2Vec) -> Job:
    """Walks are made a round at a time. Noise follows how often a trial set meets a node."""
    n, a = a.shape[0], adjacency.with_twins(a)
    origins = np.flatnonzero(np.diff(a.indptr))
    total, workers = len(origins) * settings.walks * settings.epochs, settings.workers
    size = skipgram.feed_size(total * settings.length, n, model, settings)
    feeds = workers * math.ceil(total / workers / max(1, size // settings.length))
    most, order = math.ceil(total / feeds), shuffled(len(origins), settings.seed)
    starts, graph = np.append(origins, walks.END).astype(np.int32), adjacency.graph(a)
    lines = fit.walker(settings, most, n)

    def chosen(first: int, last: int) -> np.ndarray:
        return np.pad(order(first, last), (0, most - (last - first)), constant_values=len(origins))

    trials, counts = math.ceil(min(total, max(len(origins), 100)) / most), np.zeros(n, np.int64)
    for i in range(trials):
        key, ids = draws.key(settings.seed, i, 1), order(i * most, (i + 1) * most)
        counts += np.bincount(lines(key, starts[ids], graph) + 1, minlength=n + 1)[1:]
    length = counts.sum() / (trials * most)
    kept = float(counts @ windows.keep_probability(counts + 1, settings.subsample)) / trials
    # Dead ends and subsampling shorten a feed by chance, which the trial shows only roughly.
    longest = min(most * settings.length, kept + 5 * (kept * settings.length) ** 0.5)

    def feed(number: int) -> tuple[np.ndarray, int]:
        first, last = (i * total // feeds for i in (number, number + 1))
        return chosen(first, last), round((last - first) * length)

    stream = skipgram.Stream(feed, feeds, longest, Source(len(starts), starts.take), lines, graph)
    return skipgram.of_stream(stream, counts + 1, model, settings)
