"""`latent word2vec`: trains word vectors, then shows their scores and some neighbours."""

from pathlib import Path

from ml_collections import ConfigDict

import latent
from latent.settings import Word2Vec

from . import built_in, command, show
from .configs.word2vec import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.WordModel":
    settings = config.to_dict()
    data = settings.pop("data")
    text = built_in.text() if data is None else data
    model = latent.fit.word2vec(text, workdir=workdir, verbose=True, **settings)
    show.word_scores(model.results)
    show.neighbours(model.embedding, built_in.WORDS if data is None else ())
    show.place(workdir)
    return model


EXPERIMENT = Experiment("word2vec", Word2Vec, built_in.TEXT, PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
