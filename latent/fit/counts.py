"""Co-occurrence factorisation, from text or a similarity matrix to vectors."""

import dataclasses
import functools
import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse

from ..embedding import Embedding
from ..errors import InputError
from ..io import array_files, corpus, datasets, examples, files, runs
from ..methods import sharing
from ..methods.pmi.settings import PMI
from ..settings import Dense
from ..text import cooccurrence, epochs, windows
from ..training import progress
from . import room, run, text, trained


@dataclasses.dataclass(frozen=True, eq=False)
class PMIModel(trained.Trained):
    settings: PMI
    names: tuple[str, ...] = dataclasses.field(repr=False)
    params: cooccurrence.Factors = dataclasses.field(repr=False)

    @functools.cached_property
    def embedding(self) -> Embedding:
        """The table that `settings.export` names."""
        return self.export(self.settings.export)

    def export(self, table: str) -> Embedding:
        """The "words", the "contexts" or their "mean"."""
        power: Any = self.settings.power
        return Embedding(self.names, cooccurrence.vectors(self.params, table, power))

    def finish(self, folder: Path) -> None:
        w, s, y, _ = self.params
        arrays = {"w": w, "s": s} | ({} if self.settings.symmetric else {"y": y})
        trained.finish(folder, self.embedding, arrays, self.results)

    @classmethod
    def load(cls, workdir: files.Location) -> Self:
        results, record, settings, arrays = trained.reopen(Path(workdir), PMI)
        factors = cooccurrence.Factors(arrays["w"], arrays["s"], arrays.get("y", arrays["w"]))
        return cls(results, record, settings, Embedding.load(workdir).names, factors)


def pmi(
    data: Any,
    *,
    names: Sequence[str] | None = None,
    workdir: files.Location | None = None,
    verbose: bool = False,
    **settings: Any,
) -> PMIModel:
    """Factorises the co-occurrences in a text, or a square matrix whose rows have `names`.

    `settings` are the fields of `latent.settings.PMI`. With `workdir` the call keeps a run there.
    """
    began, requested = time.monotonic(), PMI.of(settings)
    with run.claim(workdir, "pmi", requested) as folder, progress.waiting("Factorising", verbose):
        asked = requested.filled(**{"matrix": requested.matrix is None and _is_matrix(data)})
        source = _Matrix(data, names, asked) if asked.matrix else _Text(data, asked, folder)
        read = time.monotonic()
        resolved: Any = source.settings
        resolved, record = run.settle(folder, "pmi", requested, resolved, data, source.inputs)
        if folder and runs.is_finished(folder):
            return PMIModel.load(folder)
        if resolved.dim > len(source.names):
            raise InputError(f"dim is {resolved.dim}, but there are {len(source.names)} rows.")

        m, results = source.counts()
        counted = time.monotonic()
        if resolved.weighting != "raw":
            m = cooccurrence.weigh(m, resolved.weighting, resolved.smoothing, resolved.shift)
        options = {"tol": resolved.tol, "seed": resolved.seed}
        factors = cooccurrence.factorize(m, resolved.dim, resolved.symmetric, **options)
        run.require_converged(factors.converged)
        if not factors.s[0]:
            raise InputError("The matrix has no positive part. Lower shift, or change weighting.")
        fitted = time.monotonic()

        model = PMIModel({}, record, resolved, source.names, factors)
        values = np.ravel(m.data if scipy.sparse.issparse(m) else m)
        explained = float(np.sum(np.float64(factors.s) ** 2) / np.square(values).sum(dtype=float))
        model.results.update(
            {"valid_score": explained} | source.scores(model.embedding) | results,
            explained_share=explained,
            **run.timings(began, read, fitted),
            count_seconds=counted - read,
        )
        model.keep(folder)
    return model


