"""`latent pmi`: factorises co-occurrence counts, then shows scores and some neighbours."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import PMI

from . import built_in, command, show
from .configs.pmi import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.PMIModel":
    settings = config.to_dict()
    data = settings.pop("data")
    model = latent.fit.pmi(built_in.text() if data is None else data, workdir=workdir, **settings)
    show.word_scores(model.results)
    show.neighbours(model.embedding, built_in.WORDS if data is None else ())
    show.place(workdir)
    return model


EXPERIMENT = Experiment("pmi", PMI, f"{built_in.TEXT} Or a square matrix.", PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
