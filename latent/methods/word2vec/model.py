"""A trained word2vec model, in memory and on disk."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ...embedding import Embedding
from ...errors import InputError, require_choice
from ...io import runs
from ...splits import SeenText
from ...text import word2vec
from ...text.vocabulary import Vocabulary
from .. import summaries
from ..model import Model, write_files
from .settings import Word2Vec


@dataclasses.dataclass(frozen=True, eq=False)
class WordModel(Model[Word2Vec]):
    """`params` holds both tables."""

    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: word2vec.Params = dataclasses.field(repr=False)
    seen: SeenText = dataclasses.field(default_factory=SeenText, repr=False)
    """What a run that continues this one must not hold out."""

    @functools.cached_property
    def embedding(self) -> Embedding:
        """The table that `settings.export` names."""
        return self.export(self.settings.export)

    def export(self, table: str) -> Embedding:
        """The "input" table (U for skip-gram, V for CBOW), the "output" table, or their "mean"."""
        require_choice("table", table, ("input", "output", "mean"))
        inputs, outputs = word2vec.by_role(self.settings.architecture, *self.params)
        vectors = {"input": inputs, "output": outputs}.get(table)
        return Embedding(
            self.vocabulary.names, (inputs + outputs) / 2 if vectors is None else vectors
        )

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        return summaries.words(self.results, self.embedding, examples)

    def write(self, folder: Path) -> None:
        arrays = {"counts": self.vocabulary.counts, **self.params._asdict()}
        seen = {"seen": self.seen.hashes, "seen_within": np.array(self.seen[1:])}
        write_files(folder, self.embedding, arrays | seen)

    @classmethod
    def reopen(cls, folder: Path, settings: Word2Vec) -> Self:
        arrays = runs.read_model(folder)
        vocabulary = Vocabulary(Embedding.load(folder).names, arrays["counts"])
        if len(vocabulary.names) != len(arrays["u"]):
            raise InputError(f"{folder}: names.txt and model.npz do not belong together.")
        seen = SeenText()
        if "seen" in arrays:
            seen = SeenText(arrays["seen"], *arrays["seen_within"].tolist())
        return cls(settings, vocabulary, word2vec.Params._make(map(arrays.get, "uv")), seen)
