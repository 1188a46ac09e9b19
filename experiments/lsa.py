"""`latent lsa`: analyses documents, then shows scores, the first topics and a search."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import LSA

from . import built_in, command, show
from .configs.lsa import PRESETS
from .launch import Experiment

_DEMO_QUERY = "solve a system of linear equations"


def run(config: ConfigDict, workdir: Path) -> "latent.fit.LSAModel":
    settings = config.to_dict()
    data = settings.pop("data")
    texts = [text for text in built_in.text() if len(text) > 150] if data is None else data
    model = latent.fit.lsa(texts, workdir=workdir, **settings)
    show.results(model.results)
    print()
    for number in range(min(6, len(model.params.s))):
        words = ("-" * (weight < 0) + word for word, weight in model.topic(number, 8))
        print(f"Topic {number}: {' '.join(words)}")
    if data is None:
        print(f"\nNearest to {_DEMO_QUERY!r}:")
        show.hits(model.search(_DEMO_QUERY, 4))
    show.place(workdir)
    return model


EXPERIMENT = Experiment(
    "lsa",
    LSA,
    "Lines, JSON Lines, a folder of files, a SMART collection or a data set's name; by default "
    "the installed packages' docstrings.",
    PRESETS,
    run,
)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
