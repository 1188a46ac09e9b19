"""Vectors for the nodes of a plain graph."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ... import search
from ...embedding import Embedding
from ...errors import require_choice
from ...io import runs
from .. import summaries
from ..model import Arrays, EmbeddingModel, write_files
from .settings import NetMF, Node2Vec


@dataclasses.dataclass(frozen=True, eq=False)
class NodeModel(EmbeddingModel[Node2Vec | NetMF]):
    """`params` has skip-gram's tables "input" and "output", or NetMF's "nodes"."""

    groups: np.ndarray = dataclasses.field(repr=False)
    """Each node's first label, or an empty string."""

    def for_nodes(self, names: tuple[str, ...]) -> Self:
        """With a row for each of `names`, which is zero if this model has none."""
        if names == self.embedding.names:
            return self
        place = {name: row for row, name in enumerate(self.embedding.names)}
        rows = np.array([place.get(name, -1) for name in names])
        params = {name: np.pad(x, [(0, 1), (0, 0)])[rows] for name, x in self.params.items()}
        embedding = Embedding(names, vectors(params, self.settings))
        groups = np.append(self.groups, "")[rows]
        return dataclasses.replace(self, embedding=embedding, params=params, groups=groups)

    def export(self, table: str) -> Embedding:
        """node2vec's "input", "output" or "mean"; or NetMF's one table, "nodes"."""
        return Embedding(self.embedding.names, vectors(self.params, self.settings, table))

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        yield from summaries.results(self.results)
        yield from summaries.neighbours(self.embedding, examples)

    def write(self, folder: Path) -> None:
        write_files(folder, self.embedding, {**self.params, "groups": self.groups})

    @classmethod
    def reopen(cls, folder: Path, settings: Node2Vec | NetMF) -> Self:
        groups = (arrays := runs.read_model(folder)).pop("groups")
        return cls(settings, Embedding.load(folder), arrays, groups)


def vectors(params: Arrays, settings: Node2Vec | NetMF, table: str | None = None) -> np.ndarray:
    if isinstance(settings, NetMF):
        require_choice("table", table or "nodes", ["nodes"])
        # A run of format 1 holds the factors.
        x = params["nodes"] if "nodes" in params else params["u"] * params["s"] ** settings.power
    else:
        table = table or settings.export
        require_choice("table", table, ("input", "output", "mean"))
        x = params[table] if table in params else (params["input"] + params["output"]) / 2
    return search.unit(x) if settings.normalize else x
