"""Hubs, the unit vectors that are near many others, and matches that stand out from them."""

import jax
import numpy as np
from jaxtyping import Array, Float

from .. import search
from .maps import Sources, Targets

NEIGHBOURS = 10


@jax.jit
def crowding(x: Sources, others: Targets) -> Float[Array, " n"]:
    """r(x) of CSLS (Conneau et al. 2018): the mean cosine to the nearest of the `others`."""
    return search.top_k(x, others, NEIGHBOURS)[0].mean(1)


def closeness(x: Sources, y: Targets) -> float:
    """The mean CSLS of each x's best y, less that of -x's, which has none; about 0 by chance."""

    def best(cosines: np.ndarray) -> float:
        r_x, r_y = (np.sort(c)[:, -NEIGHBOURS:].mean(1) for c in (cosines, cosines.T))
        return float(((2 * cosines - r_y).max(1) - r_x).mean())

    cosines = np.asarray(x) @ np.asarray(y).T
    return best(cosines) - best(-cosines)


def standing(x: Sources, y: Targets) -> float:
    """How far each x's nearest y stands out from the next ten; about 1 if they are unrelated.

    Among unrelated points, the gaps between the logs of the sorted distances fall as 1, 1/2, 1/3
    and so on, in any dimension. This is the first gap, as a multiple of what the others imply.
    """
    cosines = np.asarray(search.top_k(x, y, NEIGHBOURS + 1)[0], float)
    gaps = np.diff(np.log(np.maximum(1 - cosines, 1e-4))) * np.arange(1, cosines.shape[1])
    usual = gaps[:, 1:].mean() + 1e-9
    return float(np.minimum(gaps[:, 0] / usual, 10).mean())
