"""`latent word2vec`: trains word vectors, then shows their scores and some neighbours."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.io import docstrings
from latent.settings import Word2Vec

from . import command
from .configs.word2vec import PRESETS
from .launch import Experiment

_DEMO_WORDS = ("matrix", "integer", "gaussian", "sine", "gpu", "faster")


def run(config: ConfigDict, workdir: Path) -> "latent.fit.WordModel":
    settings = config.to_dict()
    data = settings.pop("data")
    if data is None:
        print(f"Learning from the docstrings of {', '.join(docstrings.PACKAGES)}.", flush=True)
    model = latent.fit.word2vec(
        docstrings.paragraphs() if data is None else data, workdir=workdir, verbose=True, **settings
    )
    _show_scores(model.results)
    _show_neighbours(model.embedding, _DEMO_WORDS if data is None else ())
    print(f"\nThe run is in {workdir}")
    return model


def _show_scores(results: dict[str, float | None]) -> None:
    print()
    for name, value in results.items():
        if name.endswith(("_score", "_accuracy", "_spearman")):
            coverage = results.get(name.rpartition("_")[0] + "_coverage")
            if coverage == 0 and "/" in name:
                continue
            figure = "none" if value is None else f"{value:.3f}"
            print(
                f"{name:46}{figure:>6}" + ("" if coverage is None else f"  covers {coverage:.0%}")
            )


def _show_neighbours(embedding: "latent.Embedding", words: tuple[str, ...]) -> None:
    spread = [embedding.names[int(len(embedding) ** (0.5 + 0.06 * i)) - 1] for i in range(6)]
    shown = [word for word in words if word in embedding] or list(dict.fromkeys(spread))
    print()
    for word, neighbours in zip(shown, embedding.nearest(shown, 6), strict=True):
        print(f"{word:14}{', '.join(name for name, _ in neighbours)}")


EXPERIMENT = Experiment(
    "word2vec",
    Word2Vec,
    "A text file, folder, glob or data set's name; by default the installed packages' docstrings.",
    PRESETS,
    run,
)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
