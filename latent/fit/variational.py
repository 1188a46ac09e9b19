"""The VAE, from rows of numbers to a trained model."""

import dataclasses
import functools
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from ..autoencoders import core
from ..autoencoders import vae as method
from ..io import files, runs
from ..settings import VAE
from ..training import loop
from . import dense, neural, neural_job, run, uses
from .neural_model import VAEModel, in_blocks

LEAST_VARIANCE = 1e-4
"""Of a Gaussian decoder, as a share of the data's. Without it a likelihood has no upper bound."""

_ODDS = (16, 4, 1, 1 / 4, 1 / 16)
"""Multiples of alpha / (1 - alpha) for the figure, falling because a lost latent stays lost."""


def vae(
    data: Any, *, workdir: files.Location | None = None, verbose: bool = False, **settings: Any
) -> VAEModel:
    """Trains on anything that `pca` reads, and gives the likelihood of held-out rows.

    `settings` are the fields of `latent.settings.VAE`. With `workdir` the call keeps a run there,
    and the same call resumes it. `verbose` shows progress.
    """
    began, requested = time.monotonic(), VAE.of(settings)
    with run.claim(workdir, "vae", requested) as folder:
        rows, resolved, record = neural.prepare(data, requested, VAEModel, folder, "vae")
        if folder and runs.is_finished(folder):
            return VAEModel.load(folder).with_network(requested.network)
        read, layout, test = time.monotonic(), rows.found.layout, rows.part("test")
        alpha, start = (0.5, None) if resolved.loss == "bernoulli" else _from_pca(rows, resolved)
        samples = neural_job.test_samples(resolved, layout, len(test))
        resolved = resolved.filled({"alpha": alpha, "test_samples": samples})
        record["config"] |= resolved.as_dict()
        with run.own_code(record):
            blank = neural.draft(VAEModel, rows, resolved, record)
            fields = {"samples": resolved.samples, "free_bits": resolved.free_bits}
            model = neural.trainable(blank.pure, resolved, **fields)

        def step(state: Any, key: Any, x: Any, rate: Any, done: Any, axis_name: str | None) -> Any:
            beta = jnp.minimum(1, (done + 1e-9) / (resolved.warmup + 1e-9))
            return method.step(state, key, x, rate, model, beta, axis_name)

        judge, valid = _Judge(rows, blank.pure, resolved.seed), rows.sample("valid")

        def score(params: Any) -> float:  # The bound that training raises.
            return judge.bounds(params, valid, resolved.samples, valid)[resolved.samples > 1]

        options = {"workdir": folder, "verbose": verbose}
        params, training = neural.train(
            rows, resolved, model, start, step, score, record, **options
        )
        trained, result = time.monotonic(), blank.with_params(params)
        elbo, likelihood = judge.bounds(params, test, resolved.test_samples, valid)
        reconstruction, kl = judge.parts(params, test)
        result.results.update(
            valid_score=judge.bounds(params, valid, 10, valid)[0],
            test_elbo=elbo,
            test_log_likelihood=likelihood,
            independent_log_likelihood=judge.independent(params, test),
            test_samples=resolved.test_samples,
            test_reconstruction=reconstruction,
            test_kl=kl,
            active_units=method.active_units(result.latents(test)),
            alpha=resolved.alpha,
        )
        if resolved.loss != "bernoulli":
            result.results["decoder_variance"] = judge.variance(params, valid)
        result.results.update(training, read_seconds=read - began)
        figures = functools.partial(_figures, result, rows, model, judge)
        return neural.finished(result, rows, figures, folder, trained)


def _from_pca(data: neural.Data, settings: Any) -> tuple[float, core.Anchor | None]:
    """Probabilistic PCA (Tipping and Bishop 1999): the alpha that its noise implies, and a start.

    That noise is below the variance of every component kept, so no latent begins collapsed.
    """
    linear, spectrum = neural.components(data, settings.dim)
    variances, d = spectrum.variances, int(np.count_nonzero(data.moments.scatter))
    least = LEAST_VARIANCE * spectrum.total / d
    left = max(0, min(len(variances), d - 1))  # With as many latents as columns, one is spare.
    noise = max(least, (spectrum.total - variances[:left].sum()) / (d - left))
    alpha = settings.alpha or float(np.clip(1 / (1 + 2 * noise), 1e-6, 1 - 1e-6))
    if not settings.shortcut:
        return alpha, None
    noise = (1 - alpha) / (2 * alpha)
    variances = variances.clip(noise)
    up, k = np.sqrt(variances - noise), settings.dim
    bias, limit = np.zeros(method.outputs(k, settings.covariance == "full")), method.LOG_STD_LIMIT
    bias[k : k + len(up)] = limit * np.arctanh((np.log(noise / variances) / 2 / limit).clip(-0.99))
    return alpha, neural.anchor(data, linear.components, up / variances, up, bias, k)


