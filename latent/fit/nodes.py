"""What node2vec and NetMF share: a graph with some edges held out, its walks, and its scores."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from scipy.sparse import csr_array

from .. import arrays, draws, figures, search
from ..embedding import Embedding
from ..errors import require_choice
from ..evaluation import nodes as evaluate
from ..graphs import adjacency, walks
from ..io import edges, files, runs
from ..methods import sharing
from ..methods.nodes.settings import NetMF, Node2Vec
from ..training import devices
from . import run, trained

_LANES = 8192
"""The most walks that are made at once on a CPU, to fit its cache."""

log = logging.getLogger(__name__)

Tables = Mapping[str, np.ndarray]


@dataclasses.dataclass(frozen=True, eq=False)
class NodeModel(trained.Trained):
    """`params` has skip-gram's tables "input" and "output", or NetMF's "u" and "s"."""

    settings: Node2Vec | NetMF
    embedding: Embedding
    params: Tables = dataclasses.field(repr=False)
    groups: np.ndarray = dataclasses.field(repr=False)
    """Each node's first label, or an empty string."""

    def export(self, table: str) -> Embedding:
        """node2vec's "input", "output" or "mean"; or NetMF's one table, "nodes"."""
        return Embedding(self.embedding.names, vectors(self.params, self.settings, table))

    def finish(self, folder: Path) -> None:
        labelled = np.flatnonzero(self.groups != "")
        rows = labelled if len(labelled) > 2 else np.arange(len(self.groups))
        unit = search.unit(self.embedding.vectors[rows])
        names = {
            i: self.embedding.names[row] for i, row in enumerate(rows[: 60 * (len(rows) <= 60)])
        }
        groups = self.groups[rows] if len(labelled) > 2 else None
        drawn = figures.scatter(figures.project(unit), "Nodes", groups, names)
        stored = {**self.params, "groups": self.groups}
        trained.finish(folder, self.embedding, stored, self.results, {"map": drawn})

    @classmethod
    def load(cls, workdir: files.Location) -> Self:
        kind: Any = Node2Vec if runs.holds(workdir, "node2vec") else NetMF
        reopened: Any = trained.reopen(Path(workdir), kind)
        results, record, settings, stored = reopened
        groups = stored.pop("groups")
        return cls(results, record, settings, Embedding.load(workdir), stored, groups)


class Data(NamedTuple):
    network: edges.Network
    train: np.ndarray
    """The rows of `network.edges` to learn from; likewise those that are held out."""
    valid: np.ndarray
    test: np.ndarray

    def matrix(self, directed: bool, rows: Any = None) -> csr_array:
        names, pairs, weights, *_ = self.network
        rows = self.train if rows is None else rows
        return adjacency.matrix(pairs[rows], len(names), weights[rows], directed)

    @property
    def inputs(self) -> Sequence[Any]:
        return *self.network[:3], self.network.labels.indices, self.network.labels.indptr


def named(labels: Any) -> dict[str, Any]:
    """The setting that records `labels`, if they are a file."""
    return {"labels": labels} if isinstance(labels, str | Path) else {}


def read(data: Any, labels: Any, asked: Any, known: Sequence[str] = ()) -> tuple[Data, Any]:
    """The graph, and the settings with `held_out` filled in. `labels` may be in memory."""
    layout = asked.directed, asked.columns, asked.header, asked.encoding, asked.labels
    network = sharing.once(
        lambda: edges.read(data, asked, labels, known), "edges", data, labels, known, *layout
    )
    (n, m), rng = map(len, network[:2]), np.random.default_rng(asked.seed)
    # An earlier run may have seen any edge, so a continued one holds none out unasked.
    settings = asked.filled(**{"held_out": 0.0 if known else min(0.04, 4000 / m)})
    held = adjacency.spare_edges(rng, network.edges, n, round(settings.held_out * m))
    kind = ("directed" if asked.directed else "undirected") + " weighted" * bool(
        np.ptp(network.weights)
    )
    counts = ", ".join(
        f"{count:,} {name.replace('_', ' ')}" for name, count in network.counts.items()
    )
    log.info(
        f"Read {n:,} nodes with {len(network.classes):,} kinds of label, and {m:,} {kind} edges "
        f"(directed={asked.directed}), of which {sum(map(len, held)):,} are held out."
    )
    log.info(f"Found {counts}.")
    if (wanted := round(settings.held_out * m)) > (spare := sum(map(len, held))):
        log.info(f"Only {spare:,} of {wanted:,} edges can be held out without cutting the graph.")
    return Data(network, np.delete(np.arange(m), np.hstack(held)), *held), settings


