"""The kinds of figure."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from .axis import Axis, Limits
from .canvas import FAINT, GRID, Box, Figure, Point, text_width

MAX_POINTS = 5000
COLOURS = (
    *("#3b78d8", "#ee8322", "#2f9e55", "#dc3f45", "#9467d0"),
    *("#9a6450", "#e273bd", "#66707f", "#b3b020", "#1bb5c9"),
)

_OTHERS = "#d5d9e0"
_SIGNED = np.array(
    [(24, 79, 150), (120, 175, 215), (248, 248, 248), (236, 145, 115), (160, 20, 40)]
)
_TOP = 36
_SMALL = 11


def scatter(
    points: Float[np.ndarray, "n 2"],
    title: str,
    groups: Sequence[Any] | np.ndarray | None = None,
    names: Mapping[int, str] = {},
) -> Figure:
    """A map. The commonest `groups` get a colour each, and the rows in `names` a caption."""
    shown = np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]
    keys, ids = ([], np.zeros(len(points), int)) if groups is None else commonest(groups)
    box = Box(10, _TOP, 630, 530)
    figure = Figure(box.right + _legend_width(keys), box.bottom + 10, title)
    across, up = (Axis.over(column[[*shown, *names]]).shares(column) for column in points.T)
    colours = np.array([*COLOURS, _OTHERS])[ids[shown]]
    radius = np.clip(70 / np.sqrt(len(shown)), 1.6, 4)
    figure.frame(box)
    figure.discs(box.place(across[shown], up[shown]), radius, colours)
    _captions(figure, box, [(box.place(across[i], up[i]), name) for i, name in names.items()])
    _legend(figure, box, keys)
    return figure


def commonest(groups: Sequence[Any] | np.ndarray) -> tuple[list[str], np.ndarray]:
    """As many groups as there are colours, and each row's place among them, or -1."""
    values, ids, counts = np.unique(groups, return_inverse=True, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[: len(COLOURS)])
    places = np.full(len(values), -1)
    places[common] = np.arange(len(common))
    return [str(value) for value in values[common]], places[ids]


def curves(
    lines: Mapping[str, tuple[Any, Any]],
    x: str,
    y: str,
    notes: Sequence[str] = (),
    *,
    title: str = "",
    xscale: str = "linear",
    yscale: str = "linear",
    ylim: Limits = (None, None),
) -> Figure:
    """Named lines of (xs, ys), with `notes` on the last. A scale is "linear" or "log"."""
    all_xs, all_ys = (np.concatenate(part) for part in zip(*lines.values(), strict=True))
    across, up = Axis.over(all_xs, xscale), Axis.over(all_ys, yscale, ylim)
    keys, left = [*lines] if len(lines) > 1 else [], 40 + _widest(text for _, text in up.ticks())
    box = Box(left, _TOP if title else 14, 620, 370)
    figure = Figure(box.right + _legend_width(keys) + 10, box.bottom + 52, title)
    _rows(figure, box, up.ticks(), GRID)
    figure.upright((16, (box.top + box.bottom) / 2), y, 0.5)
    _columns(figure, box, across, x)
    for number, (xs, ys) in enumerate(lines.values()):
        points = box.place(across.shares(xs), up.shares(ys))
        figure.line(points, COLOURS[number % len(COLOURS)], 2)
        if len(points) <= 60:
            figure.discs(points, 3, COLOURS[number % len(COLOURS)])
    _captions(figure, box, zip(points, notes, strict=False))
    _legend(figure, box, keys)
    return figure


def dots(rows: Mapping[str, Sequence[float]], x: str) -> Figure:
    """A named line for each entry, with its values and a bar at their mean."""
    names = [_short(name, 70) for name in rows]
    across, left = Axis.over(np.concatenate([*rows.values()])), 20 + _widest(names)
    box, heights = Box(left, 14, left + 560, 14 + 30 * len(rows)), _middles(len(rows))[::-1]
    figure = Figure(box.right + 30, box.bottom + 52)
    _rows(figure, box, zip(heights, names, strict=True), GRID)
    _columns(figure, box, across, x)
    for height, values in zip(heights, rows.values(), strict=True):
        figure.discs(box.place(across.shares(values), height), 4.5, COLOURS[0])
        x_mean, y = box.place(across.shares(np.mean(values)), height)
        figure.line([(x_mean, y - 10), (x_mean, y + 10)], "black", 1.5)
    return figure


