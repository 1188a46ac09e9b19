"""BigGraph for a graph that is larger than memory: import, training, ranking and export stream."""

import contextlib
import functools
import logging
import math
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..biggraph import model as method
from ..errors import InputError
from ..io import buckets, npy, runs, triple_inputs, triples
from ..methods.biggraph.settings import BigGraph
from ..training import devices, loop
from . import graph_job, graph_scores, partition_job, partition_table, run
from .graph_model import GraphModel, finish_beside

log = logging.getLogger(__name__)


def fit(
    data: triples.Triples, requested: BigGraph, folder: Path | None, verbose: bool
) -> GraphModel:
    if folder is None:
        raise InputError("partitions needs a workdir to keep them in.")
    if devices.mesh().is_multi_process:
        raise InputError("partitions is for one machine. Several machines can use shard.")
    began, parts = time.monotonic(), triple_inputs.given(data, requested.extras)
    inputs = [[triple_inputs.fingerprint(parts, **requested.layout)]]
    settle: Any = functools.partial(
        run.settle, folder, "biggraph", requested, data=data, inputs=inputs
    )
    settle(requested)  # Refuses other input before the long import.
    if not runs.is_finished(folder):
        with _imported(parts, folder, requested) as graph:
            read, sizes = time.monotonic(), graph.sizes
            graph_scores.tell(sizes, graph.counts)
            chosen = graph_job.resolve(requested, sizes["entities"], sizes["train_edges"])
            settings, record = settle(chosen)
            model = graph_job.model(settings)
            partition_job.require_room(graph, model, settings, folder)
            job, state = partition_job.job(graph, model, settings, folder)
            run.begin(folder, record, job, state)
        pager: Any = job.pager
        with contextlib.closing(pager):
            state, history = loop.train(run.task(settings, job, state, folder), verbose)
        trained, relations = time.monotonic(), np.array(state.params.relations)
        del state  # Makes room for ranking.

        rows = partition_job.block_rows(graph, settings)
        entities = partition_table.Entities(graph, pager.block, rows, settings.dim)
        results, by_relation = _evaluate(entities, relations, model, settings)
        results |= graph_scores.timings(history, began, read, trained)
        entities.export(folder)
        count = sum(sizes[f"{split}_edges"] for split in triples.SPLITS)
        edges = npy.Blocks((count, 3), np.int32, graph.edges())
        arrays = {"relations": relations, "types": graph.types, "edges": edges, "test": graph.test}
        finish_beside(folder, graph.names, arrays, by_relation, results)
    for spent in ("buckets", "checkpoints"):
        shutil.rmtree(folder / spent, ignore_errors=True)
    return GraphModel.load(folder).with_scorer(requested.scorer)


@contextlib.contextmanager
def _imported(parts: dict, folder: Path, settings: BigGraph) -> Iterator[buckets.Graph]:
    """An import is hidden until its run has begun, so that a refused one leaves nothing."""
    kept, fresh, count = folder / "buckets", folder / ".buckets", settings.partitions
    if kept.exists():
        yield buckets.Graph(kept)
        return
    admit = functools.partial(partition_job.admit, settings=settings)
    admit(triple_inputs.lines(parts) / math.comb(count, 2))
    try:
        log.info(f"Sorting the edges into buckets, for {count} parts.")
        buckets.write(parts, fresh, count, settings.seed, admit, **settings.layout)
        yield (graph := buckets.Graph(fresh))
        graph.folder = fresh.rename(kept)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)


def _evaluate(
    entities: partition_table.Entities, relations: np.ndarray, model: method.Model, settings: Any
) -> tuple[dict, dict]:
    """Validation and test share one pass over the parts."""
    graph, watched = entities.graph, graph_scores.watched(entities.graph.valid, settings.seed)
    edges = np.concatenate([watched, graph.test])
    ranks = partition_table.ranks(edges, entities, relations, model, settings)
    valid, test = np.split(ranks, [len(watched)], 1)
    results, by_relation = graph_scores.report(graph.test, test, graph.names.relations, settings)
    first = {"valid_score": float(np.mean(1 / valid[1]))}
    return first | results | graph.sizes | graph.counts, by_relation
