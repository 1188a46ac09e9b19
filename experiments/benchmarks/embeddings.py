"""Loading vectors, scoring analogies and finding neighbours in a batch, beside gensim.

The flags are a run or a vector file; or those of word2vec, which is then trained first. Seconds
are the best of the later calls. As a script, this runs one side: JOB latent|gensim FOLDER.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import measure

JOBS = ("load-text", "load-binary", "analogies", "neighbours")
QUERIES = 2000

Task = tuple[Callable[[], Any], Callable[[Any], list]]
"""What is timed, and how to put its outcome in a form that both sides share."""


def compare(job: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    _prepare(flags, scratch)
    sides, answers = [], []
    for name in ("latent", "gensim"):
        cost = measure.python(["-m", __name__, job, name, str(scratch)], scratch)
        imports, first, later, found = json.loads((scratch / "times.json").read_text())
        rate = f"import {imports:.2f} s, first call {first:.3g} s"
        sides.append(measure.Side(name, cost._replace(seconds=later), rate, {}))
        answers.append(found)
    same = sum(ours == theirs for ours, theirs in zip(*answers, strict=True))
    sides[0].quality["equal_answers"] = same / len(answers[0])
    return sides


def _prepare(flags: list[str], scratch: Path) -> None:
    """Writes the vectors in both formats, and the analogies in the one that gensim reads."""
    from latent.io import datasets, questions  # noqa: PLC0415

    def command(*arguments: str) -> None:
        measure.python(["-m", __package__.rpartition(".")[0], *arguments], scratch)

    source = flags[0] if flags and not flags[0].startswith("-") else str(scratch / "run")
    if source not in flags:
        command("word2vec", "--config=text8", *flags, f"--workdir={source}")
    for name in ("vectors.txt", "vectors.bin"):
        command("export", source, str(scratch / name))
    with (scratch / "questions.txt").open("w", encoding="utf-8") as stream:
        for section, rows in questions.read(datasets.find("word-eval")).analogies.items():
            print(f": {section}", *map(" ".join, rows), sep="\n", file=stream)


def _latent(job: str, path: Path) -> Task:
    from latent import Embedding  # noqa: PLC0415
    from latent.io import files, questions  # noqa: PLC0415
    from latent.methods.word2vec import evaluation as words  # noqa: PLC0415

    if job.startswith("load"):
        return lambda: Embedding.load(path), lambda e: _rows(e.names, e.vectors)
    e = Embedding.load(path)
    if job == "neighbours":
        return lambda: e.nearest(e.names[:QUERIES]), _names

    def analogies() -> dict:
        asked = questions.read(files.find(path.with_name("questions.txt"))).analogies
        return words.analogies(e.names, e.vectors, asked)

    return analogies, lambda found: [round((s.value or 0) * s.asked) for s in found.values()]


def _gensim(job: str, path: Path) -> Task:
    from gensim.models import KeyedVectors  # noqa: PLC0415

    def load() -> Any:
        return KeyedVectors.load_word2vec_format(str(path), binary=path.suffix == ".bin")

    if job.startswith("load"):
        return load, lambda e: _rows(e.index_to_key, e.vectors)
    e, asked = load(), str(path.with_name("questions.txt"))
    if job == "neighbours":  # It has no call for a batch.
        return lambda: [e.most_similar(name) for name in e.index_to_key[:QUERIES]], _names
    return (
        lambda: e.evaluate_word_analogies(asked, restrict_vocab=30_000)[1][:-1],
        lambda sections: [len(section["correct"]) for section in sections],
    )


def _rows(names: Any, vectors: Any) -> list:
    """Each name with a checksum of its bits."""
    return list(zip(names, vectors.view("u4").sum(1).tolist(), strict=True))


def _names(found: list) -> list:
    return [[name for name, _ in neighbours] for neighbours in found]


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    outcome = call()
    return time.perf_counter() - began, outcome


def main(job: str, side: str, scratch: str) -> None:
    module, task = ("latent.embedding", _latent) if side == "latent" else ("gensim.models", _gensim)
    imports = _timed(lambda: importlib.import_module(module))[0]
    call, answers = task(job, Path(scratch, "vectors.txt" if job == "load-text" else "vectors.bin"))
    first, outcome = _timed(call)
    found = answers(outcome)
    del outcome
    later = min(_timed(call)[0] for _ in range(min(10, max(1, int(3 / first)))))
    Path(scratch, "times.json").write_text(json.dumps([imports, first, later, found]))


if __name__ == "__main__":
    main(*sys.argv[1:])
