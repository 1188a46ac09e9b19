"""Turns lines of tokens and settings into a job for the training loop."""

import contextlib
import dataclasses
import functools
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..errors import InputError
from ..io.corpus import Corpus, default_min_count
from ..settings import Word2Vec
from ..text import epochs, windows, word2vec
from ..text.vocabulary import BREAK
from ..training import devices, loop
from ..training.job import Job
from . import own, run, tables

ROUND = {"skipgram": 1_000_000, "cbow": 2_000_000}
"""Tokens between merges of the workers' copies. Longer rounds cost accuracy."""

_GROUP = windows.GROUP * windows.CENTRES

_LARGE = {"skipgram": (4224, 65_120, 1.8), "cbow": (1056, 16_896, 2.0)}
"""The batch from which the rate rises, the largest that is chosen, and the rate's factor there."""

# The operations of a step are too small to gain from being split over threads.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}


def resolve(settings: Any, corpus: Corpus, dim: int) -> Word2Vec:
    """Fills in what the user left open. A small corpus gets more epochs and more decay."""
    tokens, words = int(corpus.vocabulary.counts.sum()), len(corpus.vocabulary.names)
    passes = settings.epochs or round(min(200, max(5, 5 * (5e6 / tokens) ** 0.4)))
    decay = 0.02 if settings.architecture == "skipgram" else 0.01
    automatic = {
        "dim": dim,
        "min_count": default_min_count(corpus.tokens),
        "subsample": windows.default_threshold(tokens),
        "epochs": passes,
        "weight_decay": round(decay * min(6, max(1, passes / 5)), 4),
    }
    # Copies pay off when merging them is cheap and rounds are a small part of an epoch.
    copies = tokens >= 15_000_000 and words <= 250_000
    return settings.filled(automatic | optimization(settings, tokens, copies))


def optimization(settings: Any, tokens: int, copies: bool) -> dict[str, Any]:
    """The automatic optimiser, rate, batch and workers. `copies` allows more than one of those."""
    skipgram, on_cpu = settings.architecture == "skipgram", not devices.are_accelerators()
    optimizer = settings.optimizer or ("adagrad" if settings.loss in word2vec.PLAIN else "sgd")
    rates = {"sgd": 0.05, "adagrad": 0.2} if skipgram else {"sgd": 0.25, "adagrad": 0.1}
    # A row's gradient grows with the pairs and noise words that a centre has.
    load = (settings.negatives + 1) / 6 * ((settings.window + 1) / 6 if skipgram else 1)
    batch = settings.batch_size or _batch(settings.architecture, tokens, on_cpu)
    # The cap on a row's repeats bites harder in a larger batch, so the rate rises with it.
    small, large, factor = _LARGE[settings.architecture]
    gain = np.interp(math.log(batch), np.log([small, large]), [1, factor])
    copies &= on_cpu and optimizer == "sgd" and jax.device_count() == 1
    rates["sgd"] = float(f"{rates['sgd'] * gain / max(1, load):.3g}")
    return {
        "optimizer": optimizer,
        "learning_rate": rates.get(str(optimizer).removeprefix("row_"), 0.01),
        "batch_size": batch,
        "workers": min(_cores(), 4) if copies else 1,
    }


def learn(
    job_of: Callable[[word2vec.Model], Job],
    words: int,
    old: tuple[Any, Any],
    settings: Any,
    record: dict,
    folder: Path | None,
    verbose: bool,
    within: str = "",
) -> tuple[word2vec.Params, list[loop.Metrics]]:
    """Trains from the `old` tables of `init_from`, with checkpoints `within` the run's folder."""
    model = _model(settings, old)
    init = functools.partial(word2vec.init, dim=settings.dim, model=model)
    if settings.shard and model.loss == "softmax":
        raise InputError("The full softmax reads every row, so it cannot be used with shard.")
    has_workers = settings.workers > 1
    if has_workers and (settings.optimizer != "sgd" or devices.mesh().is_multi_process):
        raise InputError("Several workers need optimizer=sgd, and one process.")
    with (
        devices.using(devices.mesh().local_devices[:1]) if has_workers else contextlib.nullcontext()
    ):
        shard = model.loss != "softmax" and settings.shard
        remedy = "Lower dim, keep fewer words or nodes, or use more devices."
        sharded = tables.need_shards(init, words, shard, has_workers * settings.workers, remedy)
        job = job_of(dataclasses.replace(model, sharded=sharded))._replace(sharded=sharded)
        state = tables.start(init, words, settings.seed, old, sharded)
        run.begin(folder, record, job, state)
        task = run.task(settings, job, state, folder and folder / within)
        state, history = loop.train(task, verbose)
        return tables.to_host(state.params, words, words), history


