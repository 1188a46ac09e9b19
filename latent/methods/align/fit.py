"""Translation by rotation, from two embeddings to their alignment."""

import functools
import logging
import os
from collections.abc import Callable, Iterable

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ... import align, search, splits, threads
from ...align import hubs, solve
from ...embedding import Embedding
from ...errors import InputError, NotAligned
from ...io import datasets, files, tables
from ...training import memory
from .. import run, sharing
from ..model import Figures, Results
from . import figures
from .model import AlignModel, hits, precisions
from .settings import Align

LEAST_NAMES = 20
"""In each space, for a search."""
_SHORTLIST = 20
_JUDGED = 4000

Vectors = Embedding | files.Location | None
Dictionary = files.Location | dict | Iterable | None

log = logging.getLogger(__name__)


class Stages(run.Stages[Align, AlignModel]):
    def __init__(
        self,
        run: run.Run[Align],
        source: Vectors,
        target: Vectors,
        train_dictionary: Dictionary,
        test_dictionary: Dictionary,
    ) -> None:
        super().__init__(run)
        self.taught = dictionary(train_dictionary, self.settings.encoding)
        self.tested = dictionary(test_dictionary, self.settings.encoding)
        least = 2 if self.taught or self.settings.mode == "identical" else LEAST_NAMES
        self.a, self.b = (embedding(side, self.settings, least) for side in (source, target))

    def identity(self) -> run.Identity:
        given = (self.taught, self.tested) if self.run.is_first_format else (self.taught,)
        return self.a.names, self.a.vectors, self.b.names, self.b.vectors, *map(_lines, given)

    def questions(self) -> run.Identity:
        return () if self.run.is_first_format else [_lines(self.tested)]

    def validation(self) -> run.Identity:
        """The candidates are part of the test. With no dictionary, they are all of it."""
        return self.a.names, self.a.vectors, self.b.names, self.b.vectors, self.parts[1]

    def resolve(self) -> Align:
        return self.settings.filled(
            mode="supervised" if self.taught else "unsupervised",
            held_out=0.0 if self.run.is_first_format else None,
            refit=True,
        )

    @functools.cached_property
    def seeds(self) -> np.ndarray:
        return _seeds(self.a, self.b, self.taught, self.tested, self.settings.mode)

    @functools.cached_property
    def parts(self) -> tuple[np.ndarray, np.ndarray]:
        """The seeds that the scored map learns, and those of a dictionary that score it."""
        if not self.taught:
            return self.seeds, self.seeds[:0]
        sides = self.a.vectors[self.seeds[:, 0]], self.b.vectors[self.seeds[:, 1]]
        sources, targets = (splits.hashes([side]) for side in sides)
        is_kept, is_held = splits.translations(
            sources, targets, self.settings.held_out, self.settings.seed
        )
        return self.seeds[is_kept], self.seeds[is_held]

    def train(self) -> AlignModel:
        a, b, settings, seeds = self.a, self.b, self.settings, align.Pairs(*self.parts[0].T)
        dim = max(a.vectors.shape[1], b.vectors.shape[1])
        # Each space is held normalised, moved, and on a device.
        memory.require(16 * dim * (len(a) + len(b)), "Aligning these", "Lower limit.")
        x, y = self.x, self.y = [
            np.pad(align.normalize(e.vectors), [(0, 0), (0, dim - e.vectors.shape[1])])
            for e in (a, b)
        ]
        threads.reuse_pages()
        with threads.serial_blas():  # The large products are XLA's.
            rotation, results = _rotation(x, y, seeds, settings)
            self.pairs = seeds if rotation is None else _refined(x, y, rotation, seeds, settings)
        return self._fitted(results | {"seed_pairs": len(self.seeds)})

    def score(self, model: AlignModel) -> Results:
        if not self.taught:
            return _unseen_closeness(self.x, self.y, self.pairs, self.settings)
        return _held_out_accuracy(model, self.parts[1]) if len(self.parts[1]) else {}

    def refit(self, model: AlignModel) -> AlignModel:
        """The held-out pairs replace what was guessed for their words, so nothing is searched."""
        if self.settings.refit and len(self.parts[1]):
            self.pairs = solve.joined(align.Pairs(*self.seeds.T), self.pairs)
            model = self._fitted(model.results)
        return model.with_crowding()

    def evaluate(self, model: AlignModel) -> AlignModel:
        """A name that joins the test after it was a seed is counted in `test_overlap` instead."""
        self.seeds = model.params["seeds"]  # A reopened run's were chosen under its earlier test.
        learned = {self.a.names[row] for row in self.seeds[:, 0]}
        unseen = [pair for pair in self.tested if pair[0] not in learned]
        results = model.evaluate(unseen) if unseen else {}
        if len(unseen) < len(self.tested):
            tested = {name for name, _ in self.tested}
            results["test_overlap"] = len(tested & learned) / len(tested)
            log.warning("This map learned some tested names, so they are left out of its scores.")
        return model.with_results(results, "^(coverage|(cosine_)?precision|test_overlap)")

    def drawing(self, model: AlignModel) -> Callable[[], Figures]:
        return functools.partial(figures.draw, model)

    def _fitted(self, results: Results) -> AlignModel:
        """The model of `self.pairs`, as yet without its crowding, which is the costly part."""
        x, y, settings = self.x, self.y, self.settings
        with threads.serial_blas():
            found = solve.fitted(x, y, self.pairs, settings.whiten, settings.reweight)
        rotation = solve.fitted(x, y, self.pairs, False, 0.0).source
        source = Embedding(self.a.names, search.unit(x @ found.source))
        target = Embedding(self.b.names, search.unit(y @ found.target))
        params: dict = {"rotation": rotation, **found._asdict(), "seeds": self.seeds}
        return AlignModel(settings, source, target, params, results=results)


