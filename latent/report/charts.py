"""The geometry of curves from `metrics.jsonl`, in percentages, so that they fit any width."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .axis import Axis
from .stored import StoredRun

MAX_POINTS = 400


class Line(NamedTuple):
    colour: int
    points: list[list[float]]
    """From the top left."""
    last: float


class Chart(NamedTuple):
    name: str
    across: Axis
    up: Axis
    lines: list[Line]


def of(runs: Mapping[int, StoredRun]) -> list[Chart]:
    """A chart against the step for each metric, with a line for each colour's run."""
    series: dict[str, dict[int, list[tuple[float, float]]]] = {"loss": {}, "valid_score": {}}
    for colour, run in runs.items():
        for line in run.metrics():
            step = line.pop("step")
            for name, value in line.items():
                series.setdefault(name, {}).setdefault(colour, []).append((step, value))
    names = sorted(filter(series.get, series), key=lambda name: name.endswith("_per_second"))
    return [
        _chart(name, {c: np.array(x, float) for c, x in series[name].items()}) for name in names
    ]


def _chart(name: str, series: Mapping[int, np.ndarray]) -> Chart:
    thinned = {colour: _thinned(points) for colour, points in series.items()}
    steps, values = np.vstack([*thinned.values()]).T
    scale = "log" if 0 < 30 * values.min() < values.max() and "loss" in name else "linear"
    across = Axis.over(steps)
    up = Axis.over(values, scale, (0 if name.endswith("_per_second") else None, None))
    lines = []
    for colour, points in thinned.items():
        shares = np.column_stack([across.shares(points[:, 0]), 1 - up.shares(points[:, 1])])
        lines.append(Line(colour, (100 * shares).round(2).tolist(), series[colour][-1, 1]))
    return Chart(name, across, up, lines)


def _thinned(points: np.ndarray) -> np.ndarray:
    """The ends, and the lowest and highest of each stretch, so that no spike is lost."""
    if len(points) <= MAX_POINTS:
        return points
    stretches = np.array_split(np.arange(len(points)), MAX_POINTS // 2)
    kept = [rows[pick(points[rows, 1])] for rows in stretches for pick in (np.argmin, np.argmax)]
    return points[sorted({0, *kept, len(points) - 1})]
