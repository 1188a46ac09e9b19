"""word2vec, from text to a trained model."""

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
        start, exam = _start(requested), _questions(requested.evaluation)
        dim = _dim(requested, start)
        corpus = _read(data, requested, start.names, folder)
        read = time.monotonic()
        inputs = corpus.ids, corpus.vocabulary.names, *(t for t in start.tables if t is not None)
        resolved, record = run.settle(
            folder, "word2vec", requested, word_job.resolve(requested, corpus, dim), data, inputs
        )
        if folder and runs.is_finished(folder):
            return WordModel.load(folder)

        model, rng = _model(resolved, start), np.random.default_rng(resolved.seed)
        held = epochs.hold_out(rng, corpus.ids, corpus.vocabulary.counts)
        job = word_job.job(corpus, held.positions, model, resolved)
        if folder:
            runs.write_config(folder, **record)
        state, history = loop.train(
            job,
            _init(corpus.vocabulary, start, model, resolved),
            workdir=folder,
            checkpoint_seconds=resolved.checkpoint_seconds,
            verbose=verbose,
        )
        trained = time.monotonic()

        names, counts = corpus.vocabulary
        counts = counts + np.pad(start.counts, (0, len(counts) - len(start.counts)))
        result = WordModel(
            resolved, Vocabulary(names, counts), jax.device_get(state.params), {}, record
        )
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


def _start(settings: Word2Vec) -> _Start:
    if not settings.init_from:
        if settings.freeze:
            raise InputError("freeze needs init_from.")
        return _Start()
    folder = Path(settings.init_from)
    if (folder / "config.json").exists() and runs.read_config(folder)["experiment"] == "word2vec":
        old = WordModel.load(folder)
        return _Start(*old.vocabulary, old.params)
    vectors = Embedding.load(settings.init_from)
    return _Start(
        vectors.names, tables=method.by_role(settings.architecture, vectors.vectors, None)
    )


def _questions(evaluation: str | None) -> questions.Questions:
    if evaluation is None and (datasets.root() / "word-eval").exists():
        evaluation = str(datasets.root() / "word-eval")
    try:
        found = datasets.find(evaluation) if evaluation else []
    except InputError as error:
        log.warning("Going on without evaluation. %s", error)
        found = []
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


def _dim(settings: Word2Vec, start: _Start) -> int:
    dim = next((table.shape[1] for table in start.tables if table is not None), None)
    if dim and settings.dim not in (None, dim):
        raise InputError(f"dim is {settings.dim}, but {settings.init_from} has {dim}.")
    return dim or 100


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


def _init(
    vocabulary: Vocabulary, start: _Start, model: method.Model, settings: Any
) -> method.State:
    def init(tables: tuple[Any, Any]) -> method.State:
        key = jax.random.key(settings.seed)
        state = method.init(key, len(vocabulary.names), settings.dim, model)
        params = (
            new if old is None else new.at[: len(old)].set(old)
            for new, old in zip(state.params, tables, strict=True)
        )
        return state._replace(params=method.Params(*params))

    return jax.jit(init)(start.tables)
