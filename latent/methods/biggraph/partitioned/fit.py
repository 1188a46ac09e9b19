"""A run in partitions, from triples in files to a model in its folder."""

import contextlib
import functools
import logging
import math
import shutil
from pathlib import Path

import numpy as np

from ....errors import InputError
from ....io import npy, runs, triple_inputs, triples
from ....training import devices, loop
from ... import run
from ...model import Results
from .. import evaluation, job, summary
from ..model import GraphModel
from ..settings import BigGraph
from . import buckets, schedule, table

log = logging.getLogger(__name__)


class Partitioned(run.Stages[BigGraph, GraphModel]):
    """The input is known by its bytes, so that other input is refused before the long import."""

    def __init__(self, run: run.Run[BigGraph], data: triples.Triples) -> None:
        super().__init__(run)
        if run.folder is None:
            raise InputError("partitions needs a workdir to keep them in.")
        if devices.mesh().is_multi_process:
            raise InputError("partitions is for one machine. Several machines can use shard.")
        self.folder, self.parts = (
            run.folder.absolute(),
            triple_inputs.given(data, self.settings.extras),
        )
        run.closing.callback(self._tidy)

    def identity(self) -> run.Identity:
        return [[triple_inputs.fingerprint(self.parts, **self.settings.layout)]]

    def validation(self) -> run.Identity:
        graph = self.graph
        edges = sum(graph.sizes[f"{split}_edges"] for split in triples.SPLITS)
        return evaluation.identity(graph.valid, graph.types, edges, self.settings)

    def resolve(self) -> BigGraph:
        self.graph = self._imported()
        sizes = self.graph.sizes
        log.info(summary.read(sizes, self.graph.counts))
        accelerated = devices.are_accelerators()
        return self.settings.resolved(sizes["entities"], sizes["train_edges"], accelerated)

    def train(self) -> GraphModel:
        graph, settings = self.graph, self.settings
        self.pure = job.model(settings)
        schedule.require_space(graph, self.pure, settings, self.folder)
        self.kept = evaluation.kept(graph.sizes, graph.overlap, settings)
        rate = loop.throughput(self._descend(graph, settings, None), "edges")
        results: Results = {"learned_edges": self.kept, "edges_per_second": rate}
        model = GraphModel(settings, self.folder, graph.test, results=results)
        return model.with_code(self.run.requested)

    def score(self, model: GraphModel) -> Results:
        """Validation and test share one pass over the parts."""
        graph, watched = self.graph, evaluation.watched(self.graph.valid, self.settings.seed)
        if not len(edges := np.concatenate([watched, graph.test])):
            return {**graph.sizes, **graph.counts}
        ranks = table.ranks(edges, self.entities, self.tables.relations, self.pure, self.settings)
        valid, test = np.split(ranks, [len(watched)], 1)
        results = evaluation.report(model, [*test], graph.names.relations, graph.overlap)
        results["valid_score"] = np.mean(1 / valid[1]) if len(watched) else None
        return results | graph.sizes | graph.counts

    def refit(self, model: GraphModel) -> GraphModel:
        """The first parts stay as they are, so that a resumed run scores the same model."""
        if more := self.kept - self.graph.sizes["train_edges"]:
            log.info(summary.REFITTING)
            self._descend(self.graph.including(more), self.settings.briefly(), self.tables)
        return model

    def write(self, model: GraphModel, folder: Path) -> None:
        graph = self.graph
        self.entities.export(folder)
        count = sum(graph.sizes[f"{split}_edges"] for split in triples.SPLITS)
        edges = npy.Blocks((count, 3), np.int32, graph.edges())
        model.write_rest(folder, graph.names, self.tables.relations, graph.types, edges)

    def _descend(
        self, graph: buckets.Buckets, settings: BigGraph, start: schedule.Start | None
    ) -> list[loop.Metrics]:
        place = self.run.checkpoints or self.folder
        made, state, pager = schedule.job(graph, self.pure, settings, place, start)
        self.run.begin(made, state)
        graph.folder = graph.folder.rename(self.folder / "buckets")
        with contextlib.closing(pager):
            state, history = self.run.train(made, state)
        self.tables = schedule.Start(pager.block, np.array(state.params.relations))
        self.entities = table.Entities(self.graph, pager.block, pager.block_rows, settings.dim)
        return history

    def _imported(self) -> buckets.Buckets:
        """An import is hidden until its run has begun, so that a refused one leaves nothing."""
        if (self.folder / "buckets").exists():
            return buckets.Buckets(self.folder / "buckets")
        settings, fresh, count = self.settings, self.folder / ".buckets", self.settings.partitions
        admit = functools.partial(schedule.admit, settings=settings)
        admit(triple_inputs.lines(self.parts) / math.comb(count, 2))
        log.info(f"Sorting the edges into buckets, for {count} parts.")
        buckets.write(
            self.parts, fresh, count, settings.seed, admit, settings.held_out, **settings.layout
        )
        return buckets.Buckets(fresh)

    def _tidy(self) -> None:
        spent = (
            ["buckets", "checkpoints", "refitting/checkpoints"]
            if runs.is_finished(self.folder)
            else []
        )
        for name in (".buckets", *spent):
            shutil.rmtree(self.folder / name, ignore_errors=True)
