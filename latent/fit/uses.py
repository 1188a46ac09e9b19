"""Measures what an autoencoder is for, on held-out rows, each beside its plain baseline."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import figures, pca
from ..evaluation import compression as rates
from ..io import codec
from ..io.examples import Layout
from . import dense, neural
from .trained import Results

Report = tuple[Results, dict[str, Callable[[], Any]]]
"""Results, and what draws each figure."""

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


def named(model: Any, baseline: Linear) -> list[tuple[str, Any]]:
    return [("autoencoder", model), ("PCA", baseline)]


def squared_error(rebuilt: np.ndarray, x: np.ndarray, counts: Any = True) -> float:
    """Summed over the features that x has and that count, and averaged over examples."""
    return float(np.square(rebuilt - x).sum(where=~np.isnan(x) & counts, dtype=float) / len(x))


def picture(layout: Layout, rows: dict[str, np.ndarray], title: str) -> Callable[[], Any]:
    shown = {
        name: x[:: max(1, len(x) // dense.SHOWN)][: dense.SHOWN].copy() for name, x in rows.items()
    }
    return functools.partial(dense.compare, layout, shown, title)


def denoising(model: Any, baseline: Linear, x: np.ndarray, noisy: np.ndarray) -> Report:
    rows = {"noisy": noisy} | {name: m.rows(m.latents(noisy)) for name, m in named(model, baseline)}
    keys = "noisy_squared_error", "denoised_squared_error", "pca_denoised_squared_error"
    results: Results = {k: squared_error(y, x) for k, y in zip(keys, rows.values(), strict=True)}
    return results, {"denoising": picture(model.layout, {"clean": x} | rows, "Denoising")}


def inpainting(model: Any, baseline: Linear, x: np.ndarray, masked: np.ndarray) -> Report:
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


def compression(model: Any, data: neural.Data) -> Report:
    """The step is chosen on validation rows. PCA gets as many components as suit the rate."""
    valid, x = data.sample("valid", 1000), data.sample("test")
    step = rates.coarsest_step(model.latents(valid), model.rows, valid)
    results: Results = {"quantization_step": step}
    if not model.settings.compress:
        return results, {}
    peak = 1.0 if model.layout.pixels else float(np.nanmax(x) - np.nanmin(x)) or 1.0
    z = model.latents(x)
    curves = {"autoencoder": [rates.of_latents(z, step * f, model.rows, x, peak) for f in _STEPS]}
    own = curves["autoencoder"][_STEPS.tolist().index(1)]
    curves["PCA"] = _pca_curve(data, model.settings.dim, x, peak, curves["autoencoder"][-1].bytes)
    results |= {
        "compressed_bytes": own.bytes,
        "compressed_psnr": own.psnr,
        "pca_psnr_at_those_bytes": float(np.interp(own.bytes, *zip(*curves["PCA"], strict=True))),  # type: ignore[call-overload]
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
        nearest = int(np.argmin([abs(point.psnr - own.psnr) for point in points]))
        results |= {f"jpeg_{name}": value for name, value in points[nearest]._asdict().items()}
        results["jpeg_header_bytes"] = headers[nearest]

    def draw() -> Any:
        lines: Any = {name: tuple(zip(*points, strict=True)) for name, points in curves.items()}
        return figures.curves(lines, "Bytes an example", "PSNR, dB", xscale="log")

    return results, {"compression": draw}


def features(model: Any, baseline: Linear, data: neural.Data) -> Report:
    labels, each, seed = data.found.labels, model.settings.probe_labels, model.settings.seed
    if labels is None or not each:
        return {}, {}
    from ..evaluation import features as probes  # noqa: PLC0415

    known = labels[data.split.train]
    if not 1 < len(np.unique(known)) <= min(probes.MAX_CLASSES, len(known) / 3):
        return {}, {}
    rows = data.split.train[probes.few_labels(np.random.default_rng(seed), known, each)]
    test = data.split.test[:: data.spacing("test")]
    results: Results = {}
    kinds = {"": model.latents, "pca_": baseline.latents}
    if rows.size * data.complete.shape[1] <= MAX_RAW_NUMBERS:
        kinds["raw_"] = data.scaling.apply
    for name, of in kinds.items():
        train = np.stack([of(data.complete[draw]) for draw in rows])
        scores = probes.report(train, labels[rows], of(data.complete[test]), labels[test], seed)
        results |= {name + key: value for key, value in scores.items()}
    return results, {}


def _pca_curve(
    data: neural.Data, dim: int, x: np.ndarray, peak: float, most: float
) -> list[rates.Point]:
    """The best PSNR of any rank and step at each size, up to about `most` bytes."""
    whole, points = neural.components(data, 4 * dim)[0], []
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
