"""What an experiment learns from when it is given nothing: arguments for its fitting call."""

import itertools
import random
from typing import Any

import latent
from latent.io import docstrings, family

WORDS = ("matrix", "integer", "gaussian", "sine", "gpu", "faster")
"""Words of the docstrings whose neighbours a person can judge."""


def text() -> dict[str, Any]:
    print(f"Learning from the docstrings of {', '.join(docstrings.PACKAGES)}.", flush=True)
    return {"data": list(docstrings.paragraphs())}


def documents() -> dict[str, Any]:
    return {"data": [paragraph for paragraph in text()["data"] if len(paragraph) > 150]}


def two_languages() -> dict[str, Any]:
    """Two halves of the docstrings. The second is spelled backwards, and in capitals."""
    texts = text()["data"]
    options: dict[str, Any] = {"dim": 50, "max_vocabulary": 1000, "evaluation": ""}
    source, other = (latent.fit.pmi(texts[i::2], seed=i, **options).embedding for i in range(2))
    print("One half of them is made into another language, in which 'matrix' is 'XIRTAM'.")
    pairs = {word: word[::-1].upper() for word in other if word.isascii()}
    target = latent.Embedding(pairs.values(), other[list(pairs)])
    return {"source": source, "target": target, "test_dictionary": pairs}


def digits() -> dict[str, Any]:
    """scikit-learn's 1,797 digits of 8 x 8 pixels, with their labels."""
    from sklearn.datasets import load_digits  # noqa: PLC0415

    print("Learning from scikit-learn's handwritten digits.", flush=True)
    found = load_digits()
    return {"data": {"x": (found.images / 16).astype("float32"), "labels": found.target}}


def clubs() -> dict[str, Any]:
    """Friendships among 600 generated people, mostly within their club; and each one's club."""
    print("Learning from generated friendships among the members of six clubs.", flush=True)
    rng, kinds = random.Random(0), ("chess", "choir", "drama", "rowing", "baking", "hiking")
    club = {f"{kinds[i % 6]}{i // 6}": kinds[i % 6] for i in range(600)}
    pairs = itertools.combinations(club, 2)
    edges = [(a, b) for a, b in pairs if rng.random() < (0.1 if club[a] == club[b] else 0.005)]
    return {"data": edges, "labels": club}


def family_tree() -> dict[str, Any]:
    print("Learning a generated family tree.", flush=True)
    return {"data": family.triples()}
