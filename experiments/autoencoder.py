"""`latent autoencoder`: trains an autoencoder, then shows each use beside its baseline."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import Autoencoder

from . import built_in, command, show
from .configs.autoencoder import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.AutoencoderModel":
    settings = config.to_dict()
    data = settings.pop("data")
    model = latent.fit.autoencoder(
        built_in.digits() if data is None else data, workdir=workdir, verbose=True, **settings
    )
    show.results(model.results)
    show.place(workdir)
    return model


EXPERIMENT = Experiment("autoencoder", Autoencoder, built_in.ROWS, PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
