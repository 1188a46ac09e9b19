"""The autoencoder, from rows of numbers to a trained model."""

import functools
import math
import time
from typing import Any

import jax
import numpy as np

from ..autoencoders import autoencoder as method
from ..autoencoders import corruptions
from ..errors import InputError
from ..io import files, masks, runs
from ..io.examples import Layout, Rows
from ..settings import Autoencoder
from . import dense, neural, run, uses
from .neural_model import AutoencoderModel


def autoencoder(
    data: Any, *, workdir: files.Location | None = None, verbose: bool = False, **settings: Any
) -> AutoencoderModel:
    """Trains on anything that `pca` reads, and measures each use on held-out rows.

    `settings` are the fields of `latent.settings.Autoencoder`. With `workdir` the call keeps a run
    there, and the same call resumes it. `verbose` shows progress.
    """
    began, requested = time.monotonic(), Autoencoder.of(settings)
    with run.claim(workdir, "autoencoder", requested) as folder:
        rows, resolved, record = neural.prepare(
            data, requested, AutoencoderModel, folder, "autoencoder"
        )
        if folder and runs.is_finished(folder):
            return AutoencoderModel.load(folder).with_network(requested.network)
        layout, dim, read = rows.found.layout, resolved.dim, time.monotonic()
        noise, hide = _noise(resolved, layout), _hide(resolved, layout)
        if dim >= math.prod(layout.shape) and not (noise or hide):
            raise InputError(
                f"dim is {dim} and rows have {math.prod(layout.shape)} numbers, so the network "
                "could copy them. Lower dim, or set noise or hide."
            )
        with run.own_code(record):
            blank = neural.draft(AutoencoderModel, rows, resolved, record)
            in_training = *noise, *map(corruptions.sometimes, hide)
            fields = {"loss": run.function(resolved.loss), "corruptions": in_training}
            model = neural.trainable(blank.pure, resolved, **fields)
        linear, spectrum = neural.components(rows, dim)
        spread = np.full(len(spectrum.variances), np.sqrt(spectrum.variances.mean()))
        start = neural.anchor(rows, linear.components, 1 / spread, spread, np.zeros(dim), dim)

        def step(state: Any, key: Any, x: Any, rate: Any, _: Any, axis_name: str | None) -> Any:
            return method.step(state, key, x, rate, model, axis_name)

        def damage(x: np.ndarray, kinds: tuple) -> np.ndarray:
            damaging = method.Model(model.networks, model.shape, dim, corruptions=kinds)
            scaled = method.corrupt(jax.random.key(resolved.seed), rows.scaling.apply(x), damaging)
            return rows.scaling.undo(np.asarray(scaled))

        valid = rows.sample("valid")
        seen = damage(valid, noise + hide) if noise or hide else valid

        def score(params: Any) -> float:
            now = blank.with_params(params)
            return -uses.squared_error(now.rows(now.latents(seen)), valid)

        options = {"workdir": folder, "verbose": verbose}
        first = start if resolved.shortcut else None
        params, training = neural.train(
            rows, resolved, model, first, step, score, record, **options
        )
        trained, result = time.monotonic(), blank.with_params(params)
        test, baseline = rows.part("test"), uses.Linear(linear)
        result.results.update(
            valid_score=score(params),
            test_squared_error=_error(result, test),
            pca_test_squared_error=_error(baseline, test),
        )
        shown = rows.sample("test", dense.SHOWN)[: dense.SHOWN]
        rebuilt = {name: m.rows(m.latents(shown)) for name, m in uses.named(result, baseline)}
        figures = {"reconstructions": uses.picture(layout, {"input": shown} | rebuilt, "Test rows")}
        reports = [uses.compression(result, rows), uses.features(result, baseline, rows)]
        x = rows.sample("test")
        reports += [uses.denoising(result, baseline, x, damage(x, noise))] if noise else []
        reports += [uses.inpainting(result, baseline, x, damage(x, hide))] if hide else []
        for results, drawings in reports:
            result.results.update(results)
            figures |= drawings
        result.results.update(training, read_seconds=read - began)
        return neural.finished(
            result, rows, lambda: {k: f() for k, f in figures.items()}, folder, trained
        )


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
    return (
        functools.partial(getattr(corruptions, settings.noise), level=settings.noise_level, **ends),
    )


def _hide(settings: Any, layout: Layout) -> tuple[corruptions.Corruption, ...]:
    if settings.hide == "mask":
        hidden = masks.read(settings.mask, layout.shape, size=settings.image_size)
        return (lambda _, x: corruptions.masked(x, hidden.reshape(layout.shape)),)
    if settings.hide == "none":
        return ()
    return (functools.partial(getattr(corruptions, settings.hide), level=settings.hide_share),)
