"""Turns lines of tokens and settings into a job for the training loop."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import jax
import numpy as np

from ... import draws, threads
from ...errors import InputError
from ...io.corpus import Corpus, default_min_count
from ...text import epochs, passages, windows, word2vec
from ...training import devices, loop
from ...training.job import Draw, Job, Source, Workers
from .. import custom, tables
from ..run import Run
from .settings import Word2Vec

if TYPE_CHECKING:
    from ..nodes.settings import Node2Vec

SkipGram: TypeAlias = "Word2Vec | Node2Vec"
"""The settings of the methods that train on lines of tokens."""

ROUND = {"skipgram": 1_000_000, "cbow": 2_000_000}
"""Tokens in a round on a CPU, between all its workers. Longer rounds cost accuracy."""

ACCELERATOR_ROUND = 16_000_000

MOST_WORKERS = {"skipgram": 16, "cbow": 4}
"""As many as stay within a point of one worker's accuracy."""

REFIT_RATE = 0.1
"""The share of the first rate at which the held-out tokens begin to be learned."""

_LEAST_FEED = 60_000
"""With fewer tokens between merges, a further worker gains nothing."""

_GROUP = windows.GROUP * windows.CENTRES

_LARGE = {"skipgram": (4224, 65_120, 1.8), "cbow": (1056, 16_896, 2.0)}
"""The batch from which the rate rises, the largest that is chosen, and the rate's factor there."""

# The operations of a step are too small to gain from being split over threads.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}


class Stream(NamedTuple):
    """Lines of tokens, a feed at a time."""

    feed: Callable[[int], tuple[np.ndarray, int]]
    feeds: int
    most: float
    """The most tokens in a feed, after subsampling."""
    source: Source
    lines: Callable[[draws.Key, Any, Any], windows.Stream] = lambda key, items, _: items.ravel()
    """From a key, a feed's items and `tables` to its ids."""
    tables: Any = None


def resolve(asked: Word2Vec, corpus: Corpus) -> Word2Vec:
    """Fills in what the user left open. A small corpus gets more epochs and more decay."""
    tokens = int(corpus.vocabulary.counts.sum())
    passes = asked.epochs or round(min(200, max(5, 5 * (5e6 / tokens) ** 0.4)))
    decay = 0.02 if asked.architecture == "skipgram" else 0.01
    return asked.filled(
        dim=100,
        min_count=default_min_count(corpus.tokens),
        subsample=windows.default_threshold(tokens),
        epochs=passes,
        weight_decay=round(decay * min(6, max(1, passes / 5)), 4),
        **optimization(asked, tokens, tokens * passes),
    )


def optimization(settings: SkipGram, tokens: int, trained: int) -> dict[str, object]:
    """The automatic optimiser, rate, batch and workers, for so many tokens `trained` in all."""
    skipgram, on_cpu = settings.architecture == "skipgram", not devices.are_accelerators()
    optimizer = settings.optimizer or ("adagrad" if settings.loss in word2vec.PLAIN else "sgd")
    rates = {"sgd": 0.05, "adagrad": 0.2} if skipgram else {"sgd": 0.25, "adagrad": 0.1}
    # A row's gradient grows with the pairs and noise words that a centre has.
    load = (settings.negatives + 1) / 6 * ((settings.window + 1) / 6 if skipgram else 1)
    batch = settings.batch_size or _batch(settings.architecture, tokens, on_cpu)
    # The cap on a row's repeats bites harder in a larger batch, so the rate rises with it.
    small, large, factor = _LARGE[settings.architecture]
    gain = np.interp(math.log(batch), np.log([small, large]), [1, factor])
    # Workers put frozen rows back only as they merge.
    is_shared = on_cpu and optimizer == "sgd" and jax.device_count() == 1 and not settings.freeze
    rates["sgd"] = float(f"{rates['sgd'] * gain / max(1, load):.3g}")
    return {
        "optimizer": optimizer,
        "learning_rate": rates.get(str(optimizer).removeprefix("row_"), 0.01),
        "batch_size": batch,
        "workers": _workers(settings.architecture, tokens, trained) if is_shared else 1,
    }


