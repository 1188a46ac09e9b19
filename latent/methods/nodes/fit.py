"""What node2vec and NetMF share: a graph with some edges held out, its walks, and its scores."""

import abc
import functools
import logging
import math
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import jax
import numpy as np
from scipy.sparse import csr_array

from ... import arrays, draws, splits
from ...embedding import Embedding
from ...graphs import adjacency, walks
from ...io import edges
from ...training import devices
from .. import run, sharing, summaries
from ..model import Arrays, Figures, Results
from . import evaluation, figures
from .model import NodeModel, vectors
from .settings import NetMF, Node2Vec, Walks

W = TypeVar("W", bound=Node2Vec | NetMF)

Starts = np.ndarray | jax.Array

_LANES = 8192
"""The most walks that are made at once on a CPU, to fit its cache."""

log = logging.getLogger(__name__)


class Stages(run.Stages[W, NodeModel]):
    """`labels` may be in memory. The nodes that are `known` from an earlier run come first."""

    def __init__(
        self, run: run.Run[W], data: object, labels: object, known: Sequence[str] = ()
    ) -> None:
        super().__init__(run)
        asked = run.requested
        layout = (
            asked.directed,
            asked.columns,
            asked.header,
            asked.encoding,
            asked.decimal,
            asked.bipartite,
            asked.labels,
        )
        self.network = sharing.once(
            lambda: edges.read(data, asked, labels, known), "edges", data, labels, known, *layout
        )
        n, m = len(self.network.names), len(self.network.edges)
        # An earlier run may have seen any edge, so a continued one holds none out unasked.
        share = 0.0 if known else min(0.04, 4000 / m)
        self.settings = cast(W, asked.filled(held_out=share))
        wanted, rng = round(self.settings.held_out * m), np.random.default_rng(asked.seed)
        valid, test = splits.links(rng, self.network.edges, n, wanted)
        self.split = splits.Split(np.delete(np.arange(m), np.hstack([valid, test])), valid, test)
        _tell(self.network, asked.directed, wanted, len(valid) + len(test))

    @abc.abstractmethod
    def learn(self, a: csr_array) -> tuple[Arrays, Results]:
        """The tables for a graph with that adjacency matrix, and figures about the training."""

    def identity(self) -> run.Identity:
        found = self.network
        return found.names, found.edges, found.weights, found.labels.indices, found.labels.indptr

    def train(self) -> NodeModel:
        self.trained_on = self._matrix(self.split.train)
        return self._model(self.trained_on)

    def score(self, model: NodeModel) -> Results:
        network, x, seed = self.network, model.embedding.vectors, self.settings.seed
        lengths, is_linked = np.linalg.norm(x, axis=1), adjacency.is_linked(self.trained_on)
        if lost := np.count_nonzero(is_linked & (lengths <= 1e-6 * lengths.max())):
            log.warning(
                f"{lost:,} nodes have edges but a zero vector. A larger dim may reach them."
            )
        train, valid, test = (network.edges[rows] for rows in self.split)
        results: Results = {**evaluation.links(x, self.trained_on, train, valid, test, seed)}
        if len(network.classes) > 1 and network.labels.nnz >= 10:
            results |= evaluation.classification(x, network.labels, seed)
        results |= {"nodes": len(x), "edges": len(network.edges), "test_edges": len(test)}
        return results | network.counts

    def refit(self, model: NodeModel) -> NodeModel:
        if not self.settings.refit or len(self.split.train) == len(self.network.edges):
            return model
        log.info("Embedding again with all the edges. The figures are those of the first model.")
        return self._model(self._matrix(slice(None)))

    def drawing(self, model: NodeModel) -> Callable[[], Figures]:
        return functools.partial(figures.draw, model)

    def _matrix(self, rows: np.ndarray | slice) -> csr_array:
        pairs, weights = self.network.edges[rows], self.network.weights[rows]
        return adjacency.matrix(pairs, len(self.network.names), weights, self.settings.directed)

    def _model(self, a: csr_array) -> NodeModel:
        (params, results), labels = self.learn(a), self.network.labels
        firsts = np.where(
            np.diff(labels.indptr), np.append(labels.indices, 0)[labels.indptr[:-1]], -1
        )
        groups = np.array([*self.network.classes, ""])[firsts]
        embedding = Embedding(self.network.names, vectors(params, self.settings))
        return NodeModel(self.settings, embedding, params, groups, results=results)


def walker(settings: Walks, most: int) -> Callable[[draws.Key, Starts, adjacency.Graph], Starts]:
    """`(key, starts, graph) ->` a stream of walks, each a line, from up to `most` starts.

    It is a NumPy array if the starts are.
    """
    parts = 1 if devices.are_accelerators() else math.ceil(most / _LANES)
    lanes, options = math.ceil(most / parts), (settings.length, settings.p, settings.q)

    @jax.jit
    def walked(key: draws.Key, starts: Starts, graph: adjacency.Graph) -> jax.Array:
        keys = jax.random.wrap_key_data(draws.split(key, parts), impl="threefry2x32")
        found = jax.lax.map(lambda x: walks.walk(x[0], graph, x[1], *options), (keys, starts))
        return jax.numpy.pad(found, [(0, 0), (0, 0), (0, 1)], constant_values=walks.END).ravel()

    def lines(key: draws.Key, starts: Starts, graph: adjacency.Graph) -> Starts:
        xp, spare = arrays.library(starts), parts * lanes - len(starts)
        padded = xp.pad(starts.astype(np.int32), (0, spare), constant_values=walks.END)
        return xp.asarray(walked(key, padded.reshape(parts, lanes), graph))

    return lines


def _tell(network: edges.Network, directed: bool, wanted: int, held: int) -> None:
    kind = ("directed" if directed else "undirected") + (
        " weighted" if np.ptp(network.weights) else ""
    )
    log.info(
        f"Read {len(network.names):,} nodes with {len(network.classes):,} kinds of label, and "
        f"{len(network.edges):,} {kind} edges (directed={directed}), of which {held:,} are held "
        f"out.\n{summaries.counted(network.counts)}"
    )
    if wanted > held:
        log.info(f"Only {held:,} of {wanted:,} edges can be held out without cutting the graph.")
