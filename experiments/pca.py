"""`latent pca`: fits principal components, then shows their error and where the figures are."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import PCA

from . import built_in, command, show
from .configs.pca import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.PCAModel":
    settings = config.to_dict()
    data = settings.pop("data")
    model = latent.fit.pca(built_in.digits() if data is None else data, workdir=workdir, **settings)
    show.results(model.results)
    show.place(workdir)
    return model


EXPERIMENT = Experiment("pca", PCA, built_in.ROWS, PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
