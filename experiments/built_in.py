"""The data that an experiment uses when it is given none."""

import itertools
import random
from collections.abc import Iterator

from latent.io import docstrings

TEXT = (
    "A text file, folder, glob or data set's name; by default the installed packages' docstrings."
)
ROWS = "An array, table, image folder, vector file or data set's name; by default small digits."
GRAPH = "A file of edges, a folder with labels too, or a data set's name; by default a made-up one."
WORDS = ("matrix", "integer", "gaussian", "sine", "gpu", "faster")
"""Words of the docstrings whose neighbours a person can judge."""


def text() -> Iterator[str]:
    print(f"Learning from the docstrings of {', '.join(docstrings.PACKAGES)}.", flush=True)
    return docstrings.paragraphs()


def digits() -> dict:
    """scikit-learn's 1,797 digits of 8 x 8 pixels, with their labels."""
    from sklearn.datasets import load_digits  # noqa: PLC0415

    print("Learning from scikit-learn's handwritten digits.", flush=True)
    found = load_digits()
    return {"x": (found.images / 16).astype("float32"), "labels": found.target}


def clubs() -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Friendships among 600 generated people, mostly within their club; and each one's club."""
    print("Learning from generated friendships among the members of six clubs.", flush=True)
    rng, kinds = random.Random(0), ("chess", "choir", "drama", "rowing", "baking", "hiking")
    club = {f"{kinds[i % 6]}{i // 6}": kinds[i % 6] for i in range(600)}
    pairs = itertools.combinations(club, 2)
    return [(a, b) for a, b in pairs if rng.random() < (0.1 if club[a] == club[b] else 0.005)], club
