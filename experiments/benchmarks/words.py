"""Skip-gram and CBOW beside gensim, and PPMI beside SciPy and scikit-learn, at the same settings.

latent's time includes decompressing, compiling, checkpoints and evaluation. A peer is handed
the same tokens as plain text, ready cut into the lines of 10,000 tokens that gensim needs.
"""

import json
import sys
from pathlib import Path

import numpy as np

import latent
from latent.io import datasets, questions

from .. import pmi, word2vec
from . import gensim_peer, measure, pmi_peer

_QUALITY = ("analogy_accuracy", "wordsim353_spearman", "simlex999_spearman")


def compare(architecture: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    run, text, vectors, rate = (scratch / name for name in ("run", "text", "peer.bin", "rate"))
    fixed = [f"--config.architecture={architecture}", f"--workdir={run}"]
    ours = measure.python(["-m", word2vec.__name__, "--config=text8", *flags, *fixed], scratch)
    config = json.loads((run / "config.json").read_text())["config"]
    measure.python(["-m", __name__, str(run), str(text)], scratch)
    arguments = ["-m", gensim_peer.__name__, *map(str, (text, run / "config.json", vectors, rate))]
    theirs = measure.python(arguments, scratch, OPENBLAS_NUM_THREADS="1")
    our_rate = measure.results(run)["tokens_per_second"]
    return [
        measure.Side("latent", ours, f"{our_rate:,.0f} tokens/s", _quality(run, config)),
        measure.Side(
            "gensim", theirs, f"{float(rate.read_text()):,.0f} tokens/s", _quality(vectors, config)
        ),
    ]


def factorization(flags: list[str], scratch: Path) -> list[measure.Side]:
    run, text = scratch / "run", scratch / "text"
    ours = measure.python(
        ["-m", pmi.__name__, "--config=text8", *flags, f"--workdir={run}"], scratch
    )
    config = json.loads((run / "config.json").read_text())["config"]
    measure.python(["-m", __name__, str(run), str(text)], scratch)
    arguments = ["-m", pmi_peer.__name__, *map(str, (text, run / "config.json", scratch))]
    theirs = measure.python(arguments, scratch)
    return [
        measure.Side("latent", ours, "", _quality(run, config)),
        measure.Side("SciPy and scikit-learn", theirs, "", _quality(scratch, config)),
    ]


def _write_plain(run: Path, path: Path) -> None:
    from latent.io import corpus  # noqa: PLC0415

    config = json.loads((run / "config.json").read_text())["config"]
    reading = {name: config[name] for name in ("tokenizer", "encoding", "text_field")}
    ids, (names, _), _ = corpus.encode(config["data"], min_count=1, **reading)
    with path.open("w", encoding="utf-8") as stream:
        for line in np.split(ids, np.flatnonzero(ids < 0) + 1):
            for start in range(0, len(line) - 1, 10_000):
                print(
                    " ".join(names[i] for i in line[:-1][start : start + 10_000].tolist()),
                    file=stream,
                )


def _quality(vectors: Path, config: dict) -> dict[str, float | None]:
    from latent.methods.word2vec import evaluation as words  # noqa: PLC0415

    embedding = latent.Embedding.load(vectors)
    sets = questions.read(datasets.find(config["evaluation"]))
    figures = words.report(embedding.names, embedding.vectors, sets)
    return {name: figures[name] for name in _QUALITY if name in figures}


if __name__ == "__main__":
    _write_plain(*map(Path, sys.argv[1:]))