def _unseen_closeness(x: np.ndarray, y: np.ndarray, pairs: align.Pairs, settings: Align) -> Results:
    """A quarter of the frequent names seek matches, under a map fitted without them or copies."""
    hashes = splits.hashes([x[:_JUDGED], x[pairs.sources]])
    frequent, paired = np.split(hashes, [len(x[:_JUDGED])])
    is_held = np.isin(frequent, np.unique(frequent)[::4])
    is_kept = ~np.isin(paired, frequent[is_held])
    if not is_kept.any():
        return {}
    kept = align.Pairs(*(ids[is_kept] for ids in pairs))
    with threads.serial_blas():
        found = solve.fitted(x, y, kept, settings.whiten, settings.reweight)
    moved = x[:_JUDGED][is_held] @ found.source, y[:_JUDGED] @ found.target
    return {"valid_score": hubs.closeness(*map(search.unit, moved))}


def _held_out_accuracy(model: AlignModel, held: np.ndarray) -> Results:
    """CSLS ranks only the targets that are near a held-out name, so only those need their r."""
    x, y, rows = model.source.vectors, model.target.vectors, np.unique(held[:, 0])
    near = np.unique(search.top_k(x[rows], y, _SHORTLIST)[1])
    crowding = search.top_k(y[near], x, hubs.NEIGHBOURS)[0].mean(1)
    best = near[search.csls(x[rows], y[near], np.zeros(len(rows)), crowding, 10)[1]]
    right = hits(rows, best, held)
    mrr = float(np.mean(right.any(1) / (1 + right.argmax(1))))
    return {"valid_score": mrr, **precisions(right, "valid_"), "valid_names": len(rows)}