def _model(settings: Any, old: tuple[Any, Any]) -> word2vec.Model:
    u, v = (len(t) if settings.freeze and t is not None else 0 for t in old)
    return word2vec.Model(
        architecture=settings.architecture,
        loss=own.function(settings.loss),
        negatives=settings.negatives,
        weight_decay=settings.weight_decay,
        optimizer=tables.optimizer(settings.optimizer),
        frozen=(u, v),
    )


def job(corpus: Corpus, skipped: np.ndarray, model: word2vec.Model, settings: Any) -> Job:
    """`settings` are resolved. The tokens at the positions `skipped` are not trained on."""
    counts, workers, window = corpus.vocabulary.counts, settings.workers, settings.window
    if len(corpus.ids) < workers * epochs.BLOCK * (workers > 1):
        raise InputError(f"Several workers need {epochs.BLOCK:,} tokens each.")
    # Costly settings get shorter rounds, so that progress and Ctrl-C stay prompt.
    scored = len(counts) if model.loss == "softmax" else 2 * window + model.noise_words(window)
    size = min(ROUND[settings.architecture] // workers, 10**10 // (scored * settings.dim))
    size = max(size, 8 * _tiles(settings) * windows.CENTRES)
    read, feeds, most = epochs.rounds(corpus.ids, skipped, size, settings.seed, workers)
    return of_stream(read, settings.epochs * feeds, most, counts, model, settings)


def of_stream(
    read: Callable[[int], np.ndarray],
    feeds: int,
    most: int,
    counts: Any,
    model: word2vec.Model,
    settings: Any,
) -> Job:
    """`read(number)` gives each of so many `feeds`: lines of up to `most` tokens in all."""
    tiles, noise = _tiles(settings), model.noise_words(settings.window)
    keep = windows.keep_probability(counts, settings.subsample)

    def feed(number: int) -> tuple[windows.Tiles, int]:
        rng, ids = np.random.default_rng([settings.seed, number, 1]), read(number)
        kept = windows.subsample(rng, ids, keep)
        batches = windows.batches(
            rng, kept, counts, window=settings.window, tiles=tiles, noise=noise
        )
        return batches, int(np.count_nonzero(ids != BREAK))

    def step(state: word2vec.State, tiles: windows.Tiles, done: Any, axis_name: str | None) -> Any:
        rate = settings.learning_rate * (1 - done)
        state, loss = word2vec.step(state, tiles, rate, model, axis_name)
        return state, {"loss": loss}

    rounds, max_steps = feeds // settings.workers, math.ceil(most / tiles / windows.CENTRES)
    untrained = math.log(len(counts)) if model.loss == "softmax" else settings.negatives + 1
    ceiling = math.inf if callable(model.loss) else 10 * untrained
    return Job(
        step,
        feed,
        rounds,
        max_steps,
        unit="tokens",
        workers=settings.workers,
        cpu_options=_CPU_OPTIONS,
        max_loss=ceiling,
        padding=windows.Tiles(len(counts), 0, 0, len(counts)),  # type: ignore[arg-type]
        multiple=windows.GROUP if model.architecture == "cbow" else 1,
    )


def _batch(architecture: str, tokens: int, on_cpu: bool) -> int:
    """Small for one CPU's cache. Otherwise as large as leaves a run some hundreds of steps."""
    least, most = (3 if architecture == "skipgram" else 1) * _GROUP, _LARGE[architecture][1]
    if on_cpu and jax.device_count() == 1:
        return least
    due = most * tokens // 16_000_000 // _GROUP * _GROUP
    return int(np.clip(due, least, min(most, 2 * least * jax.device_count()) if on_cpu else most))


def _tiles(settings: Any) -> int:
    return windows.GROUP * math.ceil(settings.batch_size / _GROUP)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
