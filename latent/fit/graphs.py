"""BigGraph, from triples to a trained model."""

import dataclasses
import functools
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..biggraph import model as method
from ..embedding import Embedding
from ..errors import InputError
from ..evaluation import ranking
from ..io import files, runs, triple_inputs, triples, vector_folder
from ..methods import sharing
from ..methods.biggraph.settings import BigGraph
from ..training import devices, loop, memory
from . import graph_job, graph_scores, partitioned, run, tables
from .graph_model import Contents, GraphModel
from .graph_scores import VALID_EDGES

log = logging.getLogger(__name__)

Tables = tuple[Any, Any]


class _Start(NamedTuple):
    """What `init_from` brings."""

    names: triples.Names = triples.Names()
    tables: Tables = (None, None)
    trained: triples.Edges = np.zeros((0, 3), np.int32)
    typed: bool = False


def biggraph(
    data: triples.Triples,
    *,
    workdir: files.Location | None = None,
    verbose: bool = False,
    **settings: Any,
) -> GraphModel:
    """Embeds a knowledge graph from files, a data set, rows of triples or a dict of splits.

    `settings` are the fields of `latent.settings.BigGraph`. With `workdir` the call keeps a run
    there, and the same call resumes it. `verbose` shows progress.
    """
    requested = BigGraph.of(settings)
    with run.claim(workdir, "biggraph", requested) as folder:
        fit = _in_memory if requested.partitions == 1 else partitioned.fit
        return fit(data, requested, folder, verbose)


def _in_memory(
    data: triples.Triples, requested: BigGraph, folder: Path | None, verbose: bool
) -> GraphModel:
    began = time.monotonic()
    asked, start = _start(requested)
    graph, read = _read(data, requested, start), time.monotonic()
    sizes = len(graph.types), len(graph.train), tables.dim_of(requested, start.tables)
    if folder:  # Now, and not after training.
        vector_folder.require_storable(graph.names.entities + graph.names.relations)
    inputs = *graph.names[:2], *graph[1:6], *(t for t in start.tables if t is not None)
    settings: Any = graph_job.resolve(asked, *sizes)
    settings, record = run.settle(folder, "biggraph", requested, settings, data, inputs)
    if folder and runs.is_finished(folder):
        return GraphModel.load(folder).with_scorer(requested.scorer)
    model, init = _model(graph, start, settings)
    edges = np.concatenate(
        [graph.edges, start.trained[~triples.contains(graph.edges, start.trained)]]
    )
    rank = _ranker(graph, edges, model, settings)

    def train(settings: Any, count: int, place: Path | None, score: Any = None) -> Any:
        job, feeds = graph_job.job(
            edges[:count], graph.weights[:count], graph.types, model, settings
        )
        every = feeds * math.ceil(min(VALID_EDGES, len(graph.valid)) * 10 / count)
        validation = score and loop.Validation(score, every, settings.patience)
        state = tables.start(init, len(graph.types), settings.seed, start.tables, job.sharded)
        run.begin(folder, record, job, state)
        return *loop.train(
            run.task(settings, job, state, place, validation), verbose
        ), feeds * job.steps

    watched = graph_scores.watched(graph.valid, settings.seed)
    params, history, epoch_steps = train(
        settings, len(graph.train), folder, lambda p: float(np.mean(1 / rank(p, watched)[1]))
    )
    best = int(np.argmax([line.get("valid_score", -1) for line in history]))
    best_epoch = max(1, round(history[best]["step"] / epoch_steps))
    trained, ranks = time.monotonic(), rank(params, graph.test)
    results, by_relation = graph_scores.report(graph.test, ranks, graph.names.relations, settings)
    results = {
        "valid_score": history[best]["valid_score"],
        **results,
        **graph.sizes,
        **graph.counts,
        "best_step": history[best]["step"],
        "best_epoch": best_epoch,
        **graph_scores.timings(history, began, read, trained),
    }
    if settings.refit:
        log.info("Training again on all the edges. The figures are those of the first model.")
        epochs = settings.epochs if settings.decay else best_epoch
        again, params = dataclasses.replace(settings, epochs=epochs), None
        params = train(again, len(graph.weights), folder and folder / "refit")[0].params

    contents = Contents(
        graph.names, tables.to_host(params, len(graph.types), None), graph.types, edges
    )
    result = GraphModel(
        results, record, settings, lambda: contents, graph.test, by_relation, requested.scorer
    )
    result.keep(folder)
    return result


def _model(graph: triples.Graph, start: _Start, settings: Any) -> tuple[method.Model, tables.Init]:
    model = graph_job.model(settings, len(start.tables[0]) if settings.freeze else 0)
    init = functools.partial(
        method.init, relations=len(graph.names.relations), dim=settings.dim, model=model
    )
    remedy = "Set partitions, to keep most of them on disk; or lower dim, or use more devices."
    sharded = tables.need_shards(init, len(graph.types), settings.shard, 1, remedy)
    return dataclasses.replace(model, sharded=sharded), init


def _start(requested: BigGraph) -> tuple[BigGraph, _Start]:
    """The settings that continuing a run implies, and what it brings."""
    if not requested.init_from:
        return requested, _Start()
    if not runs.holds(requested.init_from, "biggraph"):
        vectors = Embedding.load(requested.init_from)
        return requested, _Start(triples.Names(vectors.names), (vectors.vectors, None))
    old = GraphModel.load(requested.init_from)
    was = old.settings.as_dict()
    # A user's own loss is never imported on a stored run's word.
    fields = "operator", "reciprocal", "comparator", "loss"
    settings = requested.filled(**{name: was[name] for name in fields if ":" not in str(was[name])})
    for name in ("operator", "reciprocal", "scorer"):
        if settings.as_dict()[name] != was[name]:
            raise InputError(
                f"{requested.init_from} has {name}={was[name]}; continue with the same."
            )
    if requested.model not in (BigGraph.model, was["model"]):
        raise InputError(f"{requested.init_from} has model={was['model']}; continue with the same.")
    settings = dataclasses.replace(settings, model=was["model"])
    return settings, _Start(old.names, old.params, old.trained, bool(old.types.any()))


def _read(data: triples.Triples, settings: BigGraph, start: _Start) -> triples.Graph:
    def read() -> triples.Graph:
        parts = triple_inputs.given(data, settings.extras)
        needed = graph_job.EDGE_BYTES * triple_inputs.lines(parts)
        memory.require(needed, "Reading this graph", "Set partitions, to stream it from disk.")
        old: Any = {"known": start.names, "trained": start.trained}
        return triples.read(parts, seed=settings.seed, **old, **settings.layout)

    causes = data, settings.seed, settings.init_from, *(settings.extras | settings.layout).values()
    graph = sharing.once(read, "triples", *causes)
    if start.typed and not graph.types.any():
        raise InputError(f"{settings.init_from} has entity types. Give entity_types again.")
    graph_scores.tell(graph.sizes, graph.counts)
    return graph


def _ranker(
    graph: triples.Graph, known: triples.Edges, model: method.Model, settings: Any
) -> Callable:
    spare = -len(graph.types) % devices.count() if model.sharded else 0
    types = np.pad(graph.types, (0, spare), constant_values=-1)
    sample = graph_scores.sample(graph.types, settings)
    return ranking.ranker(graph_scores.scorer(model), ranking.Known(known), types, sample)
