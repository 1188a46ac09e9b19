"""A trained knowledge-graph model: its predictions, and its files."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import jax
import numpy as np
from numpy.typing import ArrayLike

from ... import search
from ...biggraph import model as biggraph
from ...biggraph import scorers
from ...embedding import Embedding
from ...errors import InputError, UnknownName, require_choice, suggest
from ...io import npy, runs, vector_folder
from ...io.triples import SPLITS, Edges, Names, contains
from .. import custom
from ..model import Model, Results
from . import summary
from .settings import BigGraph


class Prediction(NamedTuple):
    name: str
    score: float
    known: bool
    """Whether the edge is in the data, in any split."""


class Contents(NamedTuple):
    """All of a model that grows with its graph."""

    names: Names
    params: biggraph.Params
    types: np.ndarray
    edges: Edges


def scoring(settings: BigGraph, scorer: str | Callable | None) -> biggraph.Model:
    """The part of the pure model that scores edges."""
    built = scorers.compose(settings.operator, settings.comparator)
    chosen = scorers.from_function(custom.function(scorer)) if scorer else built
    return biggraph.Model(chosen, reciprocal=settings.reciprocal)


@dataclasses.dataclass(frozen=True, eq=False)
class GraphModel(Model[BigGraph]):
    """`edges` are those of train, valid and test, then any others that `init_from` trained on."""

    held: Contents | Path = dataclasses.field(repr=False)
    """A run in partitions is read from its folder, when its contents are first used."""
    test: Edges = dataclasses.field(repr=False)
    by_relation: dict[str, Results] = dataclasses.field(default_factory=dict, repr=False)
    ranks: list[float] = dataclasses.field(default_factory=list, repr=False)
    """The filtered rank of each test edge's destination, by the model that had not seen it."""
    scorer: str | Callable | None = None
    """The user's own scorer. A stored run only names it: see `with_scorer`."""

    names = property(lambda self: self.contents.names)
    params = property(lambda self: self.contents.params)
    types = property(lambda self: self.contents.types)
    edges = property(lambda self: self.contents.edges)

    @functools.cached_property
    def contents(self) -> Contents:
        return _read_contents(self.held) if isinstance(self.held, Path) else self.held

    @functools.cached_property
    def embedding(self) -> Embedding:
        return Embedding(self.names.entities, self.params.entities)

    @functools.cached_property
    def pure(self) -> biggraph.Model:
        """What the pure `score` and `score_candidates` take beside `params`."""
        if self.settings.scorer and not self.scorer:
            raise InputError(f"This run used the scorer {self.settings.scorer}; pass it again.")
        return scoring(self.settings, self.scorer)

    @property
    def trained(self) -> Edges:
        """The edges that this model, or one that it continues, has learned from."""
        train, valid, test = (int(self.results[f"{split}_edges"] or 0) for split in SPLITS)
        learned = self.results.get(
            "learned_edges", train + valid + test if self.settings.refit else train
        )
        return np.delete(self.edges, np.s_[learned : train + valid + test], axis=0)

    def with_scorer(self, scorer: str | Callable | None) -> Self:
        return dataclasses.replace(self, scorer=scorer)

    def with_code(self, requested: BigGraph) -> Self:
        return self.with_scorer(requested.scorer)

    def export(self, table: str) -> Embedding:
        """The "entities", or the "relations" with a reciprocal pair's rows side by side."""
        require_choice("table", table, ("entities", "relations"))
        flat = self.params.relations.reshape(len(self.names.relations), -1)
        return self.embedding if table == "entities" else Embedding(self.names.relations, flat)

    def score(self, triples: Iterable[Sequence[str]]) -> np.ndarray:
        """The score of each (source, relation, destination). Higher is likelier."""
        return self._score(self.ids(triples))

    def is_known(self, edges: Edges) -> np.ndarray:
        return contains(self.edges, edges)

    def ids(self, triples: Iterable[Sequence[str]]) -> Edges:
        """Rows of ids. A display name serves too, if only one entity or relation has it."""
        found = [[self._id(name, i) for i, name in enumerate(row[:3])] for row in triples]
        return np.array(found, np.int32).reshape(-1, 3)

    def predict(
        self, source: str | None, relation: str | None, destination: str | None, k: int = 10
    ) -> list[Prediction]:
        """The k best completions of the one part that is None.

        An entity is of a type that the relation is known to take on that side, and is the given
        entity itself only if the relation has a known loop.
        """
        question = source, relation, destination
        if question.count(None) != 1 or k < 1:
            raise InputError("Leave one of source, relation and destination open, and k from 1.")
        gap = question.index(None)
        edge = np.array([[0 if n is None else self._id(n, i) for i, n in enumerate(question)]])
        if gap == 1:
            names = self.names.relations
            scores = self._score(np.where([0, 1, 0], np.arange(len(names))[:, None], edge))
            best = np.argsort(-scores, kind="stable")[:k]
            scores = scores[best]
        else:
            names, (scores, best) = self.names.entities, self._complete(edge, gap, k)
        known = self.is_known(np.where(np.arange(3) == gap, best[:, None], edge))
        rows = zip(best, scores.tolist(), known.tolist(), strict=True)
        return [Prediction(names[i], score, is_known) for i, score, is_known in rows]

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        """`examples` are the relations whose held-out facts are shown."""
        yield from summary.scores(self) if len(self.test) else ["No edges were held out to test."]
        if self.ranks and self.settings.partitions == 1:
            yield from summary.facts(self, examples or self.names.relations)

    def write(self, folder: Path) -> None:
        vector_folder.write(folder, self.names.entities, self.params.entities)
        self.write_rest(folder, self.names, self.params.relations, self.types, self.edges)

    def write_rest(
        self,
        folder: Path,
        names: Names,
        relations: ArrayLike,
        types: np.ndarray,
        edges: Edges | npy.Blocks,
    ) -> None:
        """All but the entities, from contents that need not be in memory."""
        runs.write_json(folder / "names.json", names._replace(entities=())._asdict())
        runs.write_json(folder / "by_relation.json", self.by_relation)
        flat = np.reshape(relations, (len(names.relations), -1))
        Embedding(names.relations, flat).save(folder / "relations", "npy")
        tested = {"test": self.test, "ranks": np.array(self.ranks, np.float32)}
        runs.write_model(folder, relations=relations, types=types, edges=edges, **tested)

    @classmethod
    def reopen(cls, folder: Path, settings: BigGraph) -> Self:
        held = _read_contents(folder) if settings.partitions == 1 else folder
        arrays = runs.read_model(folder, ["test", "ranks"])
        by_relation, ranks = runs.read_json(folder / "by_relation.json"), arrays.get("ranks", ())
        return cls(settings, held, arrays["test"], by_relation, list(map(float, ranks)))

    def _fits(self, edge: np.ndarray, gap: int) -> np.ndarray:
        alike = self.edges[self.edges[:, 1] == edge[1]]
        if not len(alike):  # A relation that only init_from had.
            return np.ones(len(self.types), bool)
        fits = np.isin(self.types, self.types[alike[:, gap]])
        fits[edge[2 - gap]] &= (alike[:, 0] == alike[:, 2]).any()
        return fits

    def _complete(self, edge: Edges, gap: int, k: int) -> search.Best:
        """The table stays where it is, and the compiled scorer sees a block at a time."""
        params, local = self._gathered(edge)

        def score(edges: Edges, candidates: np.ndarray) -> np.ndarray:
            return np.asarray(_score_candidates(params, edges, gap // 2, candidates, self.pure))

        barred = np.where(self._fits(edge[0], gap), 0, np.float32(-np.inf))
        scores, best = search.top_k(local, self.params.entities, k, score, offsets=barred)
        return scores[scores > -np.inf], best[scores > -np.inf]

    def _score(self, edges: Edges) -> np.ndarray:
        """Blocks are of a few sizes only, so that calls share what was compiled."""
        most = max(1, (1 << 22) // self.params.relations.shape[1])
        size = min(most, 16 ** max(1, -(-(len(edges) - 1).bit_length() // 4)))
        blocks = (np.resize(edges[i : i + size], (size, 3)) for i in range(0, len(edges), size))
        scores = [_score(*self._gathered(block), self.pure) for block in blocks]
        return np.concatenate([np.zeros(0, np.float32), *scores])[: len(edges)]

    def _gathered(self, edges: Edges) -> tuple[biggraph.Params, Edges]:
        """Only the entities of these edges, and the edges numbered to match."""
        local = edges.astype(np.int32)
        local[:, ::2] = np.arange(2 * len(edges)).reshape(-1, 2)
        return biggraph.Params(self.params.entities[edges[:, ::2].ravel()], self._relations), local

    @functools.cached_property
    def _relations(self) -> jax.Array:
        return jax.device_put(self.params.relations)

    @functools.cached_property
    def _lookups(self) -> list[dict[str, list[int]]]:
        lookups = []
        for position, names in enumerate([self.names.entities, self.names.relations]):
            labelled: dict[str, list[int]] = {}
            for i, name in enumerate(names):
                labelled.setdefault(self.names.label(name, position), []).append(i)
            lookups.append(labelled | {name: [i] for i, name in enumerate(names)})
        return lookups

    @functools.cached_property
    def _relation_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names.relations)}

    def _id(self, name: str, position: int) -> int:
        if position != 1 and name in self.embedding:  # This needs no index of a large graph.
            return self.embedding.row(name)
        if position == 1 and name in self._relation_rows:
            return self._relation_rows[name]
        lookup, what = self._lookups[position % 2], ("entity", "relation")[position % 2]
        if name not in lookup:
            raise UnknownName(f"There is no {what} {name!r}.{suggest(name, lookup, 3)}")
        if len(lookup[name]) > 1:
            names = self.names.relations if position == 1 else self.names.entities
            meanings = ", ".join(names[i] for i in lookup[name][:5])
            raise InputError(f"{name!r} names more than one {what}. Use one of: {meanings}")
        return lookup[name][0]


def _read_contents(folder: Path) -> Contents:
    arrays, entities = runs.read_model(folder), Embedding.load(folder)
    names = Names(**runs.read_json(folder / "names.json"))
    return Contents(
        names._replace(entities=entities.names, relations=tuple(names.relations)),
        biggraph.Params(entities.vectors, arrays["relations"]),  # type: ignore[arg-type]
        arrays["types"],
        arrays["edges"],
    )


_precise = jax.default_matmul_precision("highest")
_score = jax.jit(_precise(biggraph.score), static_argnums=2)
_score_candidates = jax.jit(_precise(biggraph.score_candidates), static_argnums=(2, 4))
