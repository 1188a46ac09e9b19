"""A short run of each trained method, on sizes that no number of devices divides.

As a script, with the flags that join processes, it stores what each gives in the current folder.
"""

from unittest import mock

import jax
import numpy as np

import latent
from latent.training import loop

RNG = np.random.default_rng(0)
LINES = [[f"t{t}w{w}" for w in RNG.integers(13, size=10)] for t in RNG.integers(7, size=150)]
TRIPLES = RNG.integers([61, 3, 61], size=(700, 3))
PAIRS = [(f"n{a}", f"n{b}") for a, b in RNG.integers(31, size=(150, 2))]
ROWS = (RNG.random((4, 4, 3)) > 0.6).astype(np.float32)[RNG.integers(4, size=90)]
ROWS = abs(ROWS - np.float32(RNG.random(ROWS.shape) / 20))

WORDS = {"dim": 6, "epochs": 2, "batch_size": 528, "learning_rate": 0.05, "evaluation": ""}
GRAPH = {"dim": 6, "epochs": 2, "batch_size": 50, "negatives": 9, "learning_rate": 0.01}
DENSE = {"dim": 2, "hidden": "8", "epochs": 1, "batch_size": 13, "shortcut": False}

CASES = {
    "skipgram": ("word2vec", LINES, WORDS),
    "cbow": ("word2vec", LINES, WORDS | {"architecture": "cbow", "shard": True}),
    "node2vec": ("node2vec", PAIRS, {"dim": 6, "epochs": 1, "walks": 1, "batch_size": 176}),
    "biggraph": ("biggraph", TRIPLES, GRAPH),
    "sharded": ("biggraph", TRIPLES, GRAPH | {"shard": True, "batch_negatives": True}),
    "autoencoder": ("autoencoder", ROWS, DENSE | {"noise": "gaussian", "compress": False}),
    "vae": ("vae", ROWS, DENSE | {"free_bits": 0.01, "test_samples": 2, "alpha_curve": False}),
}


def fit(case, **changes):
    method, data, settings = CASES[case]
    return getattr(latent.fit, method)(**{"data": data} | settings | changes)


class _Planned(BaseException):
    pass


def task(case, **changes):
    """What the fitting call would train."""
    with mock.patch.object(loop, "train", side_effect=_Planned) as train:
        try:
            fit(case, **changes)
        except _Planned:
            return train.call_args.args[0]


def numbers(model):
    """All the weights, and the validation score."""
    assert model.results.get("best_step") != 0, "A model that kept its start shows nothing."
    leaves = [np.ravel(leaf) for leaf in jax.tree.leaves(model.params)]
    return np.concatenate([*leaves, [model.results["valid_score"]]])


def main(cases):
    for case in cases:
        np.save(f"{case}-{jax.process_index()}.npy", numbers(fit(case, workdir=case)))


if __name__ == "__main__":
    from experiments import command

    command.execute(main)