class _Text:
    def __init__(self, data: corpus.Text, asked: PMI, folder: Path | None) -> None:
        self.exam, self.corpus = text.exam(asked.evaluation), text.read(data, asked, folder)
        text.require_contexts(self.corpus)
        ids, (self.names, counts), tokens = self.corpus
        self.inputs: Sequence[Any] = ids, self.names
        self.held = epochs.hold_out(np.random.default_rng(asked.seed), ids, counts)
        self.settings: Any = asked.filled(
            **{
                "dim": int(np.clip(min(tokens**0.5 / 10, len(self.names) / 2), 1, 300)),
                "min_count": corpus.default_min_count(tokens),
                "subsample": windows.default_threshold(tokens),
                "weighting": "ppmi",
                "symmetric": False,
                "smoothing": 1.0 if asked.symmetric else 0.75,
                "power": 0.75,
            }
        )

    def counts(self) -> tuple[Any, trained.Results]:
        settings, counts = self.settings, self.corpus.vocabulary.counts
        # Subsampling and repeats leave about a quarter of the pairs in the windows.
        n, met = len(counts), self.corpus.tokens * settings.window / 2
        room.for_svd(
            (n, n),
            settings.dim,
            min(met, n * n, settings.max_pairs),
            remedy=", max_pairs or max_vocabulary",
        )
        keep = windows.keep_probability(counts, settings.subsample)
        rows = epochs.Blocks(self.corpus.ids, self.held.positions)
        rng = np.random.default_rng([settings.seed, 1])
        count = math.ceil(len(self.corpus.ids) * settings.window / cooccurrence.BLOCK_PAIRS)
        parts = np.array_split(rng.permutation(len(rows)), count)
        blocks = (windows.subsample(rng, rows.read(part).ravel(), keep) for part in parts)
        options = settings.window, settings.decay, settings.max_pairs
        matrix, dropped = cooccurrence.count(blocks, len(counts), *options)
        return matrix, {"tokens": self.corpus.tokens, "pairs": matrix.nnz, "dropped_share": dropped}

    def scores(self, embedding: Embedding) -> trained.Results:
        return text.scores(embedding, self.held, self.exam)


class _Matrix:
    def __init__(self, data: Any, names: Sequence[str] | None, asked: PMI) -> None:
        layout = Dense(encoding=asked.encoding)
        found = sharing.once(lambda: examples.read(data, layout), "matrix", data, asked.encoding)
        self.matrix, n, columns = found.x.source, len(found.x), found.layout.columns
        self.names = (
            tuple(names) if names is not None else found.names or columns or found.row_names
        )
        if self.matrix.shape != (n, n) or len(self.names) != n:
            raise InputError(f"{len(self.names)} names need a square matrix, not {found.x.shape}.")
        if columns != self.names and set(columns) == set(self.names):
            place = {name: i for i, name in enumerate(columns)}
            self.matrix = self.matrix[:, [place[name] for name in self.names]]
        self.matrix = self.matrix.astype(np.float32, copy=False)
        if asked.weighting not in (None, "raw") and self.matrix.min() < 0:
            raise InputError(f"weighting={asked.weighting} needs counts, which are not negative.")
        self.inputs: Sequence[Any] = *found.x.contents(), self.names
        is_symmetric = abs(self.matrix - self.matrix.T).max() <= 1e-5 * abs(self.matrix).max()
        automatic = {"dim": min(100, max(1, n // 2)), "weighting": "raw", "power": 0.5}
        self.settings: Any = asked.filled(
            **automatic | {"symmetric": bool(is_symmetric), "smoothing": 1}
        )

    def counts(self) -> tuple[Any, trained.Results]:
        room.for_svd(self.matrix.shape, self.settings.dim, more=8 * self.matrix.size)
        return self.matrix, {}

    def scores(self, embedding: Embedding) -> trained.Results:
        return {"vocabulary": len(embedding)}


def _is_matrix(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return all(map(array_files.is_array, datasets.find(data)))
    return len(getattr(data, "shape", ())) == 2 and getattr(data, "dtype", "") != np.dtype(object)
