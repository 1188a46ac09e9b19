"""Skip-gram and CBOW beside gensim, and PPMI beside SciPy and scikit-learn, at the same settings.

latent's time includes decompressing, compiling, checkpoints and evaluation. A peer is handed
plain text, ready cut into the lines of 10,000 tokens that gensim needs.
"""

import json
from pathlib import Path

import latent
from latent.io import datasets, files, questions

from .. import pmi, word2vec
from . import gensim_peer, measure, pmi_peer

_QUALITY = ("analogy_accuracy", "wordsim353_spearman", "simlex999_spearman")


def compare(architecture: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    run, text, vectors, rate = (scratch / name for name in ("run", "text", "peer.bin", "rate"))
    fixed = [f"--config.architecture={architecture}", f"--workdir={run}"]
    ours = measure.python(["-m", word2vec.__name__, "--config=text8", *flags, *fixed], scratch)
    config = json.loads((run / "config.json").read_text())["config"]
    _write_plain(config["data"], text)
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
    _write_plain(config["data"], text)
    arguments = ["-m", pmi_peer.__name__, *map(str, (text, run / "config.json", scratch))]
    theirs = measure.python(arguments, scratch)
    return [
        measure.Side("latent", ours, "", _quality(run, config)),
        measure.Side("SciPy and scikit-learn", theirs, "", _quality(scratch, config)),
    ]


def _write_plain(data: str, path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        for file in datasets.find(data):
            for _, line in files.lines(file):
                words = line.split()
                for start in range(0, len(words), 10_000):
                    print(" ".join(words[start : start + 10_000]), file=stream)


def _quality(vectors: Path, config: dict) -> dict[str, float | None]:
    from latent.evaluation import words  # noqa: PLC0415

    embedding = latent.Embedding.load(vectors)
    exam = questions.read(datasets.find(config["evaluation"]))
    figures = words.report(embedding.names, embedding.vectors, exam)
    return {name: figures[name] for name in _QUALITY if name in figures}