def prepare(
    settings: SkipGram,
    job_of: Callable[[word2vec.Model], Job],
    words: int,
    old: tables.Start,
    start: tables.Start | None = None,
) -> tuple[Job, word2vec.State]:
    """The job for so many `words`, and its state at `start`, or else at the `old` rows."""
    model = _model(settings, old)
    init = functools.partial(word2vec.init, dim=settings.dim, model=model)
    if settings.shard and model.loss == "softmax":
        raise InputError("The full softmax reads every row, so it cannot be used with shard.")
    has_workers = settings.workers > 1
    if has_workers and (settings.optimizer != "sgd" or devices.mesh().is_multi_process):
        raise InputError("Several workers need optimizer=sgd, and one process.")
    with _devices(has_workers):
        shard = model.loss != "softmax" and settings.shard
        remedy = "Lower dim, keep fewer words or nodes, or use more devices."
        sharded = tables.need_shards(init, words, shard, has_workers, remedy)
        job = job_of(dataclasses.replace(model, sharded=sharded))._replace(sharded=sharded)
        return job, tables.start(init, words, settings.seed, start or old, sharded)


def descend(run: Run, job: Job, state: word2vec.State) -> loop.Outcome:
    with _devices(job.workers is not None):
        return run.train(job, state)


def _devices(has_workers: bool) -> contextlib.AbstractContextManager:
    first = devices.mesh().local_devices[:1]
    return devices.using(first) if has_workers else contextlib.nullcontext()


def _model(settings: SkipGram, old: tables.Start) -> word2vec.Model:
    u, v = (len(t) if settings.freeze and t is not None else 0 for t in old)
    return word2vec.Model(
        architecture=settings.architecture,
        loss=custom.function(settings.loss),
        negatives=settings.negatives,
        weight_decay=settings.weight_decay,
        optimizer=tables.optimizer(settings.optimizer),
        frozen=(u, v),
        bfloat16=settings.bfloat16,
    )


def job(corpus: Corpus, skipped: np.ndarray, model: word2vec.Model, settings: Word2Vec) -> Job:
    """The tokens at the positions `skipped` are not trained on."""
    counts, workers = corpus.vocabulary.counts, settings.workers
    if len(corpus.ids) < workers * epochs.BLOCK * (workers > 1):
        raise InputError(f"Several workers need {epochs.BLOCK:,} tokens each.")
    blocks = epochs.Blocks(corpus.ids, skipped)
    tokens, kept = blocks.tally(windows.keep_probability(counts, settings.subsample))
    size = feed_size(len(corpus.ids) * settings.epochs, len(counts), model, settings)
    feeds = workers * max(1, round(len(corpus.ids) / max(size, epochs.BLOCK) / workers))
    hand, most = epochs.deal(kept, feeds, settings.seed)

    def feed(number: int) -> tuple[np.ndarray, int]:
        return hand(number), int(tokens[hand(number)].sum())

    most += 3 * most**0.5 * bool(settings.subsample)
    stream = Stream(feed, settings.epochs * feeds, most, Source(len(blocks), blocks.read))
    return of_stream(stream, counts, model, settings)


