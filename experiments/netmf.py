"""Embed a graph's nodes by factorising the limit of random walks."""

from latent.methods.nodes.settings import NetMF

from . import built_in, command, show
from .configs.netmf import PRESETS
from .launch import Experiment

EXPERIMENT = Experiment("netmf", NetMF, built_in.GRAPH, built_in.clubs, PRESETS, show.nodes)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
