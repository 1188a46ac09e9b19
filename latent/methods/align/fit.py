"""Translation by rotation, from two embeddings to their alignment."""

import dataclasses
import functools
import logging
import os
from collections.abc import Callable, Iterable

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ... import align, threads
from ...align import solve
from ...embedding import Embedding
from ...errors import InputError, NotAligned
from ...io import datasets, files, tables
from ...training import memory
from .. import run, sharing
from ..model import Figures, Results
from . import figures
from .model import AlignModel
from .settings import Align

LEAST_NAMES = 20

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
        self.a, self.b = embedding(source, self.settings), embedding(target, self.settings)

    def identity(self) -> run.Identity:
        listed = ([*map("\t".join, pairs)] for pairs in (self.taught, self.tested))
        return self.a.names, self.a.vectors, self.b.names, self.b.vectors, *listed

    def resolve(self) -> Align:
        return self.settings.filled(mode="supervised" if self.taught else "unsupervised")

    def train(self) -> AlignModel:
        a, b, settings = self.a, self.b, self.settings
        seeds = _seeds(a, b, self.taught, self.tested, settings.mode)
        dim = max(a.vectors.shape[1], b.vectors.shape[1])
        # Each space is held normalised, moved, and on a device.
        memory.require(16 * dim * (len(a) + len(b)), "Aligning these", "Lower limit.")
        x, y = (
            np.pad(align.normalize(e.vectors), [(0, 0), (0, dim - e.vectors.shape[1])])
            for e in (a, b)
        )
        threads.reuse_pages()
        with threads.serial_blas():  # The large products are XLA's.
            rotation, results = _rotation(x, y, seeds, settings)
            found, pairs = _refined(x, y, rotation, seeds, settings)
        maps = {"rotation": solve.fitted(x, y, pairs, False, 0.0).source, **found._asdict()}
        moved = Embedding(a.names, x @ found.source), Embedding(b.names, y @ found.target)
        results["seed_pairs"] = len(seeds.sources)
        return dataclasses.replace(AlignModel.of(settings, *moved, maps), results=results)

    def score(self, model: AlignModel) -> Results:
        x, y = model.source.vectors, model.target.vectors
        n = min(len(x), len(y), 4000)
        results: Results = {"valid_score": len(solve.mutual(x[:n], y[:n]).sources) / n}
        return results | (model.evaluate(self.tested) if self.tested else {})

    def drawing(self, model: AlignModel) -> Callable[[], Figures]:
        return functools.partial(figures.draw, model)


def _rotation(
    x: np.ndarray, y: np.ndarray, seeds: align.Pairs, settings: Align
) -> tuple[ArrayLike, Results]:
    """Seeds that suffice give it at once. With few or none, it is searched for."""
    if len(seeds.sources) and solve.carries_over(settings.seed, x, y, seeds):
        return seeds.rotation(x, y), {}
    few = [jnp.asarray(z[z.any(1)][: settings.search_words]) for z in (x, y)]
    start = seeds.rotation(x, y) if len(seeds.sources) else align.start(*few).rotation(*few)
    verdict = solve.restarted(settings.seed, few[0], few[1], start, settings.restarts)
    if not verdict.aligned:
        raise NotAligned(
            f"The spaces do not align: {verdict.searches} searches agree on "
            f"{verdict.agreement:.0%} of the names at best, and matches stand out "
            f"{verdict.standing:.2f} times as far as by chance. Try more restarts, mode=identical "
            "or a train_dictionary."
        )
    told = "agreement", "standing", "searches"
    return verdict.rotation, {name: getattr(verdict, name) for name in told}


def _refined(
    x: np.ndarray, y: np.ndarray, rotation: ArrayLike, seeds: align.Pairs, settings: Align
) -> tuple[align.Map, align.Pairs]:
    """Most rounds use fewer names, and so cost less, than the last."""
    options, most = (settings.whiten, settings.reweight), settings.refine_words
    if len(seeds.sources) and not settings.refinements and settings.mode == "supervised":
        return solve.fitted(x, y, seeds, *options), seeds
    rounds = range(max(1, settings.refinements), 0, -1)
    sizes = (
        most if left == 1 else min(most, (2 if left <= 5 else 1) * settings.search_words)
        for left in rounds
    )
    start = align.Map._make([np.asarray(rotation), np.eye(x.shape[1], dtype=np.float32)])
    return solve.refined(x, y, start, seeds, sizes, *options)


def _seeds(a: Embedding, b: Embedding, train: list, test: list, mode: str) -> align.Pairs:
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
    return align.Pairs(*np.array(rows, np.int32).reshape(-1, 2).T)


def embedding(source: Vectors, settings: Align) -> Embedding:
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
        np.count_nonzero(align.normalize(first.vectors).any(1)) < LEAST_NAMES
        or source.vectors.shape[1] < 2
    ):
        raise InputError(f"An embedding needs {LEAST_NAMES} distinct vectors of 2 reals, at least.")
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
