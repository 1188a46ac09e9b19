"""Makes runs.tar.xz: made-up inputs, a tiny run of each method, and what each run answered.

The archive was written by commit 8a054c2, and shows that its runs still open. Do not make it again
with newer code. To add a case, run this script where that commit is installed by `pip install -e`.
"""

import contextlib
import dataclasses
import io
import json
import shutil
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import latent
from experiments import cli

ARCHIVE = Path(__file__).resolve().with_name("runs.tar.xz")

NETWORK = {"data": "table.csv", "dim": 2, "hidden": "4", "epochs": 2}
VAE = NETWORK | {"test_samples": 2, "alpha_curve": False}
WORDS = {"data": "text.txt", "dim": 4, "evaluation": ""}
FACTS = {"data": "facts.tsv", "dim": 4, "epochs": 2, "batch_size": 32}
CALLS = {
    "pca": {"data": "table.csv", "dim": 2},
    "autoencoder": NETWORK | {"compress": False},
    "vae": VAE,
    "lsa": {"data": "text.txt", "dim": 3},
    "pmi": WORDS,
    "word2vec": WORDS | {"epochs": 2},
    "node2vec": {"data": "edges.tsv", "dim": 4, "epochs": 1, "walks": 2, "length": 10},
    "netmf": {"data": "edges.tsv", "dim": 4},
    "align": {"source": "a.txt", "target": "b.txt", "train_dictionary": "pairs.tsv"},
    "biggraph": FACTS,
    "biggraph-partitions": FACTS | {"partitions": 2},
}
UNFINISHED = VAE | {"epochs": 6, "shortcut": False, "learning_rate": 0.03, "checkpoint_seconds": 0}

QUESTIONS = {
    **dict.fromkeys(["pca", "autoencoder", "vae"], "r1"),
    **dict.fromkeys(["pmi", "word2vec"], "t0w1 - t0w2 + t1w2"),
    **dict.fromkeys(["node2vec", "netmf"], "n1"),
    **dict.fromkeys(["biggraph", "biggraph-partitions"], "n1 likes _"),
    "lsa": "t0w1",
    "align": "a1",
}


def fit(name):
    return getattr(latent.fit, name.partition("-")[0])(workdir=name, **CALLS[name])


def answers(name, model):
    """What a model holds and what its methods say, as plain data."""
    found = {"results": model.results, "settings": dataclasses.asdict(model.settings)}
    found["embedding"] = model.embedding
    match name.partition("-")[0]:
        case "pca" | "autoencoder" | "vae":
            found["encode"] = model.encode("table.csv")
            found["decode"] = model.decode(np.float32([[0, 1], [-1, 0.5]]))
            if name == "pca":
                found |= {"spectrum": model.spectrum, "errors": model.errors}
        case "lsa":
            found |= {"search": model.search("t0w1 t1w2", 3), "topic": model.topic(1, 3)}
            found |= {"encode": model.encode(["t2w0 t2w3"]), "documents": model.documents}
        case "pmi":
            found["contexts"] = model.export("contexts")
        case "word2vec":
            found |= {"output": model.export("output"), "counts": model.vocabulary.counts}
        case "node2vec":
            found["output"] = model.export("output")
        case "align":
            found |= {"forth": model.translate("a1", 3), "back": model.translate("b2", 3, True)}
            found |= {"dictionary": model.dictionary, "target": model.target}
        case "biggraph":
            found["predict"] = model.predict("n1", "likes", None, 3)
            found["score"] = model.score([("n1", "likes", "n2"), ("n3", "knows", "n0")])
            found |= {"by_relation": model.by_relation, "relations": model.export("relations")}
    return json.loads(json.dumps(found, default=_plain))


def query(name):
    """The words that `latent query` prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        cli.dispatch(["query", name, "--k=3", *QUESTIONS[name].split()])
    return printed.getvalue().split()


def _plain(value):
    if isinstance(value, latent.Embedding):
        return {"names": list(value.names), "vectors": value.vectors}
    return np.asarray(value).tolist()


def _write_inputs():
    def write(name, rows, separator):
        Path(name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))

    rng = np.random.default_rng(0)
    x = (rng.normal(size=(40, 2)) @ rng.normal(size=(2, 4)) + rng.normal(0, 0.2, (40, 4))).round(2)
    write("table.csv", [["id", *"abcd"], *([f"r{i}", *row] for i, row in enumerate(x))], ",")
    lines = [[f"t{t}w{w}" for w in rng.integers(6, size=12)] for t in rng.integers(3, size=40)]
    write("text.txt", lines, " ")
    edges = [(f"n{a}", f"n{b}") for a, b in rng.integers(20, size=(120, 2)) if a != b]
    write("edges.tsv", edges, "\t")
    write("facts.tsv", [(a, rng.choice(["likes", "knows"]), b) for a, b in edges], "\t")
    cloud, rotation = rng.normal(size=(40, 4)), np.linalg.qr(rng.normal(size=(4, 4))).Q
    for side, vectors in {"a": cloud, "b": cloud @ rotation}.items():
        rows = [[f"{side}{i}", *row] for i, row in enumerate(vectors.round(2))]
        write(f"{side}.txt", [vectors.shape, *rows], " ")
    write("pairs.tsv", [(f"a{i}", f"b{i}") for i in range(30)], "\t")


def _stop_after_a_checkpoint():
    from latent.training import integrity, journal  # noqa: PLC0415

    def save_and_stop(self, rounds, state, save=journal.Journal.save):
        if rounds == 3:
            save(self, rounds, state)
            raise KeyboardInterrupt

    stopping = mock.patch.object(journal.Journal, "save", save_and_stop)
    with stopping, contextlib.suppress(KeyboardInterrupt):
        latent.fit.vae(workdir="unfinished", **UNFINISHED)
    checkpoint = Path("unfinished/checkpoints/3")
    for note in checkpoint.rglob("commit_success.txt"):  # Orbax writes the full path there.
        note.write_text(note.read_text().replace(str(Path.cwd()), "."))
    (checkpoint / "checksums.json").unlink()
    integrity.seal(checkpoint)


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    _write_inputs()
    expected = {}
    for name in CALLS:
        fit(name)
        Path(name, "report.html").unlink()
        for folder in "figures", "checkpoints":
            shutil.rmtree(Path(name, folder), ignore_errors=True)
        expected[name] = {"answers": answers(name, latent.load(name)), "query": query(name)}
    _stop_after_a_checkpoint()
    expected["unfinished"] = answers("vae", latent.fit.vae(**UNFINISHED))
    Path("expected.json").write_text(json.dumps(expected))
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add(".", filter=_without_owner)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
