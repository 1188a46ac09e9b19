"""word2vec, from text to a trained model."""

import time
from typing import Any, NamedTuple

import numpy as np

from ..embedding import Embedding
from ..io import corpus as corpora
from ..io import files, runs
from ..methods.word2vec.settings import Word2Vec
from ..text import epochs
from ..text import word2vec as method
from ..text.vocabulary import Vocabulary
from ..training import loop
from . import run, tables, text, word_job
from .word_model import WordModel


class _Start(NamedTuple):
    """The rows that `init_from` brings. A vector file has one table and no counts."""

    names: tuple[str, ...] = ()
    counts: np.ndarray = np.zeros(0, np.int64)
    tables: tuple[Any, Any] = (None, None)


def word2vec(
    data: corpora.Text,
    *,
    workdir: files.Location | None = None,
    verbose: bool = False,
    **settings: Any,
) -> WordModel:
    """Learns word vectors from files, a data set, lines of text or lists of ready tokens.

    `settings` are the fields of `latent.settings.Word2Vec`. With `workdir` the call keeps a
    run there, and the same call resumes it. `verbose` shows progress.
    """
    began, requested = time.monotonic(), Word2Vec.of(settings)
    with run.claim(workdir, "word2vec", requested) as folder:
        asked, start = _start(requested)
        exam = text.exam(requested.evaluation)
        dim = tables.dim_of(requested, start.tables) or requested.dim or 100
        corpus = text.read(data, asked, folder, start.names)
        text.require_contexts(corpus)
        read = time.monotonic()
        inputs = corpus.ids, corpus.vocabulary.names, *(t for t in start.tables if t is not None)
        resolved, record = run.settle(
            folder, "word2vec", requested, word_job.resolve(asked, corpus, dim), data, inputs
        )
        if folder and runs.is_finished(folder):
            return WordModel.load(folder)

        rng = np.random.default_rng(resolved.seed)
        held = epochs.hold_out(rng, corpus.ids, corpus.vocabulary.counts)
        params, history = word_job.learn(
            lambda model: word_job.job(corpus, held.positions, model, resolved),
            len(corpus.vocabulary.names),
            start.tables,
            resolved,
            record,
            folder,
            verbose,
        )
        fitted = time.monotonic()

        names, counts = corpus.vocabulary
        counts = counts + np.pad(start.counts, (0, len(counts) - len(start.counts)))
        result = WordModel({}, record, resolved, Vocabulary(names, counts), params)
        result.results.update(
            text.scores(result.embedding, held, exam),
            train_loss=history[-1]["loss"],
            tokens=corpus.tokens,
            tokens_per_second=loop.throughput(history, "tokens"),
            **run.timings(began, read, fitted),
        )
        result.keep(folder)
    return result


def _start(requested: Word2Vec) -> tuple[Any, _Start]:
    """The settings that continuing a run implies, and the rows to begin from."""
    usual = {"architecture": "skipgram", "tokenizer": "prose", "export": "input"}
    if requested.init_from and runs.holds(requested.init_from, "word2vec"):
        old = WordModel.load(requested.init_from)
        settings: Any = requested.filled(**{name: getattr(old.settings, name) for name in usual})
        by_role = method.by_role(str(old.settings.architecture), *old.params)
        return settings, _Start(*old.vocabulary, method.by_role(settings.architecture, *by_role))
    settings = requested.filled(**usual)
    if not requested.init_from:
        return settings, _Start()
    vectors = Embedding.load(requested.init_from)
    given = method.by_role(settings.architecture, vectors.vectors, None)
    return settings, _Start(vectors.names, tables=given)