def walker(settings: Any, most: int) -> Callable[[draws.Key, Any, adjacency.Graph], Any]:
    """`(key, starts, graph) ->` a stream of walks, each a line, from up to `most` starts.

    It is a NumPy array if the starts are.
    """
    parts = 1 if devices.are_accelerators() else math.ceil(most / _LANES)
    lanes, options = math.ceil(most / parts), (settings.length, settings.p, settings.q)

    @jax.jit
    def walked(key: draws.Key, starts: Any, graph: adjacency.Graph) -> jax.Array:
        keys = jax.random.wrap_key_data(draws.split(key, parts), impl="threefry2x32")
        found = jax.lax.map(lambda x: walks.walk(x[0], graph, x[1], *options), (keys, starts))
        return jax.numpy.pad(found, [(0, 0), (0, 0), (0, 1)], constant_values=walks.END).ravel()

    def lines(key: draws.Key, starts: Any, graph: adjacency.Graph) -> Any:
        xp, spare = arrays.library(starts), parts * lanes - len(starts)
        padded = xp.pad(starts.astype(np.int32), (0, spare), constant_values=walks.END)
        return xp.asarray(walked(key, padded.reshape(parts, lanes), graph))

    return lines


def vectors(params: Tables, settings: Any, table: str | None = None) -> np.ndarray:
    if isinstance(settings, NetMF):
        require_choice("table", table or "nodes", ["nodes"])
        x = params["u"] * params["s"] ** settings.power
    else:
        table = table or settings.export
        require_choice("table", table, ("input", "output", "mean"))
        x = params[table] if table in params else (params["input"] + params["output"]) / 2
    return search.unit(x) if settings.normalize else x


def model(
    data: Data,
    settings: Any,
    record: dict,
    learn: Callable[[csr_array, bool], Tables],
    began: float,
) -> NodeModel:
    """Learns from the training edges, scores, and with `refit` learns again from them all."""
    network, a, read_at = data.network, data.matrix(settings.directed), time.monotonic()
    params = learn(a, False)
    fitted, x = time.monotonic(), vectors(params, settings)
    lengths, is_linked = np.linalg.norm(x, axis=1), adjacency.is_linked(a)
    if lost := np.count_nonzero(is_linked & (lengths <= 1e-6 * lengths.max())):
        log.warning(f"{lost:,} nodes have edges but a zero vector. A larger dim may reach them.")
    results: trained.Results = {"valid_score": None}
    train, valid, test = (network.edges[rows] for rows in data[1:])
    results |= evaluate.links(x, a, train, valid, test, settings.seed)
    if len(network.classes) > 1 and network.labels.nnz >= 10:
        results |= evaluate.classification(x, network.labels, settings.seed)
    results |= {"nodes": len(x), "edges": len(network.edges), "test_edges": len(data.test)}
    results |= network.counts | run.timings(began, read_at, fitted)
    if settings.refit and len(data.train) < len(network.edges):
        log.info("Embedding again with all the edges. The figures are those of the first model.")
        params = learn(data.matrix(settings.directed, slice(None)), True)
    firsts = np.append(network.labels.indices, 0)[network.labels.indptr[:-1]]
    groups = np.array([*network.classes, ""])[np.where(np.diff(network.labels.indptr), firsts, -1)]
    embedding = Embedding(network.names, vectors(params, settings))
    return NodeModel(results, record, settings, embedding, params, groups)
