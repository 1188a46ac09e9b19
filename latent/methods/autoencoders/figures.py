"""The networks' figures. A VAE has samples, interpolations, and reconstruction against KL."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from ... import figures
from ...autoencoders import core, vae
from ...io.examples import Examples
from ...training import devices, loop
from ..dense_figures import SHOWN, compare, latent_map
from ..model import Figures
from . import job
from .evaluation import Drawings, picture
from .likelihood import Evaluator
from .model import NeuralModel, VAEModel

_ODDS = (16, 4, 1, 1 / 4, 1 / 16)
"""Multiples of alpha / (1 - alpha) for the figure, falling because a lost latent stays lost."""


def with_map(others: Callable[[], Figures], model: NeuralModel, found: Examples) -> Figures:
    z = model.embedding.vectors
    return {
        **others(),
        "map": latent_map(figures.project(z) if z.shape[1] > 2 else z, found, "Latents"),
    }


def of_autoencoder(drawings: Drawings) -> Figures:
    return {name: draw() for name, draw in drawings.items()}


def of_vae(model: VAEModel, pure: vae.Model, evaluator: Evaluator) -> Figures:
    """`pure` is the model that trains."""
    data, layout, n = evaluator.data, model.layout, SHOWN
    part = data.best_of("test", "valid")
    shown = data.sample(part, n)
    z, spread = model.latents(shown), model.latents(data.sample(data.best_of("valid"))).var(0)
    samples = model.sample(4 * n).reshape(4, n, -1)[: 4 if layout.pixels else 1]
    drawn = {
        "reconstructions": picture(
            layout, {"input": shown, "VAE": model.rows(z)}, f"{part.title()} rows"
        )(),
        "samples": compare(layout, {" " * i: x for i, x in enumerate(samples)}, "Samples"),
    }
    if len(z) > 1:
        pairs = range(min(4, len(z) - 1))
        lines = {f"{i + 1} to {i + 2}": model.rows(np.linspace(z[i], z[i + 1], n)) for i in pairs}
        lines = lines if layout.pixels else {"step": lines["1 to 2"]}
        drawn["interpolations"] = compare(layout, lines, f"Between {part} rows")
    if layout.pixels and len(spread) > 1:
        places = scipy.special.ndtri(np.linspace(0.02, 0.98, n))
        axes = np.eye(len(spread))[np.argsort(-spread)]
        grid = {
            f"{y:.1f}": model.rows(np.outer(places, axes[0]) + y * axes[1]) for y in places[::-1]
        }
        drawn["grid"] = compare(layout, grid, "The two most active latents")
    if model.settings.alpha_curve:
        alphas, reconstructions, kls = _alpha_curve(model, pure, evaluator)
        notes = [f"α = {alpha:.4g}" for alpha in alphas]  # noqa: RUF001
        drawn["alpha"] = figures.curves(
            {"": (kls, reconstructions)}, "KL, nats", "Reconstruction loss", notes=notes
        )
    return drawn


def _alpha_curve(model: VAEModel, pure: vae.Model, evaluator: Evaluator) -> tuple:
    """Trains a copy on, for a tenth of the run in all, at each of several alphas in turn."""
    settings, data, train = model.settings, evaluator.data, evaluator.data.part("train")
    odds = np.array(_ODDS) * settings.alpha / (1 - settings.alpha)
    alphas, points = odds / (1 + odds), []
    steps = int(np.clip(float(model.results["steps"] or 0) / 10, 200, 5000))
    wanted = steps * min(settings.batch_size, len(train))
    rows = train.take(np.random.default_rng(settings.seed).permutation(len(train))[:wanted])
    brief = dataclasses.replace(settings, epochs=max(1, wanted // len(rows)), warmup=0)

    def note(params: core.Params) -> float:
        points.append(evaluator.parts(params, data.sample(data.best_of("valid"), 1000)))
        return 0.0

    made = job.job(dataclasses.replace(pure, samples=1), rows, data, brief, _half)
    every, numbers = made.rounds // len(alphas), {**made.numbers, "alphas": np.float32(alphas)}
    made = made._replace(rounds=every * len(alphas), numbers=numbers)
    with devices.using(devices.mesh().local_devices[:1]):  # Only the leader draws figures.
        params = jax.tree.map(jnp.array, model.params)
        state = core.State(params, pure.optimizer(1.0).init(params[:2]), jnp.int32(0))
        loop.train(loop.Task(made, state, loop.Validation(note, every)))
    return alphas, *zip(*points, strict=True)


def _half(done: jax.Array, steps: int) -> float:
    return 0.5
