"""Names with their vectors: what every method ends in."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, overload

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from . import search
from .errors import InputError, UnknownName, require_choice, suggest
from .io import files
from .io import vectors as vector_files

Neighbours = list[tuple[str, float]]
"""Names with their scores, best first."""


class Embedding:
    """`vectors[i]` is the float32 vector of `names[i]`. Searches are exact, and by cosine."""

    def __init__(self, names: Iterable[str], vectors: ArrayLike) -> None:
        self.names = tuple(names)
        self.vectors = np.asarray(vectors, np.float32).view()
        self.vectors.flags.writeable = False  # Searches keep a normalised copy.
        self.rows = {name: row for row, name in enumerate(self.names)}
        if self.vectors.ndim != 2 or len(self.vectors) != len(self) or not self.vectors.size:
            raise InputError(f"{len(self)} names do not fit vectors of shape {self.vectors.shape}.")
        if not all(isinstance(name, str) for name in self.names):
            raise InputError("Names must be strings.")
        if len(self.rows) < len(self):
            repeated = next(name for row, name in enumerate(self.names) if self.rows[name] != row)
            raise InputError(f"The name {repeated!r} occurs more than once.")
        if not (finite := np.isfinite(self.vectors).all(1)).all():
            raise InputError(f"The vector of {self.names[finite.argmin()]!r} is not finite.")

    @classmethod
    def load(cls, path: files.Location, limit: int | None = None, encoding: str = "utf-8") -> Self:
        """The first `limit` rows of a run's folder, or of a word2vec, GloVe or `.vec` file."""
        return cls(*vector_files.read(path, limit, encoding))

    def save(self, path: files.Location, format: str | None = None) -> None:
        """Writes word2vec "text" or "binary", or an "npy" folder; by default as `path` suggests."""
        vector_files.write(path, self.names, self.vectors, format)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self.rows

    def __repr__(self) -> str:
        return f"Embedding({len(self)} names, dim={self.vectors.shape[1]})"

    def __getitem__(self, names: str | Sequence[str]) -> Float[np.ndarray, "*names dim"]:
        return self.vectors[self.row(names) if isinstance(names, str) else self._ids(names)]

    def row(self, name: str) -> int:
        if name not in self.rows:
            raise UnknownName(f"{name!r} is not in the embedding.{suggest(name, self.rows, 3)}")
        return self.rows[name]

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two names' vectors."""
        return float(self._unit[self.row(a)] @ self._unit[self.row(b)])

    @overload
    def nearest(self, names: str, k: int = 10) -> Neighbours: ...  # type: ignore[overload-overlap]
    @overload
    def nearest(self, names: Sequence[str], k: int = 10) -> list[Neighbours]: ...
    def nearest(self, names: str | Sequence[str], k: int = 10) -> Neighbours | list[Neighbours]:
        """The k nearest other names: one list for a name, or one for each of many."""
        if isinstance(names, str):
            return self.nearest([names], k)[0]
        ids = self._ids(names)
        return self._search(self._unit[ids], k, ids[:, None].tolist())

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
        query = self._unit[added].sum(0) - self._unit[taken].sum(0)
        if np.linalg.norm(query) < 1e-6:
            raise InputError("These terms sum to zero, which has no nearest name.")
        return self._search(search.unit(query[None]), k, [[*added, *taken]])[0]

    def analogy(self, a: str, b: str, c: str, k: int = 10, method: str = "3cosadd") -> Neighbours:
        """a is to b as c is to what? `method` is "3cosadd" or "3cosmul"."""
        require_choice("method", method, search.ANALOGY_SCORES)
        ids = self._ids([a, b, c])
        return self._search(self._unit[ids][None], k, [[*ids]], search.ANALOGY_SCORES[method])[0]

    @functools.cached_property
    def _unit(self) -> np.ndarray:
        return search.unit(self.vectors)

    @functools.cached_property
    def _candidates(self) -> jax.Array:
        return jax.device_put(self._unit)

    def _ids(self, names: str | Sequence[str]) -> np.ndarray:
        return np.array([self.row(n) for n in ([names] if isinstance(names, str) else names)], int)

    def _search(
        self, queries: np.ndarray, k: int, excluded: list[list[int]], score: Callable = search.dot
    ) -> list[Neighbours]:
        if k < 1:
            raise InputError(f"k is {k}; it must be at least 1.")
        if not excluded:
            return []
        # Sizes are rounded up so that calls of about the same size share one compiled search.
        size = 1 << (len(queries) - 1).bit_length()
        spare = -len(queries) % max(min(size, search.QUERY_BLOCK), size // 8)
        padded = np.concatenate([queries, queries[:1].repeat(spare, 0)])
        scores, ids = jax.device_get(
            search.top_k(padded, self._candidates, k + max(3, len(excluded[0])), score)
        )
        return [
            [(self.names[i], s) for i, s in zip(row, values, strict=True) if i not in skip][:k]
            for row, values, skip in zip(ids.tolist(), scores.tolist(), excluded, strict=False)
        ]
