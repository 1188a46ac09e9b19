"""Embed a graph's nodes by skip-gram on random walks."""

from latent.methods.nodes.settings import Node2Vec

from . import built_in, command, show
from .configs.node2vec import PRESETS
from .launch import Experiment

EXPERIMENT = Experiment("node2vec", Node2Vec, built_in.GRAPH, built_in.clubs, PRESETS, show.nodes)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
