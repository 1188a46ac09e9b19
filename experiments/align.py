"""Translate between two embeddings, by rotating one into the other."""

import latent
from latent.methods.align.settings import Align

from . import built_in, command, show
from .configs.align import PRESETS
from .launch import Experiment


def _ending(model: "latent.fit.AlignModel", is_demo: bool) -> None:
    show.results(model.results)
    print()
    for word in built_in.WORDS if is_demo else show.spread(model.source):
        if word in model.source:
            print(f"{word:13} {', '.join(name for name, _ in model.translate(word, 4))}")


EXPERIMENT = Experiment("align", Align, None, built_in.two_languages, PRESETS, _ending)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
