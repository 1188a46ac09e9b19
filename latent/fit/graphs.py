"""BigGraph, from triples to a trained model."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from ..biggraph import model as method
from ..embedding import Embedding
from ..errors import InputError
from ..evaluation import ranking
from ..io import files, runs, triples
from ..settings import BigGraph
from ..training import loop
from . import graph_job, run
from .graph_model import GraphModel, scoring

VALID_EDGES = 5000
"""The most validation edges that are ranked during training."""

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
    began, requested = time.monotonic(), BigGraph.of(settings)
    with run.claim(workdir, "biggraph", requested) as folder:
        asked, (known, start, seen, typed) = _start(requested)
        graph = _read(data, requested, known=known, trained=seen)
        if typed and not graph.types.any():
            raise InputError(f"{requested.init_from} has entity types. Give entity_types again.")
        read = time.monotonic()
        dim = run.dim_of(requested, start)
        resolved: Any = graph_job.resolve(asked, graph, dim)
        inputs = *graph.names[:2], *graph[1:6], *(t for t in start if t is not None)
        resolved, record = run.settle(folder, "biggraph", requested, resolved, data, inputs)
        if folder and runs.is_finished(folder):
            return GraphModel.load(folder).with_scorer(requested.scorer)
        model = _model(resolved, start)
        edges = np.concatenate([graph.edges, seen[~triples.contains(graph.edges, seen)]])
        rank = _ranker(graph, edges, model, resolved)

        def train(settings: Any, count: int, folder: Path | None, valid: Any = None) -> Any:
            weighted = edges[:count], graph.weights[:count]
            job, feeds = graph_job.job(*weighted, graph.types, model, settings)
            every = feeds * math.ceil(min(VALID_EDGES, len(graph.valid)) * 10 / count)
            validation = valid and loop.Validation(valid, every, settings.patience)
            state = _init(graph.names, start, model, settings)
            if valid:
                run.begin(folder, record, job, state)
            options = {"workdir": folder, "checkpoint_seconds": settings.checkpoint_seconds}
            return *loop.train(job, state, validation=validation, verbose=verbose, **options), feeds

        watched = np.random.default_rng(resolved.seed).permutation(graph.valid)[:VALID_EDGES]
        params, history, feeds = train(
            resolved, len(graph.train), folder, lambda p: float(np.mean(1 / rank(p, watched)[1]))
        )
        best = int(np.argmax([line.get("valid_score", -1) for line in history]))
        trained = time.monotonic()
        results, by_relation = _evaluate(graph, rank(params, graph.test), resolved)
        results = {
            "valid_score": history[best]["valid_score"],
            **results,
            "best_epoch": (best + 1) // feeds,
            "edges_per_second": loop.throughput(history, "edges"),
            "read_seconds": read - began,
            "train_seconds": trained - read,
            "evaluate_seconds": time.monotonic() - trained,
        }
        if resolved.refit:
            log.info("Training again on all the edges. The figures are those of the first model.")
            epochs = resolved.epochs if resolved.decay else (best + 1) // feeds
            again = dataclasses.replace(resolved, epochs=epochs)
            params = train(again, len(graph.weights), folder and folder / "refit")[0].params

        parts = graph.names, jax.device_get(params), graph.types, edges, graph.test
        result = GraphModel(results, record, resolved, *parts, by_relation, requested.scorer)
        if folder:
            result.finish(folder)
    return result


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
    settings = requested.filled({name: was[name] for name in fields if ":" not in str(was[name])})
    for name in ("operator", "reciprocal", "scorer"):
        if settings.as_dict()[name] != was[name]:
            raise InputError(
                f"{requested.init_from} has {name}={was[name]}; continue with the same."
            )
    if requested.model not in (BigGraph.model, was["model"]):
        raise InputError(f"{requested.init_from} has model={was['model']}; continue with the same.")
    settings = dataclasses.replace(settings, model=was["model"])
    return settings, _Start(old.names, old.params, old.trained, bool(old.types.any()))


def _read(data: triples.Triples, settings: BigGraph, **old: Any) -> triples.Graph:
    extras = {name: getattr(settings, name) for name in ("entity_types", "entity_labels")}
    layout = {name: getattr(settings, name) for name in ("columns", "header", "encoding")}
    graph = triples.read(data, seed=settings.seed, extras=extras, **old, **layout)
    counts = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in graph.counts.items())
    log.info(
        f"Read {len(graph.types):,} entities and {len(graph.names.relations):,} relations; "
        f"{len(graph.train):,} edges to train on, {len(graph.valid):,} to validate and "
        f"{len(graph.test):,} to test.\nFound {counts}."
    )
    return graph


def _model(settings: Any, start: Tables) -> method.Model:
    if not (settings.negatives or settings.all_negatives or settings.batch_negatives):
        raise InputError("There are no negatives. Set negatives, all_negatives or batch_negatives.")
    return dataclasses.replace(
        scoring(settings, settings.scorer),
        loss=run.function(settings.loss),
        margin=settings.margin,
        n3=settings.n3,
        relation_prediction=settings.relation_prediction,
        batch_negatives=settings.batch_negatives,
        loop_negatives=settings.loop_negatives,
        optimizer=run.row_optimizer(settings.optimizer),
        frozen=len(start[0]) if settings.freeze else 0,
    )


def _init(names: triples.Names, start: Tables, model: method.Model, settings: Any) -> method.State:
    sizes = len(names.entities), len(names.relations), settings.dim
    return run.initial_state(lambda key: method.init(key, *sizes, model), settings.seed, start)


def _ranker(
    graph: triples.Graph, known: triples.Edges, model: method.Model, settings: Any
) -> Callable:
    def score(params: method.Params, edges: Any, side: int, ids: Any) -> jax.Array:
        candidates = params.entities if ids is None else params.entities[ids]
        return method.score_candidates(params, edges, side, candidates, model)

    everyone = np.random.default_rng(settings.seed).permutation(len(graph.types))
    by_type = (everyone[graph.types[everyone] == kind] for kind in np.unique(graph.types))
    sample = (
        np.concatenate([ids[: settings.candidates] for ids in by_type])
        if settings.candidates
        else None
    )
    return ranking.ranker(score, ranking.Known(known), graph.types, sample)


def _evaluate(graph: triples.Graph, ranks: Any, settings: Any) -> tuple[dict, dict]:
    """The test figures, overall and by relation. Sampled ones say so in their names."""
    prefix = "test_sampled_" if settings.candidates else "test_"
    order = np.argsort(graph.test[:, 1], kind="stable")
    relations, firsts = np.unique(graph.test[order, 1], return_index=True)
    by_relation = {
        graph.names.relations[relation]: {"test_edges": len(rows)}
        | ranking.report(ranks[0][rows], ranks[1][rows], prefix)
        for relation, rows in zip(relations, np.split(order, firsts[1:]), strict=True)
    }
    sizes = {f"{name}_edges": len(getattr(graph, name)) for name in triples.SPLITS}
    sizes |= {"entities": len(graph.types), "relations": len(graph.names.relations)}
    return ranking.report(ranks[0], ranks[1], prefix) | sizes | graph.counts, by_relation
