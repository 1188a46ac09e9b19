"""Cross-domain similarity local scaling (Conneau et al. 2018), in blocks, on unit vectors.

CSLS(x, y) = 2 cos(x, y) - r(x) - r(y), r being the mean cosine to the nearest across.
"""

import jax
import numpy as np
from jaxtyping import Array, Float

from .. import search
from .maps import Rows

NEIGHBOURS = 10


@jax.jit
def crowding(x: Rows, others: Rows) -> Float[Array, " n"]:
    """r(x)."""
    return search.top_k(x, others, NEIGHBOURS)[0].mean(1)


def csls(
    x: Rows, y: Rows, r_x: Array | np.ndarray, r_y: Array | np.ndarray, k: int = 1
) -> search.Best:
    """The k best rows of y for each row of x, with their scores."""
    scores, ids = search.top_k(2 * x, y, k, offsets=-r_y)
    return scores - r_x[:, None], ids


def standing(x: Rows, y: Rows) -> float:
    """How far each x's nearest y stands out from the next ten; about 1 if they are unrelated.

    Among unrelated points, the gaps between the logs of the sorted distances fall as 1, 1/2, 1/3
    and so on, in any dimension. This is the first gap, as a multiple of what the others imply.
    """
    cosines = np.asarray(search.top_k(x, y, NEIGHBOURS + 1)[0], float)
    gaps = np.diff(np.log(np.maximum(1 - cosines, 1e-4))) * np.arange(1, cosines.shape[1])
    usual = gaps[:, 1:].mean() + 1e-9
    return float(np.minimum(gaps[:, 0] / usual, 10).mean())