def pictures(rows: Mapping[str, Float[np.ndarray, "n height width *colour"]], title: str) -> Figure:
    """A named row of images for each entry, with values from 0 to 1."""
    padded = [
        np.pad(_rgb(row), [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
        for row in rows.values()
    ]
    sheet = np.vstack([np.hstack(list(row)) for row in padded])
    zoom = min(760 / max(sheet.shape[:2]), 160 / padded[0].shape[1])
    zoom, left = int(zoom) or zoom, 16 + _widest(map(_short, rows))
    box = Box(left, _TOP, left + zoom * sheet.shape[1], _TOP + zoom * sheet.shape[0])
    figure = Figure(box.right + 10, box.bottom + 10, title)
    figure.cells(box, sheet)
    _rows(figure, box, zip(_middles(len(rows))[::-1], map(_short, rows), strict=True))
    return figure


def heatmap(
    rows: Mapping[str, Float[np.ndarray, " n"]], columns: Sequence[str], title: str
) -> Figure:
    """Signed values, red above zero and blue below, in the 40 columns that have the largest."""
    values = np.stack(list(rows.values()))
    sizes = np.nan_to_num(abs(values), posinf=0).max(0)
    kept, limit = np.sort(np.argsort(-sizes, kind="stable")[:40]), sizes.max() or 1
    names, left = [_short(columns[i]) for i in kept], 20 + _widest(map(_short, rows))
    box = Box(left, _TOP, left + max(440, 18 * len(kept)), _TOP + max(90, 26 * len(rows)))
    figure = Figure(box.right + 110, box.bottom + 16 + _widest(names), title)
    figure.cells(box, _signed(values[:, kept] / limit))
    figure.frame(box)
    _rows(figure, box, zip(_middles(len(rows))[::-1], map(_short, rows), strict=True))
    for share, name in zip(_middles(len(kept)), names, strict=True):
        figure.upright((box.place(share, 0)[0], box.bottom + 6), name, 1)
    bar = box._replace(left=box.right + 16, right=box.right + 30)
    figure.cells(bar, _signed(np.linspace(1, -1, 64)[:, None]))
    for share, value in (1, limit), (0.5, 0), (0, -limit):
        figure.text(bar.place(1.4, share), f"{value:.3g}", "lm", colour=FAINT)
    return figure


def _rows(figure: Figure, box: Box, ticks: Iterable[tuple[float, str]], rule: str = "") -> None:
    for share, text in ticks:
        if rule:
            figure.line(box.place([0, 1], share), rule)
        figure.text(box.place(0, share) - (7, 0), text, "rm", colour=FAINT)


def _columns(figure: Figure, box: Box, axis: Axis, name: str) -> None:
    for share, text in axis.ticks():
        figure.line(box.place(share, [0, 1]), GRID)
        figure.text((box.place(share, 0)[0], box.bottom + 14), text, "mm", colour=FAINT)
    figure.text(((box.left + box.right) / 2, box.bottom + 36), name, "mm")
    figure.frame(box)


def _captions(figure: Figure, box: Box, captions: Iterable[tuple[Point, str]]) -> None:
    """Each goes in the first free corner of its point, and is left out if there is none."""
    taken: list[Box] = []
    for (x, y), name in captions:
        width = text_width(_short(name), _SMALL)
        corners = [(a, b) for a in (x + 4, x - 4 - width) for b in (y - 14, y + 2)]
        for spot in (Box(a, b, a + width, b + 12) for a, b in corners):
            fits = box.left < spot.left < spot.right < box.right and np.isfinite(y)
            if fits and not any(map(spot.meets, taken)):
                figure.caption((spot.left, spot.top + 6), _short(name), _SMALL)
                taken.append(spot)
                break


def _legend(figure: Figure, box: Box, keys: Sequence[str]) -> None:
    for number, key in enumerate(keys):
        y = box.top + 12 + 22 * number
        figure.discs((box.right + 18, y), 5, COLOURS[number % len(COLOURS)])
        figure.text((box.right + 30, y), _short(key), "lm")


def _legend_width(keys: Sequence[str]) -> float:
    return 40 + _widest(map(_short, keys)) if keys else 10


def _rgb(images: np.ndarray) -> np.ndarray:
    """Grey becomes three channels, what is transparent white, and what is unknown mid-grey."""
    x = np.nan_to_num(images.reshape(*images.shape[:3], -1), nan=0.5).clip(0, 1)
    if x.shape[3] in (2, 4):
        x = 1 - (1 - x[..., :-1]) * x[..., -1:]
    return np.broadcast_to(np.rint(255 * x).astype(np.uint8), (*x.shape[:3], 3))


def _signed(values: np.ndarray) -> np.ndarray:
    stops = np.linspace(-1, 1, len(_SIGNED))
    colours = np.stack([np.interp(values, stops, channel) for channel in _SIGNED.T], -1)
    return np.nan_to_num(colours, nan=190).astype(np.uint8)


def _middles(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _widest(texts: Iterable[str]) -> float:
    return max(map(text_width, texts), default=0)


def _short(name: object, most: int = 24) -> str:
    return text if len(text := str(name)) <= most else text[: most - 1] + "…"
