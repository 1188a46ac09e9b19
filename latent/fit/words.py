"""word2vec, from text to a trained model."""

import functools
import logging
import time
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from ..embedding import Embedding
from ..errors import InputError
from ..evaluation import words as evaluate
from ..io import corpus as corpora
from ..io import datasets, files, questions, runs
from ..settings import Word2Vec
from ..text import epochs
from ..text import word2vec as method
from ..text.vocabulary import BREAK, Vocabulary
from ..training import loop
from . import run, word_job
from .word_model import WordModel

log = logging.getLogger(__name__)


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
        (asked, start), exam = _start(requested), _questions(requested.evaluation)
        dim = run.dim_of(requested, start.tables) or requested.dim or 100
        corpus = _read(data, asked, start.names, folder)
        read = time.monotonic()
        inputs = corpus.ids, corpus.vocabulary.names, *(t for t in start.tables if t is not None)
        resolved, record = run.settle(
            folder, "word2vec", requested, word_job.resolve(asked, corpus, dim), data, inputs
        )
        if folder and runs.is_finished(folder):
            return WordModel.load(folder)

        model, rng = _model(resolved, start), np.random.default_rng(resolved.seed)
        held = epochs.hold_out(rng, corpus.ids, corpus.vocabulary.counts)
        job = word_job.job(corpus, held.positions, model, resolved)
        init = functools.partial(
            method.init, words=len(corpus.vocabulary.names), dim=dim, model=model
        )
        state = run.initial_state(init, resolved.seed, start.tables)
        run.begin(folder, record, job, state)
        state, history = loop.train(
            job,
            state,
            workdir=folder,
            checkpoint_seconds=resolved.checkpoint_seconds,
            verbose=verbose,
        )
        trained = time.monotonic()

        names, counts = corpus.vocabulary
        counts = counts + np.pad(start.counts, (0, len(counts) - len(start.counts)))
        params = jax.device_get(state.params)
        result = WordModel({}, record, resolved, Vocabulary(names, counts), params)
        vectors = result.embedding.vectors
        result.results.update(
            valid_score=evaluate.held_out(vectors, held.targets, held.contexts),
            train_loss=history[-1]["loss"],
            tokens=corpus.tokens,
            vocabulary=len(names),
            **evaluate.report(names, vectors, exam),
            tokens_per_second=float(np.median([line["tokens_per_second"] for line in history])),
            read_seconds=read - began,
            train_seconds=trained - read,
            evaluate_seconds=time.monotonic() - trained,
        )
        if folder:
            result.finish(folder)
    return result


def _start(requested: Word2Vec) -> tuple[Any, _Start]:
    """The settings that continuing a run implies, and the rows to begin from."""
    usual = {"architecture": "skipgram", "tokenizer": "prose", "export": "input"}
    if requested.init_from and runs.holds(requested.init_from, "word2vec"):
        old = WordModel.load(requested.init_from)
        settings: Any = requested.filled({name: getattr(old.settings, name) for name in usual})
        by_role = method.by_role(str(old.settings.architecture), *old.params)
        return settings, _Start(*old.vocabulary, method.by_role(settings.architecture, *by_role))
    settings = requested.filled(usual)
    if not requested.init_from:
        return settings, _Start()
    vectors = Embedding.load(requested.init_from)
    tables = method.by_role(settings.architecture, vectors.vectors, None)
    return settings, _Start(vectors.names, tables=tables)


def _questions(evaluation: str | None) -> questions.Questions:
    """Only faulty files that the user asked for stop a run."""
    at_hand, found = datasets.root() / "word-eval", []
    try:
        if evaluation is None and at_hand.exists():
            return questions.read(files.find(at_hand))
        found = datasets.find(evaluation) if evaluation else []
    except InputError as error:
        log.warning("Going on without evaluation. %s", error)
    return questions.read(found)


def _read(
    data: corpora.Text, settings: Word2Vec, known: tuple[str, ...], folder: Path | None
) -> corpora.Corpus:
    fields = "tokenizer", "min_count", "max_vocabulary", "encoding", "text_field"
    options = {field: getattr(settings, field) for field in fields}
    corpus = corpora.encode(data, known=known, scratch=folder, **options)
    pieces = (corpus.ids[i : i + 65_537] != BREAK for i in range(0, len(corpus.ids), 65_536))
    if not any((is_word[1:] & is_word[:-1]).any() for is_word in pieces):
        raise InputError("No line has two words of the vocabulary, so no word has a context.")
    names, counts = corpus.vocabulary
    log.info(
        f"Read {corpus.tokens:,} tokens. The vocabulary has {len(names):,} words, "
        f"which cover {counts.sum() / corpus.tokens:.1%} of them."
    )
    return corpus


def _model(settings: Any, start: _Start) -> method.Model:
    u, v = (len(t) if settings.freeze and t is not None else 0 for t in start.tables)
    return method.Model(
        architecture=settings.architecture,
        loss=run.function(settings.loss),
        negatives=settings.negatives,
        weight_decay=settings.weight_decay,
        optimizer=run.row_optimizer(settings.optimizer),
        frozen=(u, v),
    )
