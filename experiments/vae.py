"""`latent vae`: trains a VAE, then shows its likelihood and where the figures are."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import VAE

from . import built_in, command, show
from .configs.vae import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.VAEModel":
    settings = config.to_dict()
    data = settings.pop("data")
    model = latent.fit.vae(
        built_in.digits() if data is None else data, workdir=workdir, verbose=True, **settings
    )
    show.results(model.results)
    show.place(workdir)
    return model


EXPERIMENT = Experiment("vae", VAE, built_in.ROWS, PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
