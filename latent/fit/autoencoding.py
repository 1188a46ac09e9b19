"""The autoencoder, from rows of numbers to a trained model."""

import dataclasses
import functools
import math
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..autoencoders import autoencoder as method
from ..autoencoders import corruptions
from ..errors import InputError
from ..io import files, masks, runs
from ..io.examples import Layout, Rows
from ..methods.autoencoders.settings import Autoencoder
from . import dense, neural, neural_job, own, run, uses
from .neural_model import AutoencoderModel
from .trained import Results


def autoencoder(
    data: Any, *, workdir: files.Location | None = None, verbose: bool = False, **settings: Any
) -> AutoencoderModel:
    """Trains on anything that `pca` reads, and measures each use on held-out rows.

    `settings` are the fields of `latent.settings.Autoencoder`. With `workdir` the call keeps a run
    there, and the same call resumes it. `verbose` shows progress.
    """
    requested = Autoencoder.of(settings)
    with run.claim(workdir, "autoencoder", requested) as folder:
        return plan(data, requested, folder).complete(verbose)


def plan(data: Any, requested: Autoencoder, folder: Path | None) -> neural.Plan:
    began = time.monotonic()
    rows, settings, record = neural.prepare(
        data, requested, AutoencoderModel, folder, "autoencoder"
    )
    if folder and runs.is_finished(folder):
        return neural.Plan(
            None, lambda _: AutoencoderModel.load(folder).with_network(requested.network)
        )
    read = time.monotonic()
    layout, dim = rows.found.layout, settings.dim
    noise, hide = _noise(settings, layout), _hide(settings, layout)
    if dim >= math.prod(layout.shape) and not (noise or hide):
        raise InputError(
            f"dim is {dim} and rows have {math.prod(layout.shape)} numbers, so the network "
            "could copy them. Lower dim, or set noise or hide."
        )
    with own.blamed(record):
        blank = neural.draft(AutoencoderModel, rows, settings, record)
        damage = *noise, *map(_sometimes, hide)
        pure = neural.trainable(
            blank.pure, settings, loss=own.function(settings.loss), corruptions=damage
        )
    (linear, spectrum), start = neural.components(rows, dim), None
    if settings.shortcut:
        spread = np.full(len(spectrum.variances), np.sqrt(spectrum.variances.mean()))
        start = neural.anchor(rows, linear.components, 1 / spread, spread, np.zeros(dim), dim)
    valid = _repeated(rows.sample("valid")) if noise or hide else rows.sample("valid")
    seen = _damaged(blank, valid, noise + hide) if noise or hide else valid

    def score(params: Any) -> float:
        now = blank.with_params(params)
        return -uses.squared_error(now.rows(now.latents(seen)), valid)

    def finish(params: Any, training: Results) -> AutoencoderModel:
        trained, model = time.monotonic(), blank.with_params(params)
        measured, drawings = _measure(model, uses.Linear(linear), rows)
        model.results.update(
            measured, valid_score=score(params), **training, read_seconds=read - began
        )
        return neural.finished(
            model, rows, lambda: {name: draw() for name, draw in drawings.items()}, folder, trained
        )

    job = neural_job.job(_descend, pure, rows.part("train"), rows.scaling, settings, layout)
    return neural.plan(rows, settings, job, start, score, finish, record, folder)


def _descend(state: Any, key: Any, x: Any, rate: Any, model: Any, done: Any, shared: dict) -> Any:
    return method.step(state, key, x, rate, model, **shared)


def _measure(model: AutoencoderModel, baseline: uses.Linear, rows: neural.Data) -> uses.Report:
    test, shown = rows.part("test"), rows.sample("test", dense.SHOWN)
    x = _repeated(rows.sample("test"))
    errors: Results = {
        "test_squared_error": _error(model, test),
        "pca_test_squared_error": _error(baseline, test),
    }
    rebuilt = {name: m.rows(m.latents(shown)) for name, m in uses.named(model, baseline)}
    picture = uses.picture(model.layout, {"input": shown} | rebuilt, "Test rows")
    reports = [uses.compression(model, rows), uses.features(model, baseline, rows)]
    if noise := _noise(model.settings, model.layout):
        reports.append(uses.denoising(model, baseline, x, _damaged(model, x, noise)))
    if hide := _hide(model.settings, model.layout):
        reports.append(uses.inpainting(model, baseline, x, _damaged(model, x, hide)))
    drawings = {"reconstructions": picture}
    for results, more in reports:
        errors, drawings = errors | results, drawings | more
    return errors, drawings


def _repeated(x: np.ndarray) -> np.ndarray:
    """A few short rows are damaged many times over, or luck would decide their score."""
    return np.tile(x, (max(1, min(1000 // len(x), 50_000 // x.size)), 1))


def _damaged(model: AutoencoderModel, x: np.ndarray, kinds: tuple) -> np.ndarray:
    key = jax.random.key(model.settings.seed)
    pure = dataclasses.replace(model.pure, corruptions=kinds)
    return model.scaling.undo(np.asarray(method.corrupt(key, model.scaling.apply(x), pure)))


def _error(model: Any, x: Rows) -> float:
    sums = (len(b) * uses.squared_error(model.rows(model.latents(b)), b) for b in x.blocks())
    return sum(sums) / len(x)


def _noise(settings: Any, layout: Layout) -> tuple[corruptions.Corruption, ...]:
    if settings.noise == "none":
        return ()
    is_standardized = settings.noise == "salt_and_pepper" and not (
        layout.pixels or settings.sigmoid
    )
    ends = {"low": -2.0, "high": 2.0} if is_standardized else {}
    return (_corruption(settings.noise, level=settings.noise_level, **ends),)


def _hide(settings: Any, layout: Layout) -> tuple[corruptions.Corruption, ...]:
    if settings.hide == "mask":
        hidden = masks.read(settings.mask, layout.shape, size=settings.image_size)
        return (lambda _, x: corruptions.masked(x, hidden.reshape(layout.shape)),)
    if settings.hide == "none":
        return ()
    return (_corruption(settings.hide, level=settings.hide_share),)


# The same settings give the same function, so that such trials can train together.
@functools.lru_cache(64)
def _corruption(name: str, **options: float) -> corruptions.Corruption:
    return functools.partial(getattr(corruptions, name), **options)


_sometimes = functools.lru_cache(64)(corruptions.sometimes)
