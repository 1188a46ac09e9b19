"""`latent netmf`: embeds a graph's nodes, then shows their scores and some neighbours."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import NetMF

from . import built_in, command, show
from .configs.netmf import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.NodeModel":
    settings = config.to_dict()
    data = settings.pop("data")
    if data is None:
        data, settings["labels"] = built_in.clubs()
    model = latent.fit.netmf(data, workdir=workdir, **settings)
    show.results(model.results)
    show.neighbours(model.embedding)
    show.place(workdir)
    return model


EXPERIMENT = Experiment("netmf", NetMF, built_in.GRAPH, PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
