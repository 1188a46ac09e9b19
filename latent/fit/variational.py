"""The VAE, from rows of numbers to a trained model."""

import dataclasses
import functools
import time
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..autoencoders import core
from ..autoencoders import vae as method
from ..io import files, runs
from ..methods.autoencoders.settings import VAE
from ..training import devices
from . import neural, neural_job, own, run, vae_figures
from .likelihood import LEAST_VARIANCE, Judge
from .neural_model import VAEModel
from .trained import Results


def vae(
    data: Any, *, workdir: files.Location | None = None, verbose: bool = False, **settings: Any
) -> VAEModel:
    """Trains on anything that `pca` reads, and gives the likelihood of held-out rows.

    `settings` are the fields of `latent.settings.VAE`. With `workdir` the call keeps a run there,
    and the same call resumes it. `verbose` shows progress.
    """
    requested = VAE.of(settings)
    with run.claim(workdir, "vae", requested) as folder:
        return plan(data, requested, folder).complete(verbose)


def plan(data: Any, requested: VAE, folder: Path | None) -> neural.Plan:
    began = time.monotonic()
    rows, settings, record = neural.prepare(data, requested, VAEModel, folder, "vae")
    if folder and runs.is_finished(folder):
        return neural.Plan(None, lambda _: VAEModel.load(folder).with_network(requested.network))
    read, layout = time.monotonic(), rows.found.layout
    alpha, start = (0.5, None) if settings.loss == "bernoulli" else _from_pca(rows, settings)
    samples = neural_job.test_samples(settings, layout, len(rows.split.test))
    settings = settings.filled(
        **{"alpha": float(devices.broadcast(alpha)), "test_samples": samples}
    )
    record["config"] |= settings.as_dict()
    with own.blamed(record):
        blank = neural.draft(VAEModel, rows, settings, record)
        fields = {"samples": settings.samples, "free_bits": settings.free_bits}
        model = neural.trainable(blank.static, settings, **fields)
    judge, valid = Judge(rows, blank.static, settings.seed, blank.width), rows.sample("valid")

    def score(params: Any) -> float:  # The bound that training raises.
        return judge.bounds(params, valid, settings.samples, valid)[settings.samples > 1]

    def finish(params: Any, training: Results) -> VAEModel:
        trained, result = time.monotonic(), blank.with_params(params)
        result.results.update(_measure(result, rows, judge), **training, read_seconds=read - began)
        figures = functools.partial(vae_figures.draw, result, rows, model, judge)
        return neural.finished(result, rows, figures, folder, trained)

    numbers = {"alpha": settings.alpha, "warmup": settings.warmup}
    job = neural_job.job(
        _descend, model, rows.part("train"), rows.scaling, settings, layout, **numbers
    )
    return neural.plan(rows, settings, job, start, score, finish, record, folder)


def _descend(
    state: Any,
    key: Any,
    x: Any,
    rate: Any,
    model: Any,
    done: Any,
    shared: dict,
    alpha: Any,
    warmup: Any,
) -> Any:
    beta = jnp.minimum(1, (done + 1e-9) / (warmup + 1e-9))
    return method.step(
        state, key, x, rate, dataclasses.replace(model, alpha=alpha), beta=beta, **shared
    )


def _measure(model: VAEModel, rows: neural.Data, judge: Judge) -> Results:
    params, settings = model.params, model.settings
    valid, test = rows.sample("valid"), rows.part("test")
    elbo, likelihood = judge.bounds(params, test, settings.test_samples, valid)
    reconstruction, kl = judge.parts(params, test)
    return {
        "valid_score": judge.bounds(params, valid, 10, valid)[0],
        "test_elbo": elbo,
        "test_log_likelihood": likelihood,
        "independent_log_likelihood": judge.independent(params, test),
        "test_samples": settings.test_samples,
        "test_reconstruction": reconstruction,
        "test_kl": kl,
        "active_units": method.active_units(model.latents(test)),
        "alpha": settings.alpha,
    } | ({"decoder_variance": judge.variance(params, valid)} if judge.is_gaussian else {})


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
