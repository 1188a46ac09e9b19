"""The figures that runs draw, and the projection behind their maps.

matplotlib is imported on the first drawing, and its global state is left alone. Lengths are in
pixels. Margins come from the widths of the names, since a layout engine draws everything twice.
"""

# ruff: noqa: PLC0415
from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

MAX_POINTS = 5000
COLOURS = (
    *("#3b78d8", "#ee8322", "#2f9e55", "#dc3f45", "#9467d0"),
    *("#9a6450", "#e273bd", "#66707f", "#b3b020", "#1bb5c9"),
)

_OTHERS, _GRID = "#d5d9e0", "#e4e7ec"
_DPI, _FONT = 110, "DejaVu Sans"
_TEXT: dict[str, Any] = {"family": _FONT, "size": 9, "parse_math": False, "usetex": False}
_TITLE: dict[str, Any] = _TEXT | {"size": 10.5}
_CAPTION: dict[str, Any] = _TEXT | {"size": 8}
_SAMPLE, _BLOCK, _PASSES = 4000, 16, 6


def project(x: Float[np.ndarray, "n dim"]) -> Float[np.ndarray, "n 2"]:
    """The rows on their two leading principal axes, as closely as a picture needs.

    It is a few passes of subspace iteration over a sample, with no JAX to import or compile.
    """
    rng = np.random.default_rng(0)
    sample = x[rng.permutation(len(x))[:_SAMPLE]]
    mean = sample.mean(0, keepdims=True)
    sample = (sample - mean) / (np.ptp(sample) or 1)
    basis = rng.standard_normal((x.shape[1], _BLOCK), np.float32)
    for _ in range(_PASSES):
        basis = np.linalg.qr(sample.T @ (sample @ basis)).Q
    inside = sample @ basis
    axes = basis @ np.linalg.eigh(inside.T @ inside).eigenvectors[:, :-3:-1]
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(0)[None], 0))
    return np.pad(x @ axes - mean @ axes, [(0, 0), (0, 2 - axes.shape[1])])


def commonest(groups: Sequence[Any] | np.ndarray) -> tuple[list[str], np.ndarray]:
    """As many groups as there are colours, and each row's place among them, or -1."""
    values, ids, counts = np.unique(groups, return_inverse=True, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[: len(COLOURS)])
    places = np.full(len(values), -1)
    places[common] = np.arange(len(common))
    return [str(value) for value in values[common]], places[ids]


def scatter(
    points: Float[np.ndarray, "n 2"],
    title: str,
    groups: Sequence[Any] | np.ndarray | None = None,
    names: Mapping[int, str] = {},
) -> Figure:
    """A map. The commonest `groups` get a colour each, and the rows in `names` a caption."""
    from matplotlib import colors

    shown = [*np.random.default_rng(0).permutation(len(points))[:MAX_POINTS], *names]
    keys, ids = ([], np.zeros(len(points), int)) if groups is None else commonest(groups)
    figure, axes = _canvas(620, 500, title, keys=keys)
    colours = colors.to_rgba_array([*COLOURS, _OTHERS])[ids[shown]]
    area = np.clip(8000 / max(1, len(shown)), 5, 28)
    x, y = _drawable(points[shown]).T
    axes.scatter(x, y, area, colours, linewidths=0)
    axes.set(xticks=[], yticks=[])
    _captions(axes, _drawable(points[list(names)]), names.values())
    return figure


def curves(
    lines: Mapping[str, tuple[Any, Any]],
    x: str,
    y: str,
    notes: Sequence[str] = (),
    *,
    title: str = "",
    xscale: str = "linear",
    yscale: str = "linear",
    ylim: tuple[float | None, float | None] = (None, None),
) -> Figure:
    """Named lines of (xs, ys), with `notes` on the last. A scale is "linear" or "log"."""
    keys = [*lines] if len(lines) > 1 else []
    figure, axes = _canvas(540, 350, title, left=90, bottom=55, keys=keys)
    for number, (xs, ys) in enumerate(lines.values()):
        points = np.column_stack([_drawable(xs, xscale), _drawable(ys, yscale)])
        known = points[np.isfinite(points).all(1)]
        axes.plot(*known.T, ".-" if len(known) <= 60 else "-", color=COLOURS[number % len(COLOURS)])
    if np.isfinite(axes.dataLim.extents).all():  # An empty log scale is an error.
        axes.set(xscale=xscale, yscale=yscale)
    axes.set_ylim(*ylim)
    _numbered(axes.xaxis, x)
    _numbered(axes.yaxis, y)
    _captions(axes, points, notes)
    return figure


