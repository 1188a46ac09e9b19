"""Learn word vectors from text.

word2vec presets. `latent word2vec --config=enwiki` answers about 40% of the analogies.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

_WIKIPEDIA = {
    "dim": 100,
    "window": 5,
    "negatives": 5,
    "subsample": 1e-4,
    "min_count": 5,
    "epochs": 5,
    "tokenizer": "whitespace",
    "evaluation": "word-eval",
}

PRESETS: Presets = {
    "text8": {"data": "text8", **_WIKIPEDIA},
    "enwiki": {"data": "enwiki", **_WIKIPEDIA},
}

EXPERIMENT = Experiment(registry.find("word2vec"), built_in.text, PRESETS, built_in.WORDS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
