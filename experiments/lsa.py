"""Embed documents, to search them by meaning.

LSA presets, which keep the default settings. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    "med": {"data": "med"},
    "cisi": {"data": "cisi"},
    "20newsgroups": {"data": "20newsgroups"},
}

EXPERIMENT = Experiment(
    registry.find("lsa"), built_in.documents, PRESETS, ["solve a system of linear equations"]
)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
