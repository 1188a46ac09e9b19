"""Brings rows to the scale that the networks work at, and back. It is stored with a run."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float


class Scaling(NamedTuple):
    """Works on NumPy and JAX rows. In NumPy, a float64 offset is taken off before rounding."""

    offset: Float[np.ndarray, " d"]
    scale: Float[np.ndarray, " d"]

    def apply(self, x: Any) -> Any:
        return ((x - self.offset[None]) / self.scale[None]).astype(np.float32, copy=False)

    def undo(self, x: Any) -> Any:
        return x * self.scale[None] + self.offset[None]


def of(mean: np.ndarray, variance: np.ndarray, kind: str) -> Scaling:
    """Centres the columns, and divides each by its "std", or with "none" all by one number."""
    variance = np.full_like(variance, variance.mean()) if kind == "none" else variance
    # A constant column gets a small scale, so that it decodes to its constant.
    least = 1e-6 * np.sqrt(variance[variance > 0].min())
    return Scaling(mean, np.where(variance > 0, np.sqrt(variance), least).astype(np.float32))


def identity(d: int) -> Scaling:
    return Scaling(np.zeros(d, np.float32), np.ones(d, np.float32))
