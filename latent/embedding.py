"""Names with their vectors: what every method ends in."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Self, overload

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from . import mapped, search
from .errors import InputError, UnknownName, require_choice, suggest
from .io import files, vector_folder
from .io import vectors as vector_files

Neighbours = list[tuple[str, float]]
"""Names with their scores, best first."""
Blocks = Iterator[tuple[int, np.ndarray]]

_MANY = 100_000
"""Names among which a close one is sought, and beyond which they are indexed only on demand."""
_SCANS = 16
"""Passes over the names that cost about as much as indexing them."""


class Embedding:
    """`vectors[i]` is the float32 vector of `names[i]`. Searches are exact, and by cosine.

    float32 `vectors` are not copied, and may be a mapped file. They must not change afterwards.
    """

    def __init__(self, names: Iterable[str], vectors: ArrayLike) -> None:
        self._take(names, vectors, None)

    def _take(self, names: Iterable[str], vectors: ArrayLike, blocks: Blocks | None) -> None:
        self.names = tuple(names)
        self.vectors = np.asarray(vectors, np.float32).view()
        self.vectors.flags.writeable = False  # Searches keep their lengths.
        if self.vectors.ndim != 2 or len(self.vectors) != len(self) or not self.vectors.size:
            raise InputError(f"{len(self)} names do not fit vectors of shape {self.vectors.shape}.")
        if not all(map(isinstance, self.names, itertools.repeat(str))):
            raise InputError("Names must be strings.")
        if repeated := vector_files.repeats(self.names):
            raise InputError(f"The name {self.names[repeated[0]]!r} occurs more than once.")
        self._scales = _inverse_lengths(blocks or mapped.blocks(self.vectors), len(self))
        self._scans = 0
        if (faulty := np.isnan(self._scales)).any():
            raise InputError(f"The vector of {self.names[faulty.argmax()]!r} is not finite.")

    @classmethod
    def load(cls, path: files.Location, limit: int | None = None, encoding: str = "utf-8") -> Self:
        """The first `limit` rows of a run's folder, or of a word2vec, GloVe or `.vec` file."""
        names, vectors = vector_files.read(path, limit, encoding, unread=True)
        embedding = cls.__new__(cls)  # One pass gives both the lengths and the checksums.
        embedding._take(names, vectors, vector_folder.checked_blocks(vectors))
        return embedding

    def save(self, path: files.Location, format: str | None = None) -> None:
        """Writes word2vec "text" or "binary", or an "npy" folder; by default as `path` suggests."""
        vector_files.write(path, self.names, self.vectors, format)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def __repr__(self) -> str:
        return f"Embedding({len(self)} names, dim={self.vectors.shape[1]})"

    def __getitem__(self, names: str | Sequence[str]) -> Float[np.ndarray, "*names dim"]:
        return self.vectors[self.row(names) if isinstance(names, str) else self._ids(names)]

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        """The row of every name."""
        return dict(zip(self.names, range(len(self)), strict=True))

    def row(self, name: str) -> int:
        if (row := self._find(name)) is None:
            hint = suggest(name, self.names[:_MANY], 3)
            raise UnknownName(f"{name!r} is not in the embedding.{hint}")
        return row

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two names' vectors."""
        return float(np.dot(*self._unit(self._ids([a, b]))))

    @overload
    def nearest(self, names: str, k: int = 10) -> Neighbours: ...  # type: ignore[overload-overlap]
    @overload
    def nearest(self, names: Sequence[str], k: int = 10) -> list[Neighbours]: ...
    def nearest(self, names: str | Sequence[str], k: int = 10) -> Neighbours | list[Neighbours]:
        """The k nearest other names: one list for a name, or one for each of many."""
        if isinstance(names, str):
            return self.nearest([names], k)[0]
        ids = self._ids(names)
        return self._search(self._unit(ids), k, ids[:, None].tolist())

    def nearest_to(self, vectors: ArrayLike, k: int = 10) -> list[Neighbours]:
        """The k names nearest to each row of `vectors`."""
        queries = np.atleast_2d(np.asarray(vectors, np.float32))
        if queries.shape[1:] != self.vectors.shape[1:] or not np.isfinite(queries).all():
            raise InputError(f"Queries must be finite rows of {self.vectors.shape[1]} numbers.")
        return self._search(search.unit(queries), k, [[]] * len(queries))

    def arithmetic(
        self, positive: Sequence[str], negative: Sequence[str] = (), k: int = 10
    ) -> Neighbours:
        """The k other names nearest to the sum of unit vectors `positive` minus `negative`."""
        added, taken = self._ids(positive), self._ids(negative)
        query = self._unit(added).sum(0) - self._unit(taken).sum(0)
        if np.linalg.norm(query) < 1e-6:
            raise InputError("These terms sum to zero, which has no nearest name.")
        return self._search(search.unit(query[None]), k, [[*added, *taken]])[0]

    def analogy(self, a: str, b: str, c: str, k: int = 10, method: str = "3cosadd") -> Neighbours:
        """a is to b as c is to what? `method` is "3cosadd" or "3cosmul"."""
        require_choice("method", method, search.ANALOGY_SCORES)
        ids = self._ids([a, b, c])
        return self._search(self._unit(ids)[None], k, [[*ids]], search.ANALOGY_SCORES[method])[0]

    def _find(self, name: str) -> int | None:
        if len(self) <= _MANY or self._scans >= _SCANS:
            return self.rows.get(name)
        self._scans += 1
        try:
            return self.names.index(name)
        except ValueError:
            return None

    def _unit(self, ids: np.ndarray) -> np.ndarray:
        return self.vectors[ids] * self._scales[ids, None]

    def _ids(self, names: str | Sequence[str]) -> np.ndarray:
        return np.array([self.row(n) for n in ([names] if isinstance(names, str) else names)], int)

    def _search(
        self,
        queries: np.ndarray,
        k: int,
        excluded: list[list[int]],
        score: search.Score = search.dot,
    ) -> list[Neighbours]:
        if k < 1:
            raise InputError(f"k is {k}; it must be at least 1.")
        if not excluded:
            return []
        wanted = k + len(excluded[0])
        scores, ids = search.top_k(queries, self.vectors, wanted, score, self._scales)
        return [
            [(self.names[i], s) for i, s in zip(row, values, strict=True) if i not in skip][:k]
            for row, values, skip in zip(ids.tolist(), scores.tolist(), excluded, strict=True)
        ]


def _inverse_lengths(blocks: Blocks, rows: int) -> np.ndarray:
    """1 / |row|, in one pass. It is 1 for a row of about zero, and NaN for one not finite."""
    scales = np.empty(rows, np.float32)
    with np.errstate(all="ignore"):
        for start, block in blocks:
            squares = np.vecdot(block, block).astype(float)
            beyond = ~((squares > 1e-30) & (squares < np.inf))  # Beyond what float32 can square.
            squares[beyond] = np.square(block[beyond], dtype=float).sum(1)
            inverse = np.where(squares < 1e-75, 1, squares**-0.5)
            scales[start : start + len(block)] = np.where(np.isfinite(squares), inverse, np.nan)
    return scales
