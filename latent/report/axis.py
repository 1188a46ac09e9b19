"""Where values fall along a chart's axis, and its ticks. Pages do not import matplotlib."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

Limits = tuple[float | None, float | None]


class Axis(NamedTuple):
    low: float
    """A logarithm if `log`, as `high` is."""
    high: float
    log: bool = False

    @classmethod
    def over(cls, values: ArrayLike, scale: str = "linear", limits: Limits = (None, None)) -> Self:
        """Spans the values that can be drawn with a margin, except at the `limits` given."""
        log = {"linear": False, "log": True}[scale]
        spots = _transformed(values, log)
        spots = spots[np.isfinite(spots)]
        low, high = (spots.min(), spots.max()) if spots.size else (0.0, 0.0)
        is_flat = high - low <= 1e-7 * abs(high)
        margin = 0.04 * ((abs(high) or 1) if is_flat else high - low)
        ends = zip(limits, (low - margin, high + margin), strict=True)
        low, high = (end if limit is None else _transformed(limit, log) for limit, end in ends)
        return cls(float(low), float(high), log)

    def shares(self, values: ArrayLike) -> np.ndarray:
        """0 at the low end and 1 at the high end. It is not finite for what cannot be drawn."""
        return (_transformed(values, self.log) - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, as shares with their labels."""
        if not self.log:
            values = _round_values(self.low, self.high)
        elif self.high - self.low < 1:
            values = _round_values(10**self.low, 10**self.high)
        else:
            powers = np.arange(math.floor(self.low), self.high, 1 + (self.high - self.low) // 8)
            values = np.outer(10.0**powers, (1, 2, 5) if len(powers) < 4 else 1).ravel()
        pairs = zip(self.shares(values).tolist(), map(_label, values), strict=True)
        return [(share, label) for share, label in pairs if 0 <= share <= 1]


def _transformed(values: ArrayLike, log: bool) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.log10(values, dtype=float) if log else np.asarray(values, float)


def _round_values(low: float, high: float) -> np.ndarray:
    power = 10.0 ** math.floor(math.log10((high - low) / 7))
    step = next(m * power for m in (1, 2, 5, 10, 20) if (high - low) / (m * power) <= 7)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _label(value: float) -> str:
    for suffix, unit in {"G": 1e9, "M": 1e6, "k": 1e3}.items():
        if unit <= abs(value) < 1e12:
            return f"{value / unit:.10g}{suffix}"
    return f"{value:.10g}"
