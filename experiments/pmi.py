"""Learn word vectors by factorising co-occurrence counts.

Co-occurrence presets. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

_WIKIPEDIA = {
    "dim": 300,
    "window": 10,
    "decay": "harmonic",
    "power": 0.75,
    "min_count": 5,
    "tokenizer": "whitespace",
    "evaluation": "word-eval",
}

PRESETS: Presets = {
    "text8": {"data": "text8", **_WIKIPEDIA},
    "enwiki": {"data": "enwiki", **_WIKIPEDIA},
}

EXPERIMENT = Experiment(registry.find("pmi"), built_in.text, PRESETS, built_in.WORDS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
