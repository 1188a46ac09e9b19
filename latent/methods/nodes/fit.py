"""What node2vec and NetMF share: a graph with some edges held out, its walks, and its scores."""

import abc
import dataclasses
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
    """`labels` may be in memory. The nodes that are `known` from an earlier run come first.

    Training sees only those, and the nodes that have edges, so labels have no bearing on it. They
    are `names`, by which `edges` are numbered. `evaluate` gives the model the other nodes.
    """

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
        is_old = run.is_first_format  # It trained all the nodes, and could hold out any edge.
        rows = np.arange(len(self.network.names)) if is_old else _trained(self.network, len(known))
        self.names, self.edges, self.weights = _renumbered(self.network, rows, asked.directed)
        self.known = 0 if is_old else len(known)
        self.has_labels = len(self.network.classes) > 1 and self.network.labels.nnz >= 10

    @abc.abstractmethod
    def learn(self, a: csr_array) -> tuple[Arrays, Results]:
        """The tables for a graph with that adjacency matrix, and figures about the training."""

    def relearn(self, scored: Arrays) -> Arrays:
        """The tables for all the edges, given those that were learned without the held-out."""
        return self.learn(self.matrix(self.edges, self.weights))[0]

    def identity(self) -> run.Identity:
        labels = self.network.labels
        marks = (labels.indices, labels.indptr) if self.run.is_first_format else ()
        return self.names, self.edges, self.weights, *marks

    def questions(self) -> run.Identity:
        found = self.network
        asked = found.names, found.classes, found.labels.indices, found.labels.indptr
        return () if self.run.is_first_format else asked

    def validation(self) -> run.Identity:
        seed = [str(self.settings.seed)]
        if self.has_labels:
            return *self.questions(), seed
        return self.names, self.edges, *self.split, [str(self.known)], seed

    def with_split(self) -> W:
        """A continued run holds no edges out unless it is asked to."""
        share = 0.0 if self.known else min(0.1, 4000 / len(self.edges))
        return cast(W, self.settings.filled(held_out=share, refit=True))

    @functools.cached_property
    def split(self) -> splits.Split:
        rows, rng = np.arange(len(self.edges)), np.random.default_rng(self.settings.seed)
        if not (wanted := round(self.settings.held_out * len(rows))):
            return splits.Split(rows, rows[:0], rows[:0])
        valid, test = splits.links(rng, self.edges, len(self.names), wanted, self.known)
        if (held := len(valid) + len(test)) < wanted:
            log.info(
                f"Only {held:,} of {wanted:,} edges can be held out. The others keep the graph "
                "together" + (", or join nodes of init_from." if self.known else ".")
            )
        return splits.Split(np.delete(rows, np.hstack([valid, test])), valid, test)

    def train(self) -> NodeModel:
        _tell(self.network, self.settings.directed, len(self.edges) - len(self.split.train))
        rows = self.split.train
        return self._model(*self.learn(self.matrix(self.edges[rows], self.weights[rows])))

    def score(self, model: NodeModel) -> Results:
        train, valid, test = (self.edges[rows] for rows in self.split)
        x, seed = model.embedding.vectors, self.settings.seed
        return {
            **evaluation.links(x, train, valid, test, seed, self.known),
            "test_edges": len(test),
        }

    def refit(self, model: NodeModel) -> NodeModel:
        if not self.settings.refit or len(self.split.train) == len(self.edges):
            return model
        log.info("Learning the held-out edges too. The link figures are from before that.")
        return self._model(self.relearn(model.params), {})

    def evaluate(self, model: NodeModel) -> NodeModel:
        network, labels = self.network, self.network.labels
        firsts = np.where(
            np.diff(labels.indptr), np.append(labels.indices, 0)[labels.indptr[:-1]], -1
        )
        groups = np.array([*network.classes, ""])[firsts]
        model = dataclasses.replace(model.for_nodes(network.names), groups=groups)
        results = {"valid_score": model.results.get("valid_link_auc")}
        if self.has_labels:
            x, seed = model.embedding.vectors, self.settings.seed
            results |= evaluation.classification(x, labels, seed)
        results |= {"nodes": len(network.names), "edges": len(network.edges), **network.counts}
        return model.with_results(results, replacing="_f1|label_coverage")

    def drawing(self, model: NodeModel) -> Callable[[], Figures]:
        return functools.partial(figures.draw, model)

    def matrix(self, pairs: np.ndarray, weights: np.ndarray) -> csr_array:
        return adjacency.matrix(pairs, len(self.names), weights, self.settings.directed)

    def _model(self, params: Arrays, results: Results) -> NodeModel:
        embedding = Embedding(self.names, vectors(params, self.settings))
        groups = np.full(len(self.names), "")
        return NodeModel(self.settings, embedding, params, groups, results=results)


def walker(
    settings: Walks, most: int, nodes: int
) -> Callable[[draws.Key, Starts, adjacency.Graph], Starts]:
    """`(key, starts, graph) ->` a stream of walks, each a line, from up to `most` starts.

    It is a NumPy array if the starts are. A walk from a twin, as in `adjacency.with_twins`, takes
    one step, and bears the number of the twin's node.
    """
    parts = 1 if devices.are_accelerators() else math.ceil(most / _LANES)
    lanes, options = math.ceil(most / parts), (settings.length, settings.p, settings.q)

    @jax.jit
    def walked(key: draws.Key, starts: Starts, graph: adjacency.Graph) -> jax.Array:
        keys = jax.random.wrap_key_data(draws.split(key, parts), impl="threefry2x32")
        found = jax.lax.map(lambda x: walks.walk(x[0], graph, x[1], *options), (keys, starts))
        is_over = (found[..., :1] >= nodes) & (np.arange(settings.length)[None, None] > 1)
        found = jax.numpy.where(is_over, walks.END, found - nodes * (found >= nodes))
        return jax.numpy.pad(found, [(0, 0), (0, 0), (0, 1)], constant_values=walks.END).ravel()

    def lines(key: draws.Key, starts: Starts, graph: adjacency.Graph) -> Starts:
        xp, spare = arrays.library(starts), parts * lanes - len(starts)
        padded = xp.pad(starts.astype(np.int32), (0, spare), constant_values=walks.END)
        return xp.asarray(walked(key, padded.reshape(parts, lanes), graph))

    return lines


def _trained(network: edges.Network, known: int) -> np.ndarray:
    """The first `known` nodes, then the others with edges, in an order that only they decide."""
    names, linked = network.names, np.flatnonzero(np.bincount(network.edges.ravel()))
    new = sorted(linked[linked >= known].tolist(), key=lambda row: (len(names[row]), names[row]))
    return np.array([*range(known), *new])


def _renumbered(
    network: edges.Network, rows: np.ndarray, directed: bool
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The names, edges and weights that a reader would give, had it numbered just those nodes."""
    number = np.zeros(len(network.names), np.int32)
    number[rows] = np.arange(len(rows))
    pairs = number[network.edges] if directed else np.sort(number[network.edges], 1)
    order = np.argsort(pairs.astype(np.int64) @ [len(rows), 1], kind="stable")
    return tuple(network.names[row] for row in rows), pairs[order], network.weights[order]


def _tell(network: edges.Network, directed: bool, held: int) -> None:
    kind = ("directed" if directed else "undirected") + (
        " weighted" if np.ptp(network.weights) else ""
    )
    log.info(
        f"Read {len(network.names):,} nodes with {len(network.classes):,} kinds of label, and "
        f"{len(network.edges):,} {kind} edges (directed={directed}), of which {held:,} are held "
        f"out.\n{summaries.counted(network.counts)}"
    )