def refitting(main: Job, corpus: Corpus, skipped: np.ndarray, settings: Word2Vec) -> Job:
    """A few more of the `main` job's rounds, on the windows of the tokens that it `skipped`.

    Those are passed over once; and more often, up to `epochs`, within a fortieth of the rounds.
    """
    blocks = epochs.Blocks(passages.excerpts(corpus.ids, skipped, settings.window), skipped[:0])
    keep = windows.keep_probability(corpus.vocabulary.counts, settings.subsample)
    (tokens, kept), real, width = blocks.tally(keep), len(blocks) - 1, len(main.feed(0)[0])
    room = main.steps * _tiles(settings) * windows.CENTRES
    in_round = settings.workers * int(np.clip(room // kept.max(), 1, width))
    passes = int(np.clip(max(1, main.rounds // 40) * in_round // real, 1, settings.epochs))
    rounds = math.ceil(passes * real / in_round)
    feeds = rounds * settings.workers
    order = np.tile(np.arange(real), passes)
    hands = np.pad(order, (0, feeds * width - len(order)), constant_values=real).reshape(width, -1)

    def feed(number: int) -> tuple[np.ndarray, int]:
        hand = hands[:, number]
        return hand, int(tokens[hand].sum())

    numbers = {"gain": np.float32(REFIT_RATE), "pace": np.float32(main.rounds / rounds)}
    source = Source(len(blocks), blocks.read)
    return main._replace(feed=feed, source=source, numbers=numbers, rounds=rounds, span=main.rounds)


def feed_size(trained: int, words: int, model: word2vec.Model, settings: SkipGram) -> int:
    """The tokens for one worker's round, in a run that trains on so many in all."""
    size, budget = _between_merges(settings.architecture, trained, settings.workers), 10**10
    if devices.are_accelerators() and settings.workers == 1:
        size, budget = ACCELERATOR_ROUND, 20 * budget
    # Costly settings get shorter rounds, so that progress and Ctrl-C stay prompt.
    window = settings.window
    scored = words if model.loss == "softmax" else 2 * window + model.noise_words(window)
    size = min(size, budget // (scored * max(100, settings.dim)))
    return max(size, 8 * _tiles(settings) * windows.CENTRES)


def of_stream(stream: Stream, counts: np.ndarray, model: word2vec.Model, settings: SkipGram) -> Job:
    tiles, noise = _tiles(settings), model.noise_words(settings.window)
    steps = max(1, math.ceil(stream.most / tiles / windows.CENTRES))
    keep = windows.keep_odds(windows.keep_probability(counts, settings.subsample))
    odds = windows.noise_odds(counts)

    def make(key: draws.Key, items: Any, tables: Any) -> windows.Tiles:
        (line_key, thin_key, cut_key), (keep, odds, own) = draws.split(key, 3), tables
        ids = windows.thin(thin_key, stream.lines(line_key, items, own), keep)
        return windows.cut(cut_key, ids, odds, (steps, tiles), settings.window, noise)

    workers = None
    if settings.workers > 1:
        narrow = functools.partial(_narrow, len(counts), model)
        typical = windows.draw_noise(draws.key(settings.seed), odds, 1, 256)[0]
        workers = Workers(settings.workers, narrow, typical, model.frozen)
        model = dataclasses.replace(model, frozen=(0, 0))

    def step(
        state: word2vec.State,
        tiles: windows.Tiles,
        done: jax.Array,
        axis_name: str | None,
        gain: jax.Array,
        pace: jax.Array,
    ) -> tuple:
        rate = settings.learning_rate * gain * (1 - pace * done)
        state, loss = word2vec.step(state, tiles, rate, model, axis_name)
        return state, {"loss": loss}

    untrained = math.log(len(counts)) if model.loss == "softmax" else settings.negatives + 1
    ceiling = math.inf if callable(model.loss) else 10 * untrained
    return Job(
        step,
        stream.feed,
        stream.feeds // settings.workers,
        steps,
        unit="tokens",
        source=stream.source,
        draw=Draw(make, (keep, odds, stream.tables), settings.seed),
        workers=workers,
        cpu_options=_CPU_OPTIONS,
        max_loss=ceiling,
        numbers={"gain": np.float32(1), "pace": np.float32(1)},
        padding=windows.Tiles(len(counts), 0, 0, len(counts)),  # type: ignore[arg-type]
        multiple=windows.GROUP if model.architecture == "cbow" else 1,
    )


def _workers(architecture: str, tokens: int, trained: int) -> int:
    most = min(threads.cores(), MOST_WORKERS[architecture], tokens // _LEAST_FEED)
    feeds = {n: _between_merges(architecture, trained, n) for n in range(2, most + 1)}
    return max((n for n, size in feeds.items() if size >= _LEAST_FEED), default=1)


def _between_merges(architecture: str, trained: int, workers: int) -> int:
    """Each worker's tokens. More workers drift further apart, so a run has five merges for each."""
    return min(ROUND[architecture], trained // (5 * workers)) // workers


def _narrow(words: int, model: word2vec.Model, tiles: windows.Tiles) -> tuple[windows.Tiles, tuple]:
    """The tiles on the rows that they touch, and those rows of U and of V."""
    tiles, ids, text = windows.narrowed(tiles, words)
    if model.loss == "softmax":  # Its normaliser touches every output row.
        ids = np.append(ids, np.delete(np.arange(words, dtype=np.int32), ids))
    return tiles, word2vec.by_role(model.architecture, ids[:text], ids)


def _batch(architecture: str, tokens: int, on_cpu: bool) -> int:
    """Small for one CPU's cache. Otherwise as large as leaves a run some hundreds of steps."""
    least, most = (3 if architecture == "skipgram" else 1) * _GROUP, _LARGE[architecture][1]
    if on_cpu and jax.device_count() == 1:
        return least
    due = most * tokens // 16_000_000 // _GROUP * _GROUP
    return int(np.clip(due, least, min(most, 2 * least * jax.device_count()) if on_cpu else most))


def _tiles(settings: SkipGram) -> int:
    return windows.GROUP * math.ceil(settings.batch_size / _GROUP)
