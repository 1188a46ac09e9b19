"""PCA's figures: the spectrum, error against rank, components, reconstructions and a map."""

import numpy as np

from ... import figures, pca
from ...io.examples import Examples
from ..dense_figures import SHOWN, compare, latent_map
from ..model import Figures
from .model import PCAModel


def draw(model: PCAModel, found: Examples, shown: tuple[np.ndarray, pca.Params] | None) -> Figures:
    params, layout = model.params, model.layout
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
    ranks = np.arange(len(shares) + 1)
    spectrum = {"": (ranks[1:], shares.clip(1e-12))}
    drawn = {
        "spectrum": figures.curves(spectrum, "Component", "Share of variance", yscale="log"),
        "components": components,
        "map": latent_map(model.embedding.vectors, found, "The first two components"),
    }
    if shown:
        (x, blind), errors = shown, {"": (ranks[: len(model.errors)], model.errors)}
        rebuilt = {"input": x, "PCA": pca.decode(blind, pca.encode(blind, x))}
        drawn["error"] = figures.curves(errors, "Rank", "Test squared error", ylim=(0, None))
        drawn["reconstructions"] = compare(layout, rebuilt, "Test rows")
    return drawn
