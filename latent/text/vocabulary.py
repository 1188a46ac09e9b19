"""Which words a model knows."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

BREAK = -1
"""The id that ends a line in a stream of word ids."""

SKIPPED = -2
"""The id of a token that is left out, so that the words around it become neighbours."""


class Vocabulary(NamedTuple):
    names: tuple[str, ...]
    counts: Int[np.ndarray, " words"]
