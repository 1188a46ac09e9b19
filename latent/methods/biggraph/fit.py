"""BigGraph, from triples to a trained model."""

import dataclasses
import functools
import logging
import math
from typing import Any, NamedTuple

import numpy as np

from ...biggraph import model as biggraph
from ...embedding import Embedding
from ...errors import InputError
from ...io import runs, triple_inputs, triples, vector_folder
from ...training import devices, loop, memory
from ...training.job import Job
from .. import run, sharing, tables
from ..model import Results, load
from . import evaluation, job, summary
from .model import Contents, GraphModel
from .partitioned.fit import Partitioned
from .settings import BigGraph

log = logging.getLogger(__name__)


class _Start(NamedTuple):
    """What `init_from` brings."""

    names: triples.Names = triples.Names()
    rows: tables.Start = (None, None)
    trained: triples.Edges = np.zeros((0, 3), np.int32)
    typed: bool = False


def stages(run: run.Run[BigGraph], data: triples.Triples) -> run.Stages:
    return (InMemory if run.requested.partitions == 1 else Partitioned)(run, data)


class InMemory(run.Stages[BigGraph, GraphModel]):
    def __init__(self, run: run.Run[BigGraph], data: triples.Triples) -> None:
        super().__init__(run)
        asked, self.start = _start(run.requested)
        self.settings = asked.filled(dim=tables.width(asked, asked.dim, self.start.rows))
        self.graph = graph = _read(data, asked, self.start, not run.is_first_format)
        if run.folder:  # Now, and not after training.
            vector_folder.require_storable(graph.names.entities + graph.names.relations)
        earlier = self.start.trained[~triples.contains(graph.edges, self.start.trained)]
        self.edges = np.concatenate([graph.edges, earlier])

    def identity(self) -> run.Identity:
        graph = self.graph
        yield from (graph.names.entities, graph.names.relations, graph.types)
        yield from (graph.train, graph.valid, graph.test, graph.weights)
        yield from tables.given(self.start.rows)

    def questions(self) -> run.Identity:
        return [[ascii(labels) for labels in self.graph.names[2:] if labels]]

    def validation(self) -> run.Identity:
        graph = self.graph
        return evaluation.identity(graph.valid, graph.types, len(self.edges), self.settings)

    def resolve(self) -> BigGraph:
        sizes = len(self.graph.types), len(self.graph.train)
        return self.settings.resolved(*sizes, devices.are_accelerators())

    def train(self) -> GraphModel:
        graph, settings, old = self.graph, self.settings, self.start.rows[0]
        pure = job.model(settings, len(old) if settings.freeze and old is not None else 0)
        self.init = functools.partial(
            biggraph.init, relations=len(graph.names.relations), dim=settings.dim, model=pure
        )
        remedy = "Set partitions, to keep most of them on disk; or lower dim, or use more devices."
        sharded = tables.need_shards(self.init, len(graph.types), settings.shard, 1, remedy)
        self.pure = dataclasses.replace(pure, sharded=sharded)
        self.rank = evaluation.ranker(graph.types, self.edges, self.pure, settings)

        made, feeds, state = self._job(settings, len(graph.train), self.start.rows)
        watched = evaluation.watched(graph.valid, settings.seed)
        validation = loop.Validation(
            lambda params: float(np.mean(1 / self.rank(params, watched)[1])),
            feeds * math.ceil(len(watched) * 10 / len(graph.train)),
            settings.patience,
        )
        outcome, history = self.run.train(made, state, validation if len(watched) else None)
        self.on_devices = outcome if len(watched) else outcome.params
        scored = (line for line in history if "valid_score" in line)
        best = max(scored, key=lambda line: line["valid_score"], default=history[-1])
        self.kept = evaluation.kept(graph.sizes, graph.overlap, settings)
        results: Results = {
            "valid_score": best.get("valid_score"),
            "learned_edges": self.kept,
            "best_step": best["step"],
            "best_epoch": max(1, round(best["step"] / (feeds * made.steps))),
            "edges_per_second": loop.throughput(history, "edges"),
        }
        model = GraphModel(settings, self._contents(self.on_devices), graph.test, results=results)
        return model.with_code(self.run.requested)

    def score(self, model: GraphModel) -> Results:
        graph, ranks = self.graph, self.rank(self.on_devices, model.test)
        del self.on_devices
        return (
            evaluation.report(model, ranks, graph.names.relations, graph.overlap)
            | graph.sizes
            | graph.counts
        )

    def refit(self, model: GraphModel) -> GraphModel:
        if self.kept == len(self.graph.train):
            return model
        log.info(summary.REFITTING)
        made, _, state = self._job(self.settings.briefly(), self.kept, model.params)
        return dataclasses.replace(
            model, held=self._contents(self.run.train(made, state)[0].params)
        )

    def evaluate(self, model: GraphModel) -> GraphModel:
        """With today's display names."""
        return dataclasses.replace(model, held=model.contents._replace(names=self.graph.names))

    def _job(self, settings: BigGraph, count: int, start: Any) -> tuple[Job, int, biggraph.State]:
        """For the first `count` edges; with its rounds an epoch, and a state at `start`."""
        edges, weights, types = self.edges[:count], self.graph.weights[:count], self.graph.types
        made, feeds = job.job(edges, weights, types, self.pure, settings)
        state = tables.start(self.init, len(types), settings.seed, start, made.sharded)
        return made, feeds, state

    def _contents(self, params: biggraph.Params) -> Contents:
        on_host = tables.to_host(params, len(self.graph.types), None)
        return Contents(self.graph.names, on_host, self.graph.types, self.edges)


def _start(requested: BigGraph) -> tuple[BigGraph, _Start]:
    """The settings that continuing a run implies, and what it brings."""
    if not requested.init_from:
        return requested, _Start()
    if not runs.holds(requested.init_from, "biggraph"):
        vectors = Embedding.load(requested.init_from)
        return requested, _Start(triples.Names(vectors.names), (vectors.vectors, None))
    old = load(requested.init_from)
    if requested.model == BigGraph.model:  # The default, which may not have been asked for.
        requested = dataclasses.replace(requested, model=old.settings.model)
    inherited = "operator", "reciprocal", "comparator", "loss"
    asked = requested.continuing(
        old.settings, inherited, ("operator", "reciprocal", "scorer", "model")
    )
    return asked, _Start(old.names, old.params, old.trained, bool(old.types.any()))


def _read(
    data: triples.Triples, settings: BigGraph, start: _Start, by_pairs: bool
) -> triples.KnowledgeGraph:
    def read() -> triples.KnowledgeGraph:
        parts = triple_inputs.given(data, settings.extras)
        needed = job.EDGE_BYTES * triple_inputs.lines(parts)
        memory.require(needed, "Reading this graph", "Set partitions, to stream it from disk.")
        return triples.read(
            parts,
            seed=settings.seed,
            known=start.names,
            trained=start.trained if len(start.trained) else None,  # A vector file lists none.
            held_out=settings.held_out,
            by_pairs=by_pairs,
            **settings.layout,
        )

    causes = (
        data,
        settings.seed,
        settings.held_out,
        by_pairs,
        settings.init_from,
        *(settings.extras | settings.layout).values(),
    )
    graph = sharing.once(read, "triples", *causes)
    if start.typed and not graph.types.any():
        raise InputError(f"{settings.init_from} has entity types. Give entity_types again.")
    log.info(summary.read(graph.sizes, graph.counts))
    return graph
