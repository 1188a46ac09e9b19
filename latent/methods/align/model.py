"""An alignment of two embeddings: its translations, their scores, and its files."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ... import search
from ...embedding import Embedding, Neighbours
from ...errors import InputError, require_choice
from ...io import runs, writing
from .. import summaries
from ..model import Arrays, Model, Results, write_files
from .settings import Align

SIDES = ("source", "target")


@dataclasses.dataclass(frozen=True, eq=False)
class AlignModel(Model[Align]):
    """`source` and `target` are in one space, as unit vectors.

    `params` has the orthogonal "rotation" of normalised source rows into the target's space; the
    "source" and "target" maps, which also whiten and reweight; each side's "crowding", r; and the
    rows of the "seeds".
    """

    source: Embedding
    target: Embedding
    params: Arrays = dataclasses.field(repr=False)

    @classmethod
    def of(cls, settings: Align, source: Embedding, target: Embedding, maps: dict) -> Self:
        """From two embeddings that share a space."""
        x, y = search.unit(source.vectors), search.unit(target.vectors)
        sides = Embedding(source.names, x), Embedding(target.names, y)
        return cls(settings, *sides, maps).with_crowding()

    def with_crowding(self) -> Self:
        from ... import align  # noqa: PLC0415

        x, y = self.source.vectors, self.target.vectors
        crowding = {
            "source_crowding": align.crowding(x, y),
            "target_crowding": align.crowding(y, x),
        }
        params = {name: np.asarray(value) for name, value in {**self.params, **crowding}.items()}
        return dataclasses.replace(self, params=params)

    @property
    def embedding(self) -> Embedding:
        return self.source

    def export(self, table: str) -> Embedding:
        require_choice("table", table, SIDES)
        return getattr(self, table)

    def translate(self, name: str, k: int = 10, reverse: bool = False) -> Neighbours:
        """The k best target names for a source name, by CSLS; or with `reverse`, the other way."""
        if k < 1:
            raise InputError(f"k is {k}; it must be at least 1.")
        here, there = (self.target, self.source) if reverse else (self.source, self.target)
        scores, ids = self._best(np.array([here.row(name)]), k, reverse)
        return [(there.names[i], s) for i, s in zip(ids[0], scores[0].tolist(), strict=True)]

    def evaluate(self, pairs: Sequence[tuple[str, str]]) -> Results:
        """P@1, 5 and 10, over the source names that have a listed translation in the target."""
        known = ((a, b) for a, b in pairs if a in self.source and b in self.target)
        listed = np.array([(self.source.row(a), self.target.row(b)) for a, b in known], int)
        rows = np.unique(listed.reshape(-1, 2)[:, 0])
        results: Results = {"coverage": len(rows) / len({a for a, _ in pairs})}
        if not len(rows):
            return results
        by_cosine = search.top_k(self.source.vectors[rows], self.target.vectors, 10)[1]
        results |= precisions(hits(rows, self._best(rows, 10)[1], listed), "")
        return results | precisions(hits(rows, by_cosine, listed), "cosine_")

    @functools.cached_property
    def dictionary(self) -> list[tuple[str, str, float]]:
        """Every source name, with its best translation and their CSLS."""
        scores, ids = self._best(np.arange(len(self.source)), 1)
        translations = (self.target.names[i] for i in ids[:, 0])
        return list(zip(self.source.names, translations, scores[:, 0].tolist(), strict=True))

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        yield from (*summaries.results(self.results), "")
        for name in summaries.spread(self.source, examples):
            yield summaries.listed(name, self.translate(name, 4))

    def write(self, folder: Path) -> None:
        self.target.save(folder / "target", "npy")
        with writing.atomic(folder / "dictionary.txt") as stream:
            stream.write("".join(f"{a}\t{b}\t{s:.4f}\n" for a, b, s in self.dictionary).encode())
        write_files(folder, self.source, self.params)

    @classmethod
    def reopen(cls, folder: Path, settings: Align) -> Self:
        source, target = Embedding.load(folder), Embedding.load(folder / "target")
        return cls(settings, source, target, runs.read_model(folder))

    def _best(self, rows: np.ndarray, k: int, reverse: bool = False) -> search.Best:
        here, there = SIDES[::-1] if reverse else SIDES
        x, r_x = self.export(here).vectors[rows], self.params[f"{here}_crowding"][rows]
        return search.csls(x, self.export(there).vectors, r_x, self.params[f"{there}_crowding"], k)


def hits(rows: np.ndarray, best: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Whether each of the `best` targets of each of those source `rows` makes a `listed` pair."""
    sources, targets = listed.astype(np.int64).T
    return np.isin(rows.astype(np.int64)[:, None] << 32 | best, sources << 32 | targets)


def precisions(right: np.ndarray, prefix: str) -> Results:
    return {f"{prefix}precision_at_{k}": float(right[:, :k].any(1).mean()) for k in (1, 5, 10)}
