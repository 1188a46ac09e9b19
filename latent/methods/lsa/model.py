"""A latent semantic analysis: its searches, and its files."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ...embedding import Embedding, Neighbours
from ...errors import InputError, require_choice
from ...io import corpus, documents, runs
from ...text import lsa
from .. import summaries
from ..model import Model, write_files
from .settings import LSA


class Hit(NamedTuple):
    id: str
    score: float
    snippet: str


@dataclasses.dataclass(frozen=True, eq=False)
class LSAModel(Model[LSA]):
    words: tuple[str, ...] = dataclasses.field(repr=False)
    params: lsa.Params = dataclasses.field(repr=False)
    documents: Embedding
    snippets: Sequence[str] = dataclasses.field(repr=False)

    @functools.cached_property
    def embedding(self) -> Embedding:
        """The words."""
        return Embedding(self.words, lsa.words(self.params, self.settings.power))

    def export(self, table: str) -> Embedding:
        require_choice("table", table, ("words", "documents"))
        return self.embedding if table == "words" else self.documents

    def count(self, texts: Iterable[str | Sequence[str]]) -> csr_array:
        """New documents x words. Words outside the vocabulary are left out."""
        if given := documents.counted(texts, self.words):
            return given.x.source
        ids = corpus.lookup(texts, self._rows, self.settings.tokenizer)
        return lsa.count(ids, len(self.words))

    def weigh(self, texts: Iterable[str | Sequence[str]]) -> csr_array:
        """New documents as rows of X."""
        options = self.settings.weighting, self.settings.normalize
        return lsa.weigh(self.count(texts), self.params.weights, *options)

    def encode(self, texts: str | Iterable[str | Sequence[str]]) -> np.ndarray:
        """Folds in new documents: a row for each text, list of tokens or sparse row of counts."""
        x = self.weigh([texts] if isinstance(texts, str) else texts)
        return lsa.documents(self.params, x, self.settings.power)

    def encode_file(self, path: str, encoding: str = "", **_: object) -> tuple[list, np.ndarray]:
        """The ids of a file's documents, and their rows."""
        if given := documents.counted(path, self.words):
            return list(given.row_names), self.encode(given.x.source)
        found = documents.of(path, encoding or self.settings.encoding, self.settings.text_field)
        if not found:
            raise InputError(f"{path} holds no documents.")
        return [d.id for d in found], self.encode(d.text for d in found)

    def search(self, text: str | Sequence[str], k: int = 10) -> list[Hit]:
        """The k documents nearest to a free text, by cosine."""
        query = self.encode([text])
        if not query.any():
            raise InputError("None of those words is in the vocabulary.")
        return self._hits(self.documents.nearest_to(query, k)[0])

    def similar(self, document: str, k: int = 10) -> list[Hit]:
        """The k other documents nearest to the one of that id."""
        if not self.documents.vectors[self.documents.row(document)].any():
            raise InputError(f"The document {document!r} has no word of the vocabulary.")
        return self._hits(self.documents.nearest(document, k))

    def topic(self, number: int, k: int = 10) -> Neighbours:
        """The k words of most weight, of either sign, in a singular vector. The first is 0."""
        if not 0 <= number < len(self.params.s):
            raise InputError(f"The topics are 0 to {len(self.params.s) - 1}, not {number}.")
        weights = self.params.v[:, number]
        return [(self.words[i], float(weights[i])) for i in np.argsort(-abs(weights))[:k]]

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        yield from (*summaries.results(self.results), "")
        for number in range(min(6, len(self.params.s))):
            words = (f"-{word}" if weight < 0 else word for word, weight in self.topic(number, 8))
            yield f"Topic {number}: {' '.join(words)}"
        for text in examples:
            yield f"\nNearest to {text!r}:"
            yield from summaries.ranked(self.search(text, 4))

    def write(self, folder: Path) -> None:
        self.documents.save(folder / "documents", "npy")
        runs.write_json(folder / "snippets.json", self.snippets)
        write_files(folder, self.embedding, self.params._asdict())

    @classmethod
    def reopen(cls, folder: Path, settings: LSA) -> Self:
        words, vectors = Embedding.load(folder).names, Embedding.load(folder / "documents")
        snippets = runs.read_json(folder / "snippets.json")
        return cls(settings, words, lsa.Params(**runs.read_model(folder)), vectors, snippets)

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def _hits(self, found: Neighbours) -> list[Hit]:
        return [Hit(name, score, self.snippets[self.documents.row(name)]) for name, score in found]