class _Judge:
    """Means over rows, in nats of the input's own units. Constant columns are not counted."""

    def __init__(self, data: neural.Data, model: method.Model, seed: int) -> None:
        self.data, self.model, self.key = data, model, jax.random.key(seed)
        self.is_gaussian = model.loss != "bernoulli"
        self.counted = (
            (data.moments.scatter > 0) | data.found.layout.pixels | (not self.is_gaussian)
        )
        self.least = LEAST_VARIANCE * data.moments.scatter[self.counted].mean()
        self.log_scale = float(np.log(data.scaling.scale[self.counted]).sum(dtype=float))

    def bounds(self, params: Any, x: Any, samples: int, valid: Any) -> tuple[float, float]:
        """The ELBO and the log-likelihood. A Gaussian decoder's variance is fitted to `valid`."""
        variance = self.variance(params, valid) if self.is_gaussian else 1.0
        elbo, likelihood = self._means(_bounds, params, x, samples, variance)
        return elbo - self.log_scale, likelihood - self.log_scale

    def parts(self, params: Any, x: Any) -> tuple[float, float]:
        """The reconstruction loss, and the KL."""
        return self._means(_parts, params, x)

    def variance(self, params: Any, x: Any) -> float:
        return float(max(self.least, self.parts(params, x)[0] / self.counted.sum()))

    def independent(self, params: Any, x: Any) -> float:
        """The log-likelihood under a Gaussian, or a Bernoulli, for each column by itself."""
        mean, variance = (part[self.counted] for part in self.data.moments)
        p, variance = mean.clip(1e-4, 1 - 1e-4), variance.clip(self.least)

        def of_block(block: np.ndarray) -> float:
            y = self.data.scaling.apply(block)[:, self.counted]
            if self.is_gaussian:
                return -np.sum((y - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
            return np.sum(y * np.log(p) + (1 - y) * np.log1p(-p), dtype=float)

        return float(sum(map(of_block, x.blocks())) / len(x) - self.log_scale)

    def _means(self, function: Any, params: Any, x: Any, *arguments: Any) -> Any:
        params = jax.device_put(params)

        def of_block(block: np.ndarray, number: int) -> Any:
            scaled = np.where(self.counted, self.data.scaling.apply(block), np.nan)
            return function(
                params, jax.random.fold_in(self.key, number), scaled, self.model, *arguments
            )

        return tuple(float(y.mean(dtype=float)) for y in in_blocks(of_block, x, 4 * x.shape[1]))


@functools.partial(jax.jit, static_argnums=(3, 4))
def _bounds(
    params: Any, key: Any, x: Any, model: method.Model, samples: int, variance: float
) -> Any:
    data_key, key = jax.random.split(key)
    return method.log_likelihood(
        params, key, method.observe(data_key, x, model), model, samples, variance
    )


@functools.partial(jax.jit, static_argnums=3)
def _parts(params: Any, key: Any, x: Any, model: method.Model) -> Any:
    data_key, key = jax.random.split(key)
    t = method.terms(params, key, method.observe(data_key, x, model), model)
    return t.reconstruction[:, 0], t.kl.sum(-1)


def _figures(
    result: VAEModel, data: neural.Data, model: method.Model, judge: _Judge
) -> dict[str, Any]:
    from .. import figures  # noqa: PLC0415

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
        places, axes = (
            scipy.special.ndtri(np.linspace(0.02, 0.98, n)),
            np.eye(len(spread))[np.argsort(-spread)],
        )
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


def _alpha_curve(result: VAEModel, data: neural.Data, model: method.Model, judge: _Judge) -> tuple:
    """Trains a copy on, for a tenth of the run in all, at each of several alphas in turn."""
    odds = np.array(_ODDS) * model.alpha / (1 - model.alpha)  # type: ignore[operator]
    alphas, points = odds / (1 + odds), []
    steps = int(np.clip(float(result.results["steps"] or 0) / 10, 200, 5000))
    settings, rows = neural_job.shortened(result.settings, data.part("train"), steps)

    def step(state: Any, key: Any, x: Any, _: Any, done: Any, axis_name: str | None) -> Any:
        alpha = jnp.asarray(alphas)[jnp.int32(done * len(alphas))]
        tuned = dataclasses.replace(model, alpha=alpha, samples=1)
        return method.step(state, key, x, settings.learning_rate / 2, tuned, 1.0, axis_name)

    def note(params: Any) -> float:
        points.append(judge.parts(params, data.sample("valid", 1000)))
        return 0.0

    job = neural_job.job(step, rows, data.scaling, settings, result.layout)
    every = job.rounds // len(alphas)
    params = jax.tree.map(jnp.array, result.params)
    state = core.State(params, model.optimizer(1.0).init(params[:2]), jnp.int32(0))
    loop.train(
        job._replace(rounds=every * len(alphas)), state, validation=loop.Validation(note, every)
    )
    return alphas, *zip(*points, strict=True)
