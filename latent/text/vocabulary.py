"""Which words a model knows, and in what order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

BREAK = -1
"""The id that ends a line in a stream of word ids."""


class Vocabulary(NamedTuple):
    names: tuple[str, ...]
    counts: Int[np.ndarray, " words"]


def select(
    names: Sequence[str], counts: Int[np.ndarray, " words"], min_count: int
) -> Int[np.ndarray, " kept"]:
    """The positions of the words seen `min_count` times, by count and then by name."""
    frequent = np.flatnonzero(counts >= min_count).tolist()
    by_name = np.array(sorted(frequent, key=names.__getitem__), int)
    return by_name[np.argsort(-counts[by_name], kind="stable")]
