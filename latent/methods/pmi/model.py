"""The factors of a co-occurrence or similarity matrix."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from ...embedding import Embedding
from ...io import runs
from ...text import cooccurrence
from .. import summaries
from ..model import Model, write_files
from .settings import PMI


@dataclasses.dataclass(frozen=True, eq=False)
class PMIModel(Model[PMI]):
    names: tuple[str, ...] = dataclasses.field(repr=False)
    params: cooccurrence.Factors = dataclasses.field(repr=False)

    @functools.cached_property
    def embedding(self) -> Embedding:
        """The table that `settings.export` names."""
        return self.export(self.settings.export)

    def export(self, table: str) -> Embedding:
        """The "words", the "contexts" or their "mean"."""
        return Embedding(self.names, cooccurrence.vectors(self.params, table, self.settings.power))

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        return summaries.words(self.results, self.embedding, examples)

    def write(self, folder: Path) -> None:
        w, s, y, _ = self.params
        arrays = {"w": w, "s": s} | ({} if self.settings.symmetric else {"y": y})
        write_files(folder, self.embedding, arrays)

    @classmethod
    def reopen(cls, folder: Path, settings: PMI) -> Self:
        arrays = runs.read_model(folder)
        factors = cooccurrence.Factors(arrays["w"], arrays["s"], arrays.get("y", arrays["w"]))
        return cls(settings, Embedding.load(folder).names, factors)
