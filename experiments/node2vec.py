"""Embed a graph's nodes by skip-gram on random walks.

Node2Vec presets, chosen by `valid_score`. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    "blogcatalog": {"data": "blogcatalog", "window": 4, "epochs": 4, "normalize": True},
    "cora": {"data": "cora"},
    "com-dblp": {"data": "com-dblp"},
}

EXPERIMENT = Experiment(registry.find("node2vec"), built_in.clubs, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