def dots(rows: Mapping[str, Sequence[float]], x: str) -> Figure:
    """A named line for each entry, with its values and a bar at their mean."""
    figure, axes = _canvas(560, 30 * len(rows), bottom=55, rows=[_text(row, 70) for row in rows])
    for place, values in enumerate(map(_drawable, rows.values())):
        axes.axhline(place, color=_GRID, linewidth=0.8)
        axes.plot(values, np.full(len(values), place), "o", color=COLOURS[0])
        axes.plot(values.mean(), place, "k|", markersize=14)
    axes.set(yticks=[], ylim=(len(rows) - 0.5, -0.5))
    _numbered(axes.xaxis, x)
    return figure


def pictures(rows: Mapping[str, Float[np.ndarray, "n height width *colour"]], title: str) -> Figure:
    """A named row of images for each entry, with values from 0 to 1."""
    border = (0, 0), (1, 1), (1, 1), (0, 0)
    padded = [np.pad(_rgb(row), border, constant_values=255) for row in rows.values()]
    sheet = np.vstack([np.hstack(list(row)) for row in padded])
    zoom = min(760 / max(sheet.shape[:2]), 160 / padded[0].shape[1])
    height, width = (int(zoom) or zoom) * np.array(sheet.shape[:2])
    figure, axes = _canvas(width, height, title, rows=[_text(row) for row in rows])
    smoothing = "nearest" if zoom >= 1 else "antialiased"
    axes.imshow(sheet, aspect="auto", origin="upper", interpolation=smoothing)
    axes.set_axis_off()
    return figure


def heatmap(
    rows: Mapping[str, Float[np.ndarray, " n"]], columns: Sequence[str], title: str
) -> Figure:
    """Signed values, red above zero and blue below, in the 40 columns that have the largest."""
    values = _drawable(list(rows.values()))
    sizes = np.nan_to_num(abs(values)).max(0)
    kept, limit = np.sort(np.argsort(-sizes, kind="stable")[:40]), sizes.max() or 1
    names, width = [_text(columns[i]) for i in kept], max(440, 18 * len(kept))
    height, labels = max(90, 26 * len(rows)), [_text(row) for row in rows]
    figure, axes = _canvas(width, height, title, bottom=20 + _widest(names), right=110, rows=labels)
    mesh = axes.pcolormesh(values[::-1, kept], cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.set(xticks=[], yticks=[], facecolor="silver")
    for place, name in enumerate(names):
        axes.text(
            place + 0.5, -6 * len(rows) / height, name, rotation=90, ha="center", va="top", **_TEXT
        )
    bar = axes.inset_axes((1 + 16 / width, 0, 14 / width, 1))
    figure.colorbar(mesh, bar, ticks=[-limit, 0, limit], format="%.3g")
    bar.tick_params(labelsize=_TEXT["size"])
    return figure


def _canvas(
    width: float,
    height: float,
    title: str = "",
    *,
    left: float = 20,
    bottom: float = 12,
    right: float = 20,
    rows: Sequence[str] = (),
    keys: Sequence[str] = (),
) -> tuple[Figure, Axes]:
    """Axes of that size, with the names of `rows` on their left and a legend on their right."""
    from matplotlib import figure as figures
    from matplotlib import lines

    title, keys = _text(title, 200), [_text(key) for key in keys]
    left, right = round(left + _widest(rows)), right + (40 + _widest(keys) if keys else 0)
    across = round(max(left + width + right, 20 + _widest([title], _TITLE)))
    up = round(bottom + height + (40 if title else 22))
    figure = figures.Figure((across / _DPI, up / _DPI), _DPI)
    figure.set_layout_engine("none")
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.spines[:].set_color("#b9c0cb")
    figure.suptitle(title, y=1 - 10 / up, **_TITLE)
    for place, name in enumerate(rows):
        at = -7 / width, 1 - (place + 0.5) / len(rows)
        axes.text(*at, name, transform=axes.transAxes, ha="right", va="center", **_TEXT)
    if keys:
        colours = (COLOURS[number % len(COLOURS)] for number in range(len(keys)))
        marks = [lines.Line2D([], [], marker="o", linestyle="", color=c) for c in colours]
        legend = axes.legend(marks, [""] * len(keys), frameon=False, handlelength=0.5)
        legend.set(loc="upper left", bbox_to_anchor=(1, 1))
        for text, key in zip(legend.get_texts(), keys, strict=True):
            text.set(text=key, **_TEXT)  # Given to `legend`, a key such as _x would be dropped.
    return figure, axes


def _numbered(axis: Axis, name: str) -> None:
    """A few ticks with grid lines. A log scale's usual labels are mathtext, which is slow."""
    from matplotlib import ticker

    axis.set_label_text(_text(name, 70), **_TEXT)
    axis.set_tick_params(length=0, labelsize=_TEXT["size"], gridOn=True, grid_color=_GRID)
    axis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10]))
    if axis.get_scale() == "log":
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(ticker.NullLocator())
        if (decades := np.ptp(np.log10(axis.get_view_interval()))) >= 1:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))


