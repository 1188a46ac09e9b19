"""Ranks with, and exports, a table of entities that is on disk in parts."""

import itertools
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ....biggraph import model as biggraph
from ....io import npy, writing
from ....io.triples import Edges
from ....training import devices
from .. import evaluation, ranking
from ..settings import BigGraph
from .buckets import Buckets

_WINDOW = 1 << 24
"""The numbers in the candidates that are ranked against at a time."""


class Entities:
    """`block(part, number)` gives so many `rows` of a part, whose first columns are vectors."""

    def __init__(self, graph: Buckets, block: Callable, rows: int, dim: int) -> None:
        self.graph, self._block, self._dim = graph, block, dim
        self._spans = [
            (part, number, first, min(end, first + rows))
            for part, (start, end) in enumerate(itertools.pairwise(graph.starts.tolist()))
            for number, first in enumerate(range(start, end, rows))
        ]

    def blocks(self) -> Iterator[np.ndarray]:
        for part, number, first, last in self._spans:
            yield self._block(part, number)[: last - first, : self._dim]

    def take(self, ids: np.ndarray) -> np.ndarray:
        """`ids` are in rising order."""
        found = []
        for part, number, first, last in self._spans:
            if len(here := ids[slice(*ids.searchsorted([first, last]))]):
                found.append(self._block(part, number)[here - first, : self._dim])
        return np.concatenate(found)

    def export(self, folder: Path) -> None:
        """The same two files as a table in memory gives."""
        names = self.graph.folder / "names.txt"
        with writing.atomic(folder / "names.txt") as stream, names.open("rb") as listed:
            shutil.copyfileobj(listed, stream)
        shape = len(self.graph.types), self._dim
        with writing.atomic(folder / "embeddings.npy") as stream:
            npy.write(stream, npy.Blocks(shape, np.float32, self.blocks()))


def ranks(
    edges: Edges,
    entities: Entities,
    relations: np.ndarray,
    model: biggraph.Model,
    settings: BigGraph,
) -> np.ndarray:
    """Raw and filtered. The candidates that beat the truth are counted a window at a time."""
    kinds, score = entities.graph.types, evaluation.scorer(model)
    sample = evaluation.sample(kinds, settings)
    candidates = np.arange(len(kinds), dtype=np.int32) if sample is None else np.sort(sample)
    is_candidate = np.zeros(len(kinds), bool)
    is_candidate[candidates] = True
    known = np.vstack(
        [ranking.bearing(some, edges, is_candidate) for some in entities.graph.edges()]
    )
    ends, width = np.unique(edges[:, ::2]), min(len(candidates), max(1, _WINDOW // settings.dim))
    of_ends, total = entities.take(ends), np.ones((2, len(edges), 2))
    for window in np.split(candidates, range(width, len(candidates), width)):
        # A small graph of the window's entities and then the edges' own, all of one shape.
        spare, rows = (0, width - len(window)), np.full(len(kinds), -1, np.int32)
        rows[ends], rows[window] = width + np.arange(len(ends)), np.arange(len(window))
        table = np.vstack([np.pad(entities.take(window), [spare, (0, 0)]), of_ends])
        types = np.append(np.pad(kinds[window], spare, constant_values=-1), kinds[ends])
        asked, true = (np.stack([rows[e[:, 0]], e[:, 1], rows[e[:, 2]]], 1) for e in (edges, known))
        present = ranking.Known(true[(true >= 0).all(1)])
        rank = ranking.ranker(score, present, types, np.arange(width))
        total += np.array(rank(devices.place(biggraph.Params._make([table, relations])), asked)) - 1
    return total
