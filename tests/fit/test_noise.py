"""Noise scores as noise under every method, however it is repeated or mirrored.

Each method gets settings that let it memorise, so a leak would lift its score far above the bound.
"""

import numpy as np
import pytest

import latent
from latent.methods import registry

pytestmark = pytest.mark.usefixtures("one_device")


def rows(rng, copies):
    return {"data": rng.permutation(np.tile(rng.normal(size=(60, 64)), (copies, 1)))}


def lines(rng, copies):
    texts = [[f"w{i}" for i in line] for line in rng.integers(300, size=(1200, 12))]
    return {"data": texts * copies}


def documents(rng, copies):
    return {"data": lines(rng, 1)["data"][:300] * copies}


def edges(rng, copies):
    pairs = rng.integers(300, size=(2500, 2))
    return {"data": np.vstack([pairs[:, :: (-1) ** i] for i in range(copies)])}


def facts(rng, copies):
    """Each comes again mirrored, and then under another relation."""
    s, d = rng.integers(100, size=(2, 800))
    forms = [(d, 0 * s + i // 2, s) if i % 2 else (s, 0 * s + i // 2, d) for i in range(copies)]
    return {"data": np.hstack(forms).T}


def spaces(rng, copies):
    names = [f"w{i}" for i in range(100 * copies)]
    a, b = (latent.Embedding(names, np.tile(x, (copies, 1))) for x in rng.normal(size=(2, 100, 60)))
    return {"source": a, "target": b, "train_dictionary": {name: name for name in names}}


NETWORK = {"dim": 50, "hidden": "8", "epochs": 1, "refit": False}
WALKS = {"dim": 64, "directed": True, "held_out": 0.2, "refit": False}
CASES = {
    # The data, the settings, a score, and the most that it can be for noise.
    "pca": (rows, {"dim": 45}, "valid_score", -10),
    "autoencoder": (rows, NETWORK | {"compress": False}, "valid_score", -8),
    "vae": (rows, NETWORK | {"test_samples": 5}, "test_log_likelihood", -91),
    "lsa": (documents, {"dim": 150}, "valid_score", 0.12),
    "pmi": (lines, {"dim": 100, "held_out": 0.05, "evaluation": ""}, "valid_score", 0.535),
    "word2vec": (lines, {"epochs": 20, "held_out": 0.05, "evaluation": ""}, "valid_score", 0.535),
    "align": (spaces, {}, "valid_score", 0.1),
    "node2vec": (edges, WALKS | {"epochs": 1, "window": 1, "length": 40}, "link_auc", 0.6),
    "netmf": (edges, WALKS | {"window": 1, "pairs": 200_000}, "link_auc", 0.6),
    "biggraph": (facts, {"dim": 64, "epochs": 10, "refit": False}, "test_filtered_mrr", 0.12),
}


@pytest.mark.parametrize("method", registry.BUILT_IN)
def test_noise_scores_as_noise(method):
    make, settings, score, most = CASES[method]
    arguments = make(np.random.default_rng(3), copies=3) | settings
    assert latent.fit.method(method, **arguments).results[score] < most