def _rotation(
    x: np.ndarray, y: np.ndarray, seeds: align.Pairs, settings: Align
) -> tuple[ArrayLike | None, Results]:
    """Seeds that suffice give it at once. Or else it is searched for, and None if that fails."""
    if len(seeds.sources) and solve.carries_over(settings.seed, x, y, seeds):
        return seeds.rotation(x, y), {}
    few = [jnp.asarray(z[z.any(1)][: settings.search_words]) for z in (x, y)]
    if min(map(len, few)) < LEAST_NAMES:
        return None, {}
    start = seeds.rotation(x, y) if len(seeds.sources) else align.start(*few).rotation(*few)
    verdict = solve.restarted(settings.seed, few[0], few[1], start, settings.restarts)
    results = {name: getattr(verdict, name) for name in ("agreement", "standing", "searches")}
    if verdict.aligned:
        return verdict.rotation, results
    if len(seeds.sources):
        log.warning("No search confirms a rotation, so the map fits the given pairs alone.")
        return None, results
    raise NotAligned(
        f"The spaces do not align: {verdict.searches} searches agree on "
        f"{verdict.agreement:.0%} of the names at best, and matches stand out "
        f"{verdict.standing:.2f} times as far as by chance. Try more restarts, mode=identical "
        "or a train_dictionary."
    )


def _refined(
    x: np.ndarray, y: np.ndarray, rotation: ArrayLike, seeds: align.Pairs, settings: Align
) -> align.Pairs:
    """The pairs to fit the map to. Most rounds use fewer names, and so cost less, than the last."""
    options, most = (settings.whiten, settings.reweight), settings.refine_words
    if len(seeds.sources) and not settings.refinements and settings.mode == "supervised":
        return seeds
    rounds = range(max(1, settings.refinements), 0, -1)
    sizes = (
        most if left == 1 else min(most, (2 if left <= 5 else 1) * settings.search_words)
        for left in rounds
    )
    start = align.Map._make([np.asarray(rotation), np.eye(x.shape[1], dtype=np.float32)])
    return solve.refined(x, y, start, seeds, sizes, *options)


def _seeds(a: Embedding, b: Embedding, train: list, test: list, mode: str) -> np.ndarray:
    """The rows of the pairs to start from. No source name of the test is among them."""
    if (mode == "supervised") != bool(train):
        raise InputError("mode=supervised and train_dictionary go together.")
    tested = {name for name, _ in test}
    pairs = [(name, name) for name in a] if mode == "identical" else train
    rows = sorted({(a.row(s), b.row(t)) for s, t in pairs if s in a and t in b and s not in tested})
    if mode != "unsupervised":
        if not rows:
            raise InputError(f"mode={mode} finds no pair of names, apart from any that are tested.")
        log.info(f"Starting from {len(rows):,} pairs.")
    return np.array(rows, np.int32).reshape(-1, 2)


def _lines(pairs: list[tuple[str, str]]) -> list[str]:
    return list(map("\t".join, pairs))


def embedding(source: Vectors, settings: Align, least: int = LEAST_NAMES) -> Embedding:
    """The first `limit` names of an embedding, a run, a vector file or a data set."""
    if source is None:
        raise InputError("Give both source and target.")
    if isinstance(source, str | os.PathLike):
        path, options = datasets.place(source), (settings.limit, settings.encoding)
        source = sharing.once(
            lambda: Embedding.load(path, *options), "vectors", str(path), *options
        )
    first = Embedding(source.names[: settings.limit], source.vectors[: settings.limit])
    if (
        np.count_nonzero(align.normalize(first.vectors).any(1)) < least
        or source.vectors.shape[1] < 2
    ):
        raise InputError(f"An embedding needs {least} distinct vectors of 2 reals, at least.")
    log.info(f"Read {len(first):,} vectors of {first.vectors.shape[1]} reals.")
    return first


def dictionary(source: Dictionary, encoding: str) -> list[tuple[str, str]]:
    """Pairs of names, from files, a dict or rows."""
    if not isinstance(source, str | os.PathLike):
        rows: Iterable = (
            source.items() if isinstance(source, dict) else () if source is None else source
        )
        return [(str(a), str(b)) for a, b, *_ in rows]
    pairs = []
    for file in datasets.find(source) if source else ():
        for position, (number, row) in enumerate(tables.rows(file, encoding)):
            if len(row) > 1:
                pairs.append((row[0], row[1]))
            elif position:
                raise InputError(f"{file}, line {number}: expected a name and its translation.")
    if source and not pairs:
        raise InputError(f"{source} holds no pairs of names.")
    return pairs
