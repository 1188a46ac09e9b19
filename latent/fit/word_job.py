"""Turns a corpus and settings into a job for the training loop."""

import math
import os
from typing import Any

import jax
import numpy as np

from ..errors import InputError
from ..io.corpus import Corpus, default_min_count
from ..settings import Word2Vec
from ..text import epochs, windows, word2vec
from ..text.vocabulary import BREAK
from ..training.rounds import Job

ROUND = {"skipgram": 1_000_000, "cbow": 2_000_000}
"""Tokens between merges of the workers' copies. Longer rounds cost accuracy."""

_PLAIN = ("per_pair", "softmax")
_GROUP = windows.GROUP * windows.CENTRES

# The operations of a step are too small to gain from being split over threads.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}


def resolve(settings: Any, corpus: Corpus, dim: int) -> Word2Vec:
    """Fills in what the user left open. A small corpus gets more epochs and more decay."""
    tokens, words = int(corpus.vocabulary.counts.sum()), len(corpus.vocabulary.names)
    skipgram, on_cpu = settings.architecture == "skipgram", jax.default_backend() == "cpu"
    optimizer = settings.optimizer or ("adagrad" if settings.loss in _PLAIN else "sgd")
    rates = {"sgd": 0.05, "adagrad": 0.2} if skipgram else {"sgd": 0.25, "adagrad": 0.1}
    # A row's gradient grows with the pairs and noise words that a centre has.
    load = (settings.negatives + 1) / 6 * ((settings.window + 1) / 6 if skipgram else 1)
    rates["sgd"] = float(f"{rates['sgd'] / max(1, load):.3g}")
    passes = settings.epochs or round(min(200, max(5, 5 * (5e6 / tokens) ** 0.4)))
    # Copies pay off when merging them is cheap and rounds are a small part of an epoch.
    copies = _can_copy(optimizer) and on_cpu and tokens >= 15_000_000 and words <= 250_000
    groups = (3 if skipgram else 1) if on_cpu else min(48, max(3, tokens // 100_000))
    automatic: dict[str, Any] = {
        "dim": dim,
        "min_count": default_min_count(corpus.tokens),
        "subsample": min(1.0, max(1e-4, 15 / tokens)),
        "epochs": passes,
        "optimizer": optimizer,
        "learning_rate": rates.get(str(optimizer), 0.01),
        "weight_decay": round((0.02 if skipgram else 0.01) * min(6, max(1, passes / 5)), 4),
        "batch_size": groups * _GROUP,
        "workers": min(_cores(), 4) if copies else 1,
    }
    return settings.filled(automatic)


def job(corpus: Corpus, skipped: np.ndarray, model: word2vec.Model, settings: Any) -> Job:
    """`settings` are resolved. The tokens at the positions `skipped` are not trained on."""
    counts, devices, workers = corpus.vocabulary.counts, jax.local_device_count(), settings.workers
    if workers > 1 and not (
        _can_copy(settings.optimizer) and len(corpus.ids) >= workers * epochs.BLOCK
    ):
        raise InputError(
            f"Several workers need one device, optimizer=sgd and {epochs.BLOCK:,} tokens each."
        )
    tiles = windows.GROUP * devices * math.ceil(settings.batch_size / (_GROUP * devices))
    batch, noise = tiles * windows.CENTRES, model.noise_words(settings.window)
    keep = windows.keep_probability(counts, settings.subsample)

    # Costly settings get shorter rounds, so that progress and Ctrl-C stay prompt.
    scored = len(counts) if model.loss == "softmax" else 2 * settings.window + noise
    size = max(
        min(ROUND[settings.architecture] // workers, 10**10 // (scored * settings.dim)), 8 * batch
    )
    read, feeds, most = epochs.rounds(corpus.ids, skipped, size, settings.seed, workers)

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

    rounds, max_steps = settings.epochs * feeds // workers, math.ceil(most / batch)
    untrained = math.log(len(counts)) if model.loss == "softmax" else settings.negatives + 1
    ceiling = math.inf if callable(model.loss) else 10 * untrained
    return Job(step, feed, rounds, max_steps, "tokens", workers, _CPU_OPTIONS, ceiling)


def _can_copy(optimizer: object) -> bool:
    return optimizer == "sgd" and jax.local_device_count() == 1


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
