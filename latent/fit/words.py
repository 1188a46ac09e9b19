"""word2vec, from text to a trained model."""

import dataclasses
import logging
import math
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
from ..text import epochs, windows
from ..text import word2vec as method
from ..text.vocabulary import BREAK, Vocabulary
from ..training import loop
from . import run
from .word_model import WordModel

# The operations of a step are too small to gain from being split over threads.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}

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
        corpus = _read(data, requested, start.names, folder)
        resolved = _resolve(requested, corpus, start)
        inputs = corpus.ids, corpus.vocabulary.names, *(t for t in start.tables if t is not None)
        record = run.describe("word2vec", requested, resolved, data, *inputs)
        model = _model(resolved, start)
        if folder:
            resolved = run.begin(folder, record, requested)
            if runs.is_finished(folder):
                return WordModel.load(folder)
            model = _model(resolved, start)

        read = time.monotonic()
        rng = np.random.default_rng(resolved.seed)
        held = epochs.hold_out(rng, corpus.ids, corpus.vocabulary.counts)
        state, history = loop.train(
            _job(corpus, held, model, resolved),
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


def _resolve(settings: Word2Vec, corpus: corpora.Corpus, start: _Start) -> Word2Vec:
    """Fills in what the user left open. Small corpora get more epochs and less thinning."""
    tokens = int(corpus.vocabulary.counts.sum())
    dim = next((table.shape[1] for table in start.tables if table is not None), None)
    if dim and settings.dim not in (None, dim):
        raise InputError(f"dim is {settings.dim}, but {settings.init_from} has {dim}.")
    optimizer = settings.optimizer or ("adagrad" if settings.loss in _PLAIN else "sgd")
    skipgram = settings.architecture == "skipgram"
    rates = {"sgd": 0.05, "adagrad": 0.2} if skipgram else {"sgd": 0.25, "adagrad": 0.1}
    passes = settings.epochs or round(min(200, max(5, 5 * (5e6 / tokens) ** 0.4)))
    groups = 3 if jax.default_backend() == "cpu" else min(48, max(3, tokens // 100_000))
    automatic = {
        "dim": dim or 100,
        "min_count": corpora.default_min_count(corpus.tokens),
        "subsample": min(1.0, max(1e-4, 15 / tokens)),
        "epochs": passes,
        "optimizer": optimizer,
        "learning_rate": rates.get(str(optimizer), 0.01),
        "weight_decay": round((0.02 if skipgram else 0.01) * min(6, max(1, passes / 5)), 4),
        "batch_size": groups * windows.GROUP * windows.CENTRES,
    }
    return dataclasses.replace(
        settings, **{k: v for k, v in automatic.items() if getattr(settings, k) is None}
    )


_PLAIN = ("per_pair", "softmax")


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


def _job(
    corpus: corpora.Corpus, held: epochs.HeldOut, model: method.Model, settings: Any
) -> loop.Job:
    counts, group = corpus.vocabulary.counts, windows.GROUP * jax.local_device_count()
    tiles = group * math.ceil(settings.batch_size / (group * windows.CENTRES))
    noise, keep = (
        model.noise_words(settings.window),
        windows.keep_probability(counts, settings.subsample),
    )
    # A round is about a second of work at most, so that progress and Ctrl-C stay prompt.
    scored = (
        len(counts) if model.loss == "softmax" else windows.CENTRES + 2 * settings.window + noise
    )
    size = max(min(1 << 20, 5_000_000_000 // (scored * settings.dim)), 8 * tiles * windows.CENTRES)
    read, rounds, most = epochs.rounds(corpus.ids, held.positions, size, settings.seed)

    def feed(number: int) -> tuple[windows.Tiles, int]:
        rng, ids = np.random.default_rng([settings.seed, number, 1]), read(number)
        kept = windows.subsample(rng, ids, keep)
        batches = windows.batches(
            rng, kept, counts, window=settings.window, tiles=tiles, noise=noise
        )
        return batches, int(np.count_nonzero(ids != BREAK))

    def step(
        state: method.State, batch: windows.Tiles, done: jax.Array, axis_name: str | None
    ) -> Any:
        state, loss = method.step(
            state, batch, settings.learning_rate * (1 - done), model, axis_name
        )
        return state, {"loss": loss}

    max_steps = math.ceil(most / (tiles * windows.CENTRES))
    return loop.Job(step, feed, settings.epochs * rounds, max_steps, "tokens", _CPU_OPTIONS)
