"""A trained VAE's figures: samples, interpolations, and reconstruction against KL."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from .. import figures
from ..autoencoders import core
from ..autoencoders import vae as method
from ..training import devices, loop
from . import dense, neural, neural_job, uses
from .likelihood import Judge
from .neural_model import VAEModel

_ODDS = (16, 4, 1, 1 / 4, 1 / 16)
"""Multiples of alpha / (1 - alpha) for the figure, falling because a lost latent stays lost."""


def draw(result: VAEModel, data: neural.Data, model: method.Model, judge: Judge) -> dict[str, Any]:
    layout, shown, n = result.layout, data.sample("test", dense.SHOWN), dense.SHOWN
    z, spread = result.latents(shown), result.latents(data.sample("valid")).var(0)
    lines = {
        f"{i + 1} to {i + 2}": result.rows(np.linspace(z[i], z[i + 1], n))
        for i in range(min(4, len(z) - 1))
    }
    samples = result.sample(4 * n).reshape(4, n, -1)
    drawn = {
        "reconstructions": uses.picture(
            layout, {"input": shown, "VAE": result.rows(z)}, "Test rows"
        )(),
        "samples": dense.compare(
            layout,
            {" " * i: x for i, x in enumerate(samples[: 4 if layout.pixels else 1])},
            "Samples",
        ),
    }
    if lines:
        lines = lines if layout.pixels else {"step": next(iter(lines.values()))}
        drawn["interpolations"] = dense.compare(layout, lines, "Between test rows")
    if layout.pixels and len(spread) > 1:
        places = scipy.special.ndtri(np.linspace(0.02, 0.98, n))
        axes = np.eye(len(spread))[np.argsort(-spread)]
        grid = {
            f"{y:.1f}": result.rows(np.outer(places, axes[0]) + y * axes[1]) for y in places[::-1]
        }
        drawn["grid"] = dense.compare(layout, grid, "The two most active latents")
    if result.settings.alpha_curve:
        alphas, reconstructions, kls = _alpha_curve(result, data, model, judge)
        notes = [f"α = {alpha:.4g}" for alpha in alphas]  # noqa: RUF001
        drawn["alpha"] = figures.curves(
            {"": (kls, reconstructions)}, "KL, nats", "Reconstruction loss", notes=notes
        )
    return drawn


def _alpha_curve(result: VAEModel, data: neural.Data, model: method.Model, judge: Judge) -> tuple:
    """Trains a copy on, for a tenth of the run in all, at each of several alphas in turn."""
    odds = np.array(_ODDS) * result.settings.alpha / (1 - result.settings.alpha)
    alphas, points = odds / (1 + odds), []
    steps = int(np.clip(float(result.results["steps"] or 0) / 10, 200, 5000))
    settings, rows = neural_job.shortened(result.settings, data.part("train"), steps)

    def note(params: Any) -> float:
        points.append(judge.parts(params, data.sample("valid", 1000)))
        return 0.0

    numbers = {"alphas": np.float32(alphas), "steady_rate": settings.learning_rate / 2}
    plain = dataclasses.replace(model, samples=1)
    job = neural_job.job(_descend, plain, rows, data.scaling, settings, result.layout, **numbers)
    every = job.rounds // len(alphas)
    with devices.using(devices.mesh().local_devices[:1]):  # Only the leader draws figures.
        params = jax.tree.map(jnp.array, result.params)
        state = core.State(params, model.optimizer(1.0).init(params[:2]), jnp.int32(0))
        loop.train(
            loop.Task(job._replace(rounds=every * len(alphas)), state, loop.Validation(note, every))
        )
    return alphas, *zip(*points, strict=True)


def _descend(
    state: Any,
    key: Any,
    x: Any,
    _: Any,
    model: Any,
    done: Any,
    shared: dict,
    alphas: Any,
    steady_rate: Any,
) -> Any:
    tuned = dataclasses.replace(model, alpha=jnp.asarray(alphas)[jnp.int32(done * len(alphas))])
    return method.step(state, key, x, steady_rate, tuned, **shared)
