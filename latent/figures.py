"""The kinds of figure that runs draw. A user's names stay text in them, and `$x$` is not maths."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.text import Text

MAX_POINTS = 5000
MAX_GROUPS = 10


def scatter(
    points: Float[np.ndarray, "n 2"],
    title: str,
    groups: Sequence[Any] | np.ndarray | None = None,
    names: Mapping[int, str] = {},
) -> Figure:
    """A map. The commonest `groups` get a colour each, and the rows in `names` a caption."""
    figure, axes = _canvas(7, 6)
    shown = np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]
    kinds = np.zeros(len(points), int) if groups is None else np.asarray(groups)
    values, ids, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:MAX_GROUPS])
    colours = np.full((len(values), 3), 0.85)
    colours[common] = colormaps["tab10"](np.arange(len(common)))[:, :3]
    size = np.clip(5000 / len(shown), 4, 30)
    axes.scatter(*points[shown].T, size, colours[ids[shown]], linewidths=0, alpha=0.8)
    if groups is not None:
        keys = [axes.scatter([], [], 30, colours[[i]]) for i in common]
        figure.legend(keys, [f" {_short(values[i])}" for i in common], loc="outside right center")
    for row, name in names.items():
        axes.annotate(_short(name), points[row], (2, 2), textcoords="offset points", fontsize=8)
    axes.set(title=title, xticks=[], yticks=[])
    return _plain(figure)


def curves(
    lines: Mapping[str, tuple[Any, Any]], x: str, y: str, notes: Sequence[str] = (), **options: Any
) -> Figure:
    """Named lines of (xs, ys), with `notes` on the last. `options` go to `Axes.set`."""
    figure, axes = _canvas(6, 4)
    for name, (xs, ys) in lines.items():
        axes.plot(xs, ys, marker="." if len(xs) <= 60 else "", label=name)
    for note, point in zip(notes, zip(xs, ys, strict=True), strict=False):
        axes.annotate(note, point, (4, 4), textcoords="offset points", fontsize=8)
    axes.set(xlabel=x, ylabel=y, **options)
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend()
    return figure


def dots(rows: Mapping[str, Sequence[float]], x: str) -> Figure:
    """A named line for each entry, with its values and a bar at their mean."""
    figure, axes = _canvas(9, 1.2 + 0.3 * len(rows))
    for place, values in enumerate(rows.values()):
        axes.plot(values, [place] * len(values), "o", color="C0", alpha=0.6)
        axes.plot(np.mean(values), place, "k|", markersize=14)
    axes.set_yticks(range(len(rows)), [name[:70] for name in rows])
    axes.set(xlabel=x, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    return _plain(figure)


def pictures(rows: Mapping[str, Float[np.ndarray, "n height width *colour"]], title: str) -> Figure:
    """A named row of images for each entry, with values from 0 to 1."""
    padded = [
        np.pad(row.reshape(*row.shape[:3], -1), [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=1)
        for row in rows.values()
    ]
    sheet, height = np.vstack([np.hstack(list(row)) for row in padded]), padded[0].shape[1]
    figure, axes = _canvas(9, min(9, 0.7 + 8 * sheet.shape[0] / sheet.shape[1]))
    axes.imshow(
        np.nan_to_num(sheet, nan=0.5).clip(0, 1),
        cmap="gray",
        vmin=0,
        vmax=1,
        interpolation="nearest",
    )
    axes.set_yticks((np.arange(len(rows)) + 0.5) * height, rows)
    axes.set(title=title, xticks=[])
    axes.tick_params(length=0)
    return _plain(figure)


def heatmap(
    rows: Mapping[str, Float[np.ndarray, " n"]], columns: Sequence[str], title: str
) -> Figure:
    """Signed values, red above zero and blue below, in the 40 columns that have the largest."""
    values = np.stack(list(rows.values()))
    kept = np.sort(np.argsort(-np.nan_to_num(abs(values)).max(0), kind="stable")[:40])
    figure, axes = _canvas(max(6, 2.5 + 0.22 * len(kept)), 2.2 + 0.3 * len(rows))
    limit = np.nan_to_num(abs(values)).max() or 1
    image = axes.imshow(values[:, kept], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    axes.set_xticks(range(len(kept)), [_short(columns[i]) for i in kept], rotation=60, ha="right")
    axes.set_yticks(range(len(rows)), rows)
    axes.set_title(title)
    figure.colorbar(image)
    return _plain(figure)


def _canvas(width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _short(name: object) -> str:
    return text if len(text := str(name)) <= 24 else text[:23] + "…"


def _plain(figure: Figure) -> Figure:
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure
