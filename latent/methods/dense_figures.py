"""The figures that the methods for rows of numbers share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from .. import figures
from ..io.examples import Examples, Layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 12
"""Examples in a row of a figure."""


def compare(layout: Layout, rows: Mapping[str, np.ndarray], title: str) -> "Figure":
    """A figure of flat examples under their headings: as images, or the first as a heat map."""
    if layout.pixels:
        return figures.pictures({k: x.reshape(-1, *layout.shape) for k, x in rows.items()}, title)
    first = next(iter(rows.values()))
    known = np.ma.masked_invalid(first)
    mean, spread = known.mean(0).filled(0), known.std(0).filled(0)
    lines = {
        f"{name} {i + 1}": (x[i] - mean) / (spread + (spread == 0))
        for i in range(min(len(first), SHOWN // len(rows)))
        for name, x in rows.items()
    }
    return figures.heatmap(lines, layout.column_names, f"{title}, in standard deviations")


def latent_map(z: np.ndarray, found: Examples, title: str) -> "Figure":
    points = np.pad(z[:, :2], [(0, 0), (0, 2 - len(z[0, :2]))])
    spaced = (
        np.unique(np.geomspace(1, len(z), 40).astype(int)) - 1 if len(z) > 60 else range(len(z))
    )
    is_named = found.names and (found.is_embedding or len(z) <= 60)
    names = {int(i): found.row_names[i] for i in spaced} if is_named else {}
    return figures.scatter(points, title, found.labels, names)
