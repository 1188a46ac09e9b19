"""BigGraph for a graph that is larger than memory: import, training, ranking and export stream."""

import contextlib
import functools
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..biggraph import model as method
from ..errors import InputError
from ..evaluation import ranking
from ..io import buckets, files, npy, runs, triples
from ..settings import BigGraph
from ..training import devices, loop
from . import graph_job, graph_scores, partition_job, run
from .graph_model import GraphModel, read_contents

_WINDOW = 1 << 24
"""The numbers in the rivals that are ranked against at a time."""

log = logging.getLogger(__name__)


def fit(
    data: triples.Triples, requested: BigGraph, folder: Path | None, verbose: bool
) -> GraphModel:
    if folder is None:
        raise InputError("partitions needs a workdir to keep them in.")
    if devices.mesh().is_multi_process:
        raise InputError("partitions is for one machine. Several machines can use shard.")
    began = time.monotonic()
    parts = buckets.given(
        data, {name: getattr(requested, name) for name in ("entity_types", "entity_labels")}
    )
    layout = {name: getattr(requested, name) for name in ("columns", "header", "encoding")}
    inputs = [[buckets.fingerprint(parts, **layout)]]
    settle = functools.partial(run.settle, folder, "biggraph", requested, data=data, inputs=inputs)
    settle(requested)  # Refuses other input before the long import.
    if runs.is_finished(folder):
        return GraphModel.load(folder).with_scorer(requested.scorer)

    with _imported(parts, folder, requested, layout) as graph:
        read, sizes = time.monotonic(), graph.sizes
        graph_scores.tell(sizes, graph.counts)
        settings: Any
        settings, record = settle(
            graph_job.resolve(requested, sizes["entities"], sizes["train_edges"])
        )
        model = graph_job.model(settings)
        partition_job.require_room(graph, model, settings, folder)
        job, state = partition_job.job(graph, model, settings, folder)
        run.begin(folder, record, job, state)
    pager: Any = job.pager
    with contextlib.closing(pager):
        state, history = loop.train(run.task(settings, job, state, folder), verbose)
    trained, relations = time.monotonic(), np.array(state.params.relations)
    del state

    entities = _Entities(
        graph, pager.block, partition_job.block_rows(graph, settings), settings.dim
    )
    watched = graph_scores.watched(graph.valid, settings.seed)
    ranks = _ranks(
        graph, np.concatenate([watched, graph.test]), entities, relations, model, settings
    )
    results, by_relation = graph_scores.report(
        graph.test, ranks[:, len(watched) :], graph.names.relations, settings
    )
    results = (
        {"valid_score": float(np.mean(1 / ranks[1, : len(watched)]))}
        | results
        | sizes
        | graph.counts
    )
    results |= graph_scores.timings(history, began, read, trained)

    contents = functools.cache(functools.partial(read_contents, folder.absolute()))
    result = GraphModel(
        results, record, settings, contents, graph.test, by_relation, requested.scorer
    )
    _export(result, graph, entities, relations, folder)
    for spent in (graph.folder, folder / "checkpoints"):
        shutil.rmtree(spent)
    return result


@contextlib.contextmanager
def _imported(
    parts: dict, folder: Path, settings: BigGraph, layout: dict
) -> Iterator[buckets.Graph]:
    """An import is hidden until its run has begun, so that a refused one leaves nothing."""
    kept, fresh = folder / "buckets", folder / ".buckets"
    if kept.exists():
        yield buckets.Graph(kept)
        return
    try:
        log.info(f"Sorting the edges into buckets, for {settings.partitions} parts.")
        buckets.write(parts, fresh, settings.partitions, settings.seed, **layout)
        yield (graph := buckets.Graph(fresh))
        graph.folder = fresh.rename(kept)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)


class _Entities:
    """The trained vectors, read from their parts a block at a time."""

    def __init__(self, graph: buckets.Graph, block: Callable, rows: int, dim: int) -> None:
        self._starts, self._block, self._rows, self.dim = graph.starts, block, rows, dim

    def blocks(self) -> Iterator[np.ndarray]:
        return (self._read(*place) for place in self._places())

    def take(self, ids: np.ndarray) -> np.ndarray:
        """`ids` are in rising order."""
        found = [np.zeros((0, self.dim), np.float32)]
        for part, first, last in self._places():
            if len(here := ids[slice(*ids.searchsorted([first, last]))]):
                found.append(self._read(part, first, last)[here - first])
        return np.concatenate(found)

    def _places(self) -> Iterator[tuple[int, int, int]]:
        for part, (start, end) in enumerate(zip(self._starts, self._starts[1:], strict=False)):
            yield from (
                (part, first, min(end, first + self._rows))
                for first in range(start, end, self._rows)
            )

    def _read(self, part: int, first: int, last: int) -> np.ndarray:
        return self._block(part, (first - self._starts[part]) // self._rows)[
            : last - first, : self.dim
        ]


def _ranks(
    graph: buckets.Graph,
    edges: triples.Edges,
    entities: _Entities,
    relations: np.ndarray,
    model: method.Model,
    settings: Any,
) -> np.ndarray:
    """Raw and filtered. The rivals that beat the truth are counted a window of them at a time."""
    sample = graph_scores.sample(graph.types, settings)
    rivals = np.arange(len(graph.types), dtype=np.int32) if sample is None else np.sort(sample)
    ends, width = np.unique(edges[:, ::2]), min(len(rivals), max(1, _WINDOW // settings.dim))
    is_rival = np.zeros(len(graph.types), bool)
    is_rival[rivals] = True
    known = np.concatenate([ranking.bearing(some, edges, is_rival) for some in graph.edges()])
    of_ends, score, ranks = (
        entities.take(ends),
        graph_scores.scorer(model),
        np.ones((2, len(edges), 2)),
    )
    for window in np.split(rivals, range(width, len(rivals), width)):
        # A small graph of the window's entities and then the edges' own, all of one shape.
        spare, rows = width - len(window), np.full(len(graph.types), -1, np.int32)
        rows[ends], rows[window] = width + np.arange(len(ends)), np.arange(len(window))
        table = np.concatenate([np.pad(entities.take(window), [(0, spare), (0, 0)]), of_ends])
        types = np.concatenate(
            [graph.types[window], np.full(spare, -1, np.int32), graph.types[ends]]
        )
        asked, true = (np.stack([rows[e[:, 0]], e[:, 1], rows[e[:, 2]]], 1) for e in (edges, known))
        rank = ranking.ranker(
            score, ranking.Known(true[(true >= 0).all(1)]), types, np.arange(width)
        )
        ranks += np.array(rank(devices.replicated(method.Params(table, relations)), asked)) - 1  # type: ignore[arg-type]
    return ranks


def _export(
    model: GraphModel,
    graph: buckets.Graph,
    entities: _Entities,
    relations: np.ndarray,
    folder: Path,
) -> None:
    """The same files as a run in memory has."""
    with (
        files.atomic(folder / "names.txt") as stream,
        (graph.folder / "names.txt").open("rb") as names,
    ):
        shutil.copyfileobj(names, stream)
    with files.atomic(folder / "embeddings.npy") as stream:
        npy.write(
            stream, npy.Blocks((len(graph.types), entities.dim), np.float32, entities.blocks())
        )
    count = sum(graph.sizes[f"{split}_edges"] for split in triples.SPLITS)
    edges = npy.Blocks((count, 3), np.int32, graph.edges())
    model.finish_beside(folder, graph.names, relations, graph.types, edges)
