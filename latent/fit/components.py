"""PCA, from rows of numbers to a model that encodes and decodes them."""

import dataclasses
import functools
import time
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import figures
from .. import pca as method
from ..embedding import Embedding
from ..errors import InputError
from ..evaluation import retrieval
from ..io import files, runs
from ..io.examples import Examples, Rows
from ..methods.pca.settings import PCA
from ..training import progress
from . import dense, room, run, trained

MAX_AUTOMATIC = 256
"""The most components that are kept when neither `dim` nor `variance` is given."""


@dataclasses.dataclass(frozen=True, eq=False)
class PCAModel(dense.DenseModel):
    """`params` are ready for the pure `latent.pca.encode` and `decode`."""

    spectrum: method.Spectrum = dataclasses.field(repr=False)
    errors: np.ndarray = dataclasses.field(repr=False)
    """The test squared error at each rank from 0."""

    def latents(self, x: Rows) -> np.ndarray:
        return latents(self.params, x)

    def rows(self, z: np.ndarray) -> np.ndarray:
        return method.decode(self.params, z)

    def finish(self, folder: Path) -> None:
        arrays = self.params._asdict() | self.spectrum._asdict() | {"errors": self.errors}
        self.store(folder, arrays)

    @classmethod
    def load(cls, workdir: files.Location) -> Self:
        folder = Path(workdir)
        results, record, settings, arrays = trained.reopen(folder, PCA)
        params = method.Params(*(arrays[name] for name in method.Params._fields))
        spectrum = method.Spectrum(*(arrays[name] for name in method.Spectrum._fields))
        layout, embedding = dense.read_layout(folder), Embedding.load(folder)
        parts = layout, params, embedding, spectrum, arrays["errors"]
        return cls(results, record, settings, *parts, notes=dense.notes(arrays))


def pca(
    data: Any, *, workdir: files.Location | None = None, verbose: bool = False, **settings: Any
) -> PCAModel:
    """Fits arrays, tables, images or vectors, in files or in memory, and scores held-out rows.

    `settings` are the fields of `latent.settings.PCA`. With `workdir` the call keeps a run there.
    """
    began, requested = time.monotonic(), PCA.of(settings)
    if requested.dim and requested.variance is not None:
        raise InputError("Give dim or variance, not both.")
    with (
        run.claim(workdir, "pca", requested) as folder,
        progress.waiting("Finding components", verbose),
    ):
        found, split, inputs = dense.read(data, requested)
        read = time.monotonic()
        resolved = requested.filled(**{"scaling": requested.scaling or dense.scaling(found, split)})
        resolved, record = run.settle(folder, "pca", requested, resolved, data, inputs)
        if folder and runs.is_finished(folder):
            return PCAModel.load(folder)

        room.for_svd(found.x.shape, min(resolved.dim or MAX_AUTOMATIC, *found.x.shape))
        train, valid, test = (found.x.take(ids).matrix() for ids in split)
        is_split = found.test is not None and len(found.test)
        kept = found.x.take(np.union1d(split.train, split.valid)) if is_split else found.x
        params, spectrum = _fit(kept.matrix() if resolved.refit else train, resolved)
        dim = record["config"]["dim"] = len(params.components)
        resolved = dataclasses.replace(resolved, dim=dim)
        fewer = dataclasses.replace(resolved, dim=min(dim, len(split.train)))
        blind = _fit(train, fewer)[0] if resolved.refit else params  # It has seen no held-out row.
        fitted = time.monotonic()

        errors, z = method.errors(params if is_split else blind, test), latents(params, found.x)
        results = {
            "valid_score": -float(method.errors(blind, valid)[-1]),
            "test_squared_error": float(errors[-1]),
            "test_variance": float(errors[0]),
            "explained_variance": float(spectrum.variances.sum() / spectrum.total),
            "dim": dim,
            **dense.sizes(split),
        }
        if found.is_embedding:
            rows = np.random.default_rng(resolved.seed).permutation(len(z))[: retrieval.QUERIES]
            results["neighbours_kept"] = retrieval.neighbours_kept(found.x.source, z, rows)
        results |= run.timings(began, read, fitted)
        embedding = Embedding(found.row_names, z)
        model = PCAModel(
            results, record, resolved, found.layout, params, embedding, spectrum, errors
        )
        draw = functools.partial(_figures, model, found, found.x[split.test[: dense.SHOWN]])
        model = dataclasses.replace(
            model, figures=draw, notes=dense.notes({"groups": dense.groups(found)})
        )
        model.keep(folder)
    return model


def latents(params: method.Params, x: Rows) -> np.ndarray:
    matrix = x.matrix()
    parts = x.blocks() if matrix is x else [matrix]
    return np.concatenate([method.encode(params, part) for part in parts], dtype=np.float32)


def _fit(x: Any, settings: Any) -> tuple[method.Params, method.Spectrum]:
    options = {name: getattr(settings, name) for name in ("center", "scaling", "whiten", "tol")}
    if settings.variance == 0:
        raise InputError("variance must be above 0.")
    share = min(settings.variance or 0.95, 1 - 1e-7)
    most = None if settings.variance else MAX_AUTOMATIC
    params, spectrum = method.fit(x, settings.dim or share, most=most, **options)
    if not spectrum.total:
        raise InputError("All the rows are the same, so they have no components.")
    run.require_converged(spectrum.converged)
    return params, spectrum


def _figures(model: PCAModel, found: Examples, shown: np.ndarray) -> dict[str, Any]:
    params, layout = model.params, model.layout
    shares, leading = model.spectrum.variances / model.spectrum.total, params.components[:36]
    if layout.pixels:
        tiles = 0.5 + leading / (2 * abs(leading).max(1, keepdims=True))
        width = min(len(tiles), dense.SHOWN)
        starts = range(0, len(tiles) - width + 1, width)
        rows = {f"{i + 1} to {i + width}": tiles[i : i + width] for i in starts}
        components = dense.compare(layout, rows, "Components")
    else:
        rows = {f"{i + 1} ({shares[i]:.0%})": row for i, row in enumerate(leading[:10])}
        components = figures.heatmap(rows, layout.column_names, "Loadings")
    ranks, rebuilt = np.arange(len(shares) + 1), model.rows(method.encode(params, shown))
    errors = {"": (ranks[: len(model.errors)], model.errors)}
    return {
        "spectrum": figures.curves(
            {"": (ranks[1:], shares.clip(1e-12))}, "Component", "Share of variance", yscale="log"
        ),
        "error": figures.curves(errors, "Rank", "Test squared error", ylim=(0, None)),
        "components": components,
        "reconstructions": dense.compare(layout, {"input": shown, "PCA": rebuilt}, "Test rows"),
        "map": dense.latent_map(model.embedding.vectors, found, "The first two components"),
    }
