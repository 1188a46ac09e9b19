"""Learn word vectors from text."""

from latent.methods.word2vec.settings import Word2Vec

from . import built_in, command, show
from .configs.word2vec import PRESETS
from .launch import Experiment

EXPERIMENT = Experiment("word2vec", Word2Vec, built_in.TEXT, built_in.text, PRESETS, show.words)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
