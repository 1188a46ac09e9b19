"""A trained word2vec model, in memory and on disk."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..embedding import Embedding
from ..errors import InputError, require_choice
from ..io import files, runs
from ..settings import Word2Vec
from ..text import word2vec
from ..text.vocabulary import Vocabulary
from . import run


@dataclasses.dataclass(frozen=True, eq=False)
class WordModel:
    """`settings` has every automatic choice filled in; `params` holds both tables."""

    settings: Word2Vec
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: word2vec.Params = dataclasses.field(repr=False)
    results: run.Results
    record: dict[str, Any] = dataclasses.field(repr=False)
    """The contents of the run's `config.json`."""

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

    def save(self, workdir: files.Location) -> None:
        """Stores the model in a new folder, as a finished run."""
        folder = Path(workdir)
        with runs.claim(folder):
            if (folder / "config.json").exists():
                raise InputError(f"{folder} already holds a run. Choose another folder.")
            runs.write_config(folder, **self.record)
            self.finish(folder)

    def finish(self, folder: Path) -> None:
        """Completes the run that this process holds at `folder`."""
        arrays = {"counts": self.vocabulary.counts, **self.params._asdict()}
        run.finish(folder, self.embedding, arrays, self.results)

    @classmethod
    def load(cls, workdir: files.Location) -> Self:
        folder = Path(workdir)
        record = runs.read_config(folder)
        if not runs.is_finished(folder):
            raise InputError(f"{folder} is not finished. Its command resumes it.")
        arrays: dict[str, Any] = runs.read_model(folder)
        return cls(
            Word2Vec.of({k: v for k, v in record["config"].items() if k != "data"}),
            Vocabulary(Embedding.load(folder).names, np.asarray(arrays["counts"])),
            word2vec.Params(arrays["u"], arrays["v"]),
            runs.read_json(folder / "results.json"),
            record,
        )
