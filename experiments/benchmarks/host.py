"""The host's time for an epoch under an accelerator's settings, with a step that does nothing.

It is the CPU time of the thread that feeds the devices, in the second epoch. What the devices
draw for themselves is not counted, so it can be measured where a CPU stands in for them.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import latent

from . import measure

TOKENS = 100_000_000


def compare(flags: list[str], scratch: Path) -> list[measure.Side]:
    cost = measure.python(["-m", __name__, str(scratch / "host.json")], scratch)
    return [
        measure.Side(name, cost._replace(seconds=seconds), f"{units:,} {unit}", {"rounds": rounds})
        for name, seconds, units, unit, rounds in json.loads((scratch / "host.json").read_text())
    ]


class _Timed(BaseException):
    """Ends a fitting call once its training has been timed."""


def _timed(fit: Callable[[], Any]) -> tuple:
    from latent.training import devices, loop  # noqa: PLC0415

    train = loop.train

    def idle(task: loop.Task, verbose: bool) -> None:
        job, marks = task.job, []

        def feed(number: int) -> tuple[Any, int]:
            began, (items, units) = time.thread_time(), job.feed(number)
            marks.append((began, units))
            return items, units

        def step(state: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
            return state, {"loss": np.float32(0)}

        train(loop.Task(job._replace(feed=feed, step=step), task.state))
        second = marks[len(marks) // 2 :]
        seconds = time.thread_time() - second[0][0]
        raise _Timed(seconds, sum(units for _, units in second), job.unit, len(second))

    with mock.patch.object(devices, "are_accelerators", lambda: True):
        try:
            with mock.patch.object(loop, "train", idle):
                fit()
        except _Timed as timed:
            return timed.args
    raise AssertionError("The call did not train.")


@contextlib.contextmanager
def _generated_text() -> Iterator[None]:
    """250,000 words with Zipf's frequencies, in lines of 1,000, in place of any text."""
    from latent.io.corpus import Corpus, Vocabulary  # noqa: PLC0415
    from latent.methods import text  # noqa: PLC0415

    logs = np.random.default_rng(0).random(TOKENS, np.float32) * np.log(np.float32(250_000))
    ids = np.exp(logs, out=logs).astype(np.int32) - 1
    counts, ids[::1000] = np.bincount(ids) + 1, -1
    corpus = Corpus(ids, Vocabulary(tuple(map(str, range(len(counts)))), counts), TOKENS)
    with mock.patch.object(text, "read", lambda *_: corpus):
        yield


def _jobs() -> Iterator[tuple]:
    from latent.training import feeds  # noqa: PLC0415

    rng, fit = np.random.default_rng(0), latent.fit
    with _generated_text():
        yield "Skip-gram", *_timed(lambda: fit.word2vec([], epochs=2, evaluation=""))
        with mock.patch.object(feeds, "KEPT_SHARE", 0):
            yield "Skip-gram, streamed", *_timed(lambda: fit.word2vec([], epochs=2, evaluation=""))
    pairs = rng.integers(TOKENS // 800, size=(500_000, 2))
    yield "node2vec", *_timed(lambda: fit.node2vec(pairs, epochs=2))
    facts = rng.integers([15_000, 1000, 15_000], size=(500_000, 3))
    yield "Sampled negatives", *_timed(lambda: fit.biggraph(facts, epochs=2))
    yield "All negatives", *_timed(lambda: fit.biggraph(facts, epochs=2, all_negatives=True))
    images = 255 * rng.integers(2, size=(70_000, 28, 28), dtype=np.uint8)
    yield "VAE", *_timed(lambda: fit.vae(images, epochs=2))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(list(_jobs())))
