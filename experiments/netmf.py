"""Embed a graph's nodes by factorising the limit of random walks.

NetMF presets, chosen by `valid_score`. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    "blogcatalog": {
        "data": "blogcatalog",
        "rank": 128,
        "window": 5,
        "negatives": 0.5,
        "normalize": True,
    },
    "cora": {"data": "cora"},
    "com-dblp": {"data": "com-dblp"},
}

EXPERIMENT = Experiment(registry.find("netmf"), built_in.clubs, PRESETS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
