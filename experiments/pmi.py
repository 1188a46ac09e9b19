"""Learn word vectors by factorising co-occurrence counts."""

from latent.methods.pmi.settings import PMI

from . import built_in, command, show
from .configs.pmi import PRESETS
from .launch import Experiment

_DATA = f"{built_in.TEXT} Or a square matrix."

EXPERIMENT = Experiment("pmi", PMI, _DATA, built_in.text, PRESETS, show.words)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
