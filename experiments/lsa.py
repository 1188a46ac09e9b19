"""Embed documents, to search them by meaning."""

import latent
from latent.methods.lsa.settings import LSA

from . import built_in, command, show
from .configs.lsa import PRESETS
from .launch import Experiment

_DEMO_QUERY = "solve a system of linear equations"


def _ending(model: "latent.fit.LSAModel", is_demo: bool) -> None:
    show.results(model.results)
    print()
    for number in range(min(6, len(model.params.s))):
        words = ("-" * (weight < 0) + word for word, weight in model.topic(number, 8))
        print(f"Topic {number}: {' '.join(words)}")
    if is_demo:
        print(f"\nNearest to {_DEMO_QUERY!r}:")
        show.hits(model.search(_DEMO_QUERY, 4))


EXPERIMENT = Experiment("lsa", LSA, built_in.DOCUMENTS, built_in.documents, PRESETS, _ending)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
