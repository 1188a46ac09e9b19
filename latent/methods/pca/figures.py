"""PCA's figures: the spectrum, error against rank, components, reconstructions and a map."""

import numpy as np

from ... import figures, pca
from ...io.examples import Examples
from ..dense_figures import SHOWN, compare, latent_map
from ..model import Figures
from .model import PCAModel


def draw(model: PCAModel, found: Examples, test: np.ndarray) -> Figures:
    params, layout, shown = model.params, model.layout, found.x[test[:SHOWN]]
    shares, leading = (
        model.spectrum.variances / model.spectrum.total,
        np.asarray(params.components[:36]),
    )
    if layout.pixels:
        tiles = 0.5 + leading / (2 * abs(leading).max(1, keepdims=True))
        width = min(len(tiles), SHOWN)
        starts = range(0, len(tiles) - width + 1, width)
        rows = {f"{i + 1} to {i + width}": tiles[i : i + width] for i in starts}
        components = compare(layout, rows, "Components")
    else:
        rows = {f"{i + 1} ({shares[i]:.0%})": row for i, row in enumerate(leading[:10])}
        components = figures.heatmap(rows, layout.column_names, "Loadings")
    ranks, rebuilt = np.arange(len(shares) + 1), model.rows(pca.encode(params, shown))
    errors = {"": (ranks[: len(model.errors)], model.errors)}
    return {
        "spectrum": figures.curves(
            {"": (ranks[1:], shares.clip(1e-12))}, "Component", "Share of variance", yscale="log"
        ),
        "error": figures.curves(errors, "Rank", "Test squared error", ylim=(0, None)),
        "components": components,
        "reconstructions": compare(layout, {"input": shown, "PCA": rebuilt}, "Test rows"),
        "map": latent_map(model.embedding.vectors, found, "The first two components"),
    }
