"""Co-occurrence factorisation, from text or a similarity matrix to vectors."""

import dataclasses
import math
import os
import time
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from ... import splits
from ...errors import InputError, require_converged
from ...io import array_files, corpus, datasets, examples
from ...settings import Dense
from ...text import cooccurrence, epochs, windows
from ...training import memory
from .. import run, sharing, text
from ..model import Results
from ..word2vec import evaluation
from ..word2vec.stages import WordStages
from .model import PMIModel
from .settings import PMI


def stages(run: run.Run[PMI], data: corpus.Text, names: Sequence[str] | None) -> run.Stages:
    is_matrix = _is_matrix(data) if run.requested.matrix is None else run.requested.matrix
    return _OfMatrix(run, data, names) if is_matrix else _OfText(run, data)


class _OfText(WordStages[PMI, PMIModel]):
    def __init__(self, run: run.Run[PMI], data: corpus.Text) -> None:
        super().__init__(run)
        self.benchmarks = evaluation.benchmarks(self.settings.evaluation)
        self.corpus = text.read(data, self.settings, run.folder)
        text.require_contexts(self.corpus)
        ids, (self.names, self.counts), _ = self.corpus
        self.held, _ = splits.tokens(ids, self.counts, self.settings.held_out)
        if run.is_first_format:
            self.held = splits.tokens_of_format_1(self.settings.seed, ids, self.counts)

    def identity(self) -> run.Identity:
        return self.corpus.ids, self.names

    def resolve(self) -> PMI:
        tokens = self.corpus.tokens
        return self.settings.filled(
            matrix=False,
            tokenizer=text.tokenizer(self.corpus),
            dim=int(np.clip(min(tokens**0.5 / 10, len(self.names) / 2), 1, 300)),
            min_count=corpus.default_min_count(tokens),
            subsample=windows.default_threshold(tokens),
            weighting="ppmi",
            symmetric=False,
            smoothing=1.0 if self.settings.symmetric else 0.75,
            power=0.75,
            refit=True,
        )

    def train(self) -> PMIModel:
        began, settings, (ids, _, tokens) = time.monotonic(), self.settings, self.corpus
        n = _rows(self.names, settings)
        # Subsampling and repeats leave about a quarter of the pairs in the windows.
        pairs = min(tokens * settings.window / 2, n * n, settings.max_pairs)
        memory.require_for_svd((n, n), settings.dim, pairs, remedy=", max_pairs or max_vocabulary")
        keep = windows.keep_probability(self.counts, settings.subsample or 0)
        rows = epochs.Blocks(ids, self.held.positions)
        rng = np.random.default_rng([settings.seed, 1])
        count = math.ceil(len(ids) * settings.window / cooccurrence.BLOCK_PAIRS)
        parts = np.array_split(rng.permutation(len(rows)), count)
        blocks = (windows.subsample(rng, rows.read(part).ravel(), keep) for part in parts)
        options = settings.window, settings.decay, settings.max_pairs
        m, dropped = cooccurrence.count(blocks, n, *options)
        counted: Results = {"tokens": tokens, "pairs": m.nnz, "dropped_share": dropped}
        counted["count_seconds"] = time.monotonic() - began
        skipped = self.held.positions if settings.refit else self.held.positions[:0]
        more = cooccurrence.count_at(rng, ids, skipped, keep, settings.window, settings.decay)
        self.change = _change(m, more, settings)
        m = _weighed(m, settings)
        model = _factorized(m, self.names, settings)
        return dataclasses.replace(model, results=counted | model.results)

    def refit(self, model: PMIModel) -> PMIModel:
        if not self.change.nnz:
            return model
        factors = cooccurrence.updated(model.params, self.change, self.settings.symmetric)
        return dataclasses.replace(model, params=factors)


class _OfMatrix(run.Stages[PMI, PMIModel]):
    def __init__(self, run: run.Run[PMI], data: object, names: Sequence[str] | None) -> None:
        super().__init__(run)
        asked = run.requested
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
        self.rows = found.x

    def identity(self) -> run.Identity:
        return *self.rows.contents(), self.names

    def resolve(self) -> PMI:
        is_symmetric = abs(self.matrix - self.matrix.T).max() <= 1e-5 * abs(self.matrix).max()
        return self.settings.filled(
            matrix=True,
            dim=min(100, max(1, len(self.names) // 2)),
            weighting="raw",
            power=0.5,
            symmetric=bool(is_symmetric),
            smoothing=1,
            refit=True,
        )

    def train(self) -> PMIModel:
        n = _rows(self.names, self.settings)
        memory.require_for_svd((n, n), self.settings.dim, more=8 * self.matrix.size)
        return _factorized(_weighed(self.matrix, self.settings), self.names, self.settings)

    def score(self, model: PMIModel) -> Results:
        """No entry is held out, and the fit to the others always favours a larger `dim`."""
        return {"vocabulary": len(self.names)}


def _rows(names: Sequence[str], settings: PMI) -> int:
    if settings.dim > len(names):
        raise InputError(f"dim is {settings.dim}, but there are {len(names)} rows.")
    return len(names)


def _weighed(m: np.ndarray | csr_array, settings: PMI) -> np.ndarray | csr_array:
    if settings.weighting == "raw":
        return m
    return cooccurrence.weigh(m, settings.weighting, settings.smoothing, settings.shift)


def _change(counts: csr_array, more: csr_array, settings: PMI) -> csr_array:
    """What `more` counts add to their own entries of the weighted matrix."""
    old, options = counts * more.astype(bool), (settings.smoothing, settings.shift)
    totals, added = (m.sum(1).astype(float) for m in (counts, more))
    after = cooccurrence.weigh(old + more, settings.weighting, *options, totals + added)
    return after - cooccurrence.weigh(old, settings.weighting, *options, totals)


def _factorized(m: np.ndarray | csr_array, names: tuple[str, ...], settings: PMI) -> PMIModel:
    factors = cooccurrence.factorize(
        m, settings.dim, settings.symmetric, tol=settings.tol, seed=settings.seed
    )
    require_converged(factors.converged)
    if not factors.s[0]:
        raise InputError("The matrix has no positive part. Lower shift, or change weighting.")
    values = np.ravel(m if isinstance(m, np.ndarray) else m.data)
    explained = float(np.sum(np.float64(factors.s) ** 2) / np.square(values).sum(dtype=float))
    return PMIModel(settings, names, factors, results={"explained_share": explained})


def _is_matrix(data: object) -> bool:
    if isinstance(data, str | os.PathLike):
        return all(map(array_files.is_array, datasets.find(data)))
    return len(getattr(data, "shape", ())) == 2 and getattr(data, "dtype", "") != np.dtype(object)
