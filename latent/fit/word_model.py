"""A trained word2vec model, in memory and on disk."""

import dataclasses
import functools
from pathlib import Path
from typing import Self

from ..embedding import Embedding
from ..errors import InputError, require_choice
from ..io import files
from ..methods.word2vec.settings import Word2Vec
from ..text import word2vec
from ..text.vocabulary import Vocabulary
from . import trained


@dataclasses.dataclass(frozen=True, eq=False)
class WordModel(trained.Trained):
    """`settings` has every automatic choice filled in; `params` holds both tables."""

    settings: Word2Vec
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: word2vec.Params = dataclasses.field(repr=False)

    @functools.cached_property
    def embedding(self) -> Embedding:
        """The table that `settings.export` names."""
        return self.export(str(self.settings.export))

    def export(self, table: str) -> Embedding:
        """The "input" table (U for skip-gram, V for CBOW), the "output" table, or their "mean"."""
        require_choice("table", table, ("input", "output", "mean"))
        inputs, outputs = word2vec.by_role(str(self.settings.architecture), *self.params)
        vectors = {"input": inputs, "output": outputs}.get(table)
        return Embedding(
            self.vocabulary.names, (inputs + outputs) / 2 if vectors is None else vectors
        )

    def finish(self, folder: Path) -> None:
        arrays = {"counts": self.vocabulary.counts, **self.params._asdict()}
        trained.finish(folder, self.embedding, arrays, self.results)

    @classmethod
    def load(cls, workdir: files.Location) -> Self:
        results, record, settings, arrays = trained.reopen(Path(workdir), Word2Vec)
        vocabulary = Vocabulary(Embedding.load(workdir).names, arrays["counts"])
        if len(vocabulary.names) != len(arrays["u"]):
            raise InputError(f"{workdir}: names.txt and model.npz do not belong together.")
        return cls(results, record, settings, vocabulary, word2vec.Params(arrays["u"], arrays["v"]))
