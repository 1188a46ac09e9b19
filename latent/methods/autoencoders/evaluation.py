"""Measures what an autoencoder is for, on held-out rows, each beside its plain baseline."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from ... import figures, pca
from ...autoencoders import autoencoder
from ...io import codec
from ...io.examples import Layout, Rows
from .. import dense_figures
from ..model import Results
from . import compression as rates
from .data import Data, components, hide, noise
from .model import AutoencoderModel, Coder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawings = dict[str, Callable[[], "Figure"]]
Report = tuple[Results, Drawings]

MAX_RAW_NUMBERS = 1 << 26
"""In all the draws of the probe on raw inputs, above which it is left out."""

_STEPS = 2.0 ** np.array([3, 2, 1, 0, -1, -2])
_QUALITIES = (1, 10, 30, 60, 90)


class Linear(NamedTuple):
    """PCA with the methods of a model. It reads the mean in place of NaN."""

    params: pca.Params

    def latents(self, x: np.ndarray) -> np.ndarray:
        return pca.encode(self.params, np.where(np.isnan(x), self.params.mean, x))

    def rows(self, z: np.ndarray) -> np.ndarray:
        return pca.decode(self.params, z)


def report(model: AutoencoderModel, data: Data) -> Report:
    """The figures of every use that the model was trained for, and what draws their pictures."""
    valid = data.sample(data.best_of("valid"), 1000)
    step = rates.coarsest_step(model.latents(valid), model.rows, valid)
    if not len(data.split.test):
        return {"quantization_step": step}, {}
    baseline = Linear(data.principal[0])
    test, shown = data.part("test"), data.sample("test", dense_figures.SHOWN)
    x, seed = repeated(data.sample("test")), model.settings.seed
    results: Results = {
        "test_squared_error": _error(model, test),
        "pca_test_squared_error": _error(baseline, test),
        "quantization_step": step,
    }
    rebuilt = {"input": shown} | _rebuilt(model, baseline, shown)
    drawings: Drawings = {"reconstructions": picture(model.layout, rebuilt, "Test rows")}
    reports = [compression(model, data, step)] if model.settings.compress else []
    for use, kinds in (denoising, noise), (inpainting, hide):
        if damage := kinds(model.settings, model.layout):
            reports.append(use(model, baseline, x, damaged(model.coder, seed, x, damage)))
    for more, pictures in reports:
        results, drawings = results | more, drawings | pictures
    return results, drawings


def repeated(x: np.ndarray) -> np.ndarray:
    """A few short rows are damaged many times over, or luck would decide their score."""
    return np.tile(x, (max(1, min(1000 // len(x), 50_000 // x.size)), 1))


def damaged(coder: Coder, seed: int, x: np.ndarray, kinds: tuple) -> np.ndarray:
    model = autoencoder.Model(
        coder.model.networks, coder.model.shape, coder.model.dim, corruptions=kinds
    )
    scaled = autoencoder.corrupt(jax.random.key(seed), coder.scaling.apply(x), model)
    return coder.scaling.undo(np.asarray(scaled))


def _error(model: AutoencoderModel | Linear, x: Rows) -> float:
    sums = (len(b) * squared_error(model.rows(model.latents(b)), b) for b in x.blocks())
    return sum(sums) / len(x)


def _rebuilt(model: AutoencoderModel, baseline: Linear, x: np.ndarray) -> dict[str, np.ndarray]:
    return {"autoencoder": model.rows(model.latents(x)), "PCA": baseline.rows(baseline.latents(x))}


def squared_error(rebuilt: np.ndarray, x: np.ndarray, counts: np.ndarray | bool = True) -> float:
    """Summed over the features that x has and that count, and averaged over examples."""
    return float(np.square(rebuilt - x).sum(where=~np.isnan(x) & counts, dtype=float) / len(x))


def picture(layout: Layout, rows: dict[str, np.ndarray], title: str) -> Callable[[], "Figure"]:
    most = dense_figures.SHOWN
    shown = {name: x[:: max(1, len(x) // most)][:most].copy() for name, x in rows.items()}
    return functools.partial(dense_figures.compare, layout, shown, title)


def denoising(
    model: AutoencoderModel, baseline: Linear, x: np.ndarray, noisy: np.ndarray
) -> Report:
    rows = {"noisy": noisy} | _rebuilt(model, baseline, noisy)
    keys = "noisy_squared_error", "denoised_squared_error", "pca_denoised_squared_error"
    results: Results = {k: squared_error(y, x) for k, y in zip(keys, rows.values(), strict=True)}
    return results, {"denoising": picture(model.layout, {"clean": x} | rows, "Denoising")}


def inpainting(
    model: AutoencoderModel, baseline: Linear, x: np.ndarray, masked: np.ndarray
) -> Report:
    """The error is that of the hidden numbers alone."""
    hidden = np.isnan(masked)
    guesses = {"autoencoder": model.rows(model.latents(masked)), "mean": baseline.params.mean}
    rows = {name: np.where(hidden, guess, x) for name, guess in guesses.items()}
    results: Results = {
        "inpainted_squared_error": squared_error(rows["autoencoder"], x, hidden),
        "mean_filled_squared_error": squared_error(rows["mean"], x, hidden),
        "hidden_share": float(hidden.mean()),
    }
    return results, {
        "inpainting": picture(model.layout, {"whole": x, "masked": masked} | rows, "Inpainting")
    }


def compression(model: AutoencoderModel, data: Data, step: float) -> Report:
    """`step` was chosen on validation rows. PCA gets as many components as suit the rate."""
    x = data.sample("test")
    peak = 1.0 if model.layout.pixels else float(np.nanmax(x) - np.nanmin(x)) or 1.0
    z = model.latents(x)
    curves = {"autoencoder": [rates.of_latents(z, step * f, model.rows, x, peak) for f in _STEPS]}
    chosen = curves["autoencoder"][_STEPS.tolist().index(1)]
    curves["PCA"] = _pca_curve(data, model.settings.dim, x, peak, curves["autoencoder"][-1].bytes)
    results: Results = {
        "compressed_bytes": chosen.bytes,
        "compressed_psnr": chosen.psnr,
        "pca_psnr_at_those_bytes": float(np.interp(chosen.bytes, *np.transpose(curves["PCA"]))),
        "file_header_bytes": len(codec.pack(z[:0], step)),
        "model_bytes": sum(array.nbytes for array in model.arrays().values()),
    }
    if model.layout.pixels and model.layout.shape[2:] != (4,) and not np.isnan(x).any():
        images = x[:: -(-len(x) // 500)].reshape(-1, *model.layout.shape)
        points, headers = zip(*(rates.jpeg(images, quality) for quality in _QUALITIES), strict=True)
        curves["JPEG"] = list(points)
        curves["JPEG without headers"] = [
            rates.Point(point.bytes - size, point.psnr)
            for point, size in zip(points, headers, strict=True)
        ]
        nearest = int(np.argmin([abs(point.psnr - chosen.psnr) for point in points]))
        results |= {f"jpeg_{name}": value for name, value in points[nearest]._asdict().items()}
        results["jpeg_header_bytes"] = headers[nearest]
    lines: dict = {name: tuple(zip(*points, strict=True)) for name, points in curves.items()}
    axes = "Bytes an example", "PSNR, dB"
    return results, {"compression": functools.partial(figures.curves, lines, *axes, xscale="log")}


def features(z: np.ndarray, data: Data, each: int, seed: int) -> Results:
    """Probes with `each` labels a class, on the latents z of a model that saw no test row."""
    from . import probes  # noqa: PLC0415

    labels = np.asarray(data.found.labels)
    known = labels[data.split.train]
    if not 1 < len(np.unique(known)) <= min(probes.MAX_CLASSES, len(known) / 3):
        return {}
    rows = data.split.train[probes.few_labels(np.random.default_rng(seed), known, each)]
    test = data.split.test[:: data.spacing("test")]
    results, baseline = Results(), Linear(data.principal[0])
    kinds = {"": z.__getitem__, "pca_": lambda ids: baseline.latents(data.complete[ids])}
    if rows.size * data.complete.shape[1] <= MAX_RAW_NUMBERS:
        kinds["raw_"] = lambda ids: data.scaling.apply(data.complete[ids])
    for name, of in kinds.items():
        scores = probes.report(
            np.stack([*map(of, rows)]), labels[rows], of(test), labels[test], seed
        )
        results |= {name + key: value for key, value in scores.items()}
    return results


def _pca_curve(data: Data, dim: int, x: np.ndarray, peak: float, most: float) -> list[rates.Point]:
    """The best PSNR of any rank and step at each size, up to about `most` bytes."""
    whole, points = components(data, 4 * dim)[0], []
    z, limits = Linear(whole).latents(x), (0, 1) if data.found.layout.pixels else (-np.inf, np.inf)

    def decode(first: np.ndarray) -> np.ndarray:
        k = first.shape[1]
        params = whole._replace(components=whole.components[:k], spread=whole.spread[:k])
        return pca.decode(params, first).clip(*limits)

    for rank in sorted({min(z.shape[1], rank) for rank in (dim, 2 * dim, 4 * dim)}):
        for step in (4 * float(z[:, 0].std()) or 1.0) / 2.0 ** np.arange(12):
            points.append(rates.of_latents(z[:, :rank], step, decode, x, peak))
            if points[-1].bytes > most:
                break
    points.sort()
    return [p for i, p in enumerate(points) if all(p.psnr > other.psnr for other in points[:i])]