def _captions(axes: Axes, points: np.ndarray, names: Iterable[str]) -> None:
    """Each goes in the first free corner of its point, and is left out if there is none."""
    from matplotlib import transforms

    axes.autoscale_view()
    backing = {"facecolor": axes.get_facecolor(), "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    taken: list[transforms.Bbox] = []
    for (x, y), name in zip(axes.transData.transform(points), map(_text, names), strict=False):
        width = _widest([name], _CAPTION)
        for a, b in itertools.product((x + 4, x - 4 - width), (y + 3, y - 16)):
            spot = transforms.Bbox.from_bounds(a, b, width, 13)
            fits = axes.bbox.contains(a, b) and axes.bbox.contains(a + width, b)
            if fits and not spot.count_overlaps(taken):
                a, b = axes.transData.inverted().transform((a, b))
                axes.text(a, b, name, va="bottom", bbox=backing, **_CAPTION)
                taken.append(spot)
                break


def _drawable(values: ArrayLike, scale: str = "linear") -> np.ndarray:
    """NaN in place of what the scale lacks, or is so extreme that its ticks would overflow."""
    x = np.asarray(values, float)
    return np.where((x > (1e-100 if scale == "log" else -1e100)) & (x < 1e100), x, np.nan)


def _rgb(images: np.ndarray) -> np.ndarray:
    """Grey becomes three channels, what is transparent white, and what is unknown mid-grey."""
    x = np.nan_to_num(images.reshape(*images.shape[:3], -1), nan=0.5).clip(0, 1)
    if x.shape[3] in (2, 4):
        x = 1 - (1 - x[..., :-1]) * x[..., -1:]
    return np.broadcast_to(np.rint(255 * x).astype(np.uint8), (*x.shape[:3], 3))


def _text(name: object, most: int = 24) -> str:
    """One short line, with a box for each character that the font lacks and would warn of."""
    from matplotlib import font_manager

    font, line = font_manager.get_font(font_manager.findfont(_FONT)), " ".join(str(name).split())
    line = line if len(line) <= most else line[: most - 1] + "…"
    return "".join(char if font.get_char_index(ord(char)) else "□" for char in line)


def _widest(texts: Iterable[str], style: Mapping[str, Any] = _TEXT) -> float:
    from matplotlib import font_manager
    from matplotlib.backends import backend_agg

    font = font_manager.FontProperties(family=_FONT, size=style["size"])
    measure = backend_agg.RendererAgg(1, 1, _DPI).get_text_width_height_descent
    return max((measure(text, font, False)[0] for text in texts), default=0)
