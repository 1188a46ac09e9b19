"""Translate between two embeddings, by rotating one into the other.

Translation presets. docs/results.md gives the scores to expect.
"""

from latent.methods import registry

from . import built_in, command
from .launch import Experiment, Presets

PRESETS: Presets = {
    f"{prefix}en-{language}": {
        "source": f"{vectors}-en",
        "target": f"{vectors}-{language}",
        "test_dictionary": f"dictionaries/en-{language}.test",
    }
    for prefix, vectors in {"": "vectors", "fasttext-": "fasttext"}.items()
    for language in ("es", "de")
}

EXPERIMENT = Experiment(registry.find("align"), built_in.two_languages, PRESETS, built_in.WORDS)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
