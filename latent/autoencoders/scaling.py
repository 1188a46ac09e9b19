"""Brings rows to the scale that the networks work at, and back. It is stored with a run."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float


class Scaling(NamedTuple):
    """Works on NumPy and JAX rows. In NumPy, a float64 offset is taken off before rounding."""

    offset: Float[np.ndarray, " d"]
    scale: Float[np.ndarray, " d"]
    """0 for a constant column. The networks never see it vary, and it decodes to its constant."""

    @property
    def divisor(self) -> Float[np.ndarray, " d"]:
        return np.where(self.scale > 0, self.scale, np.float32(np.inf))

    def apply(self, x: Any) -> Any:
        return ((x - self.offset[None]) / self.divisor[None]).astype(np.float32, copy=False)

    def undo(self, x: Any) -> Any:
        return x * self.scale[None] + self.offset[None]


def of(mean: np.ndarray, variance: np.ndarray, kind: str) -> Scaling:
    """Centres the columns, and divides each by its "std", or with "none" all by one number."""
    variance = np.full_like(variance, variance.mean()) if kind == "none" else variance
    return Scaling(mean, np.sqrt(variance).astype(np.float32))


def identity(d: int) -> Scaling:
    return Scaling(np.zeros(d, np.float32), np.ones(d, np.float32))
