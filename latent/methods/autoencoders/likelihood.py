"""Scores a VAE on rows, in the input's own units."""

import jax
import numpy as np

from ... import keys
from ...autoencoders import core, vae
from ...io.examples import Rows
from ...training import devices
from ..model import Results
from .data import LEAST_VARIANCE, Data
from .model import Coder, VAEModel, in_blocks

VALID_SAMPLES = 10
"""Importance samples behind `valid_score`."""


class Evaluator:
    """Means over rows, in nats of the input's own units. Constant columns are not counted."""

    def __init__(self, data: Data, coder: Coder, seed: int) -> None:
        self.data, self.model, self.seed, self.width = data, coder.model, seed, coder.width
        self.is_gaussian = coder.model.loss != "bernoulli"
        self.counted = (
            (data.moments.scatter > 0) | data.found.layout.pixels | (not self.is_gaussian)
        )
        self.least = LEAST_VARIANCE * data.moments.scatter[self.counted].mean()
        self.log_scale = float(np.log(data.scaling.scale[self.counted]).sum(dtype=float))

    def scores(self, model: VAEModel) -> Results:
        params, settings = model.params, model.settings
        valid, test = self.data.sample(self.data.best_of("valid")), self.data.part("test")
        results: Results = {}
        if len(self.data.split.valid):
            results["valid_score"] = self.bounds(params, valid, VALID_SAMPLES, valid)[1]
        if len(test):
            elbo, likelihood = self.bounds(params, test, settings.test_samples, valid)
            reconstruction, kl = self.parts(params, test)
            results |= {
                "test_elbo": elbo,
                "test_log_likelihood": likelihood,
                "independent_log_likelihood": self.independent(test),
                "test_samples": settings.test_samples,
                "test_reconstruction": reconstruction,
                "test_kl": kl,
                "active_units": vae.active_units(model.latents(test)),
            }
        results["alpha"] = settings.alpha
        if self.is_gaussian:
            results["decoder_variance"] = self.variance(params, valid)
        return results

    def bounds(
        self, params: core.Params, x: Rows | np.ndarray, samples: int, valid: np.ndarray
    ) -> tuple[float, float]:
        """The ELBO and the log-likelihood. A Gaussian decoder's variance is fitted to `valid`."""
        variance = self.variance(params, valid) if self.is_gaussian else 1.0
        elbo, likelihood, *_ = self._means(params, x, samples, variance)
        return elbo - self.log_scale, likelihood - self.log_scale

    def parts(self, params: core.Params, x: Rows | np.ndarray) -> tuple[float, float]:
        """The reconstruction loss, and the KL."""
        return self._means(params, x, 1, 1.0)[2:]

    def variance(self, params: core.Params, x: Rows | np.ndarray) -> float:
        return float(max(self.least, self.parts(params, x)[0] / self.counted.sum()))

    def independent(self, x: Rows) -> float:
        """The log-likelihood under a Gaussian, or a Bernoulli, for each column by itself."""
        mean, variance = (part[self.counted] for part in self.data.moments)
        p, variance = mean.clip(1e-4, 1 - 1e-4), variance.clip(self.least)

        def of_block(block: np.ndarray) -> float:
            y = self.data.scaling.apply(block)[:, self.counted]
            if self.is_gaussian:
                return -np.sum((y - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
            return np.sum(y * np.log(p) + (1 - y) * np.log1p(-p), dtype=float)

        return float(sum(map(of_block, x.blocks())) / len(x) - self.log_scale)

    def _means(
        self, params: core.Params, x: Rows | np.ndarray, samples: int, variance: float
    ) -> tuple:
        """Of each of the `Estimates`. One compiled program serves every caller."""
        params = jax.device_put(params, devices.mesh().local_devices[0])

        def of_block(block: np.ndarray, number: int) -> vae.Estimates:
            scaled = np.where(self.counted, self.data.scaling.apply(block), np.nan)
            return _estimates(params, (self.seed, number), scaled, self.model, samples, variance)

        return tuple(float(y.mean(dtype=float)) for y in in_blocks(of_block, x, 2 * self.width))


@jax.jit(static_argnums=3)
def _estimates(
    params: core.Params,
    numbers: tuple,
    x: jax.Array,
    model: vae.Model,
    samples: int,
    variance: float,
) -> vae.Estimates:
    data_key, key = jax.random.split(jax.random.fold_in(keys.key(numbers[0]), numbers[1]))
    return vae.estimates(params, key, vae.observe(data_key, x, model), model, samples, variance)
