"""Scores a VAE on rows, in the input's own units."""

from typing import Any

import jax
import numpy as np

from .. import keys
from ..autoencoders import vae as method
from ..training import devices
from . import neural
from .neural_model import in_blocks

LEAST_VARIANCE = 1e-4
"""Of a Gaussian decoder, as a share of the data's. Without it a likelihood has no upper bound."""


class Judge:
    """Means over rows, in nats of the input's own units. Constant columns are not counted."""

    def __init__(self, data: neural.Data, model: method.Model, seed: int, width: int) -> None:
        self.data, self.model, self.seed, self.width = data, model, seed, width
        self.is_gaussian = model.loss != "bernoulli"
        self.counted = (
            (data.moments.scatter > 0) | data.found.layout.pixels | (not self.is_gaussian)
        )
        self.least = LEAST_VARIANCE * data.moments.scatter[self.counted].mean()
        self.log_scale = float(np.log(data.scaling.scale[self.counted]).sum(dtype=float))

    def bounds(self, params: Any, x: Any, samples: int, valid: Any) -> tuple[float, float]:
        """The ELBO and the log-likelihood. A Gaussian decoder's variance is fitted to `valid`."""
        variance = self.variance(params, valid) if self.is_gaussian else 1.0
        elbo, likelihood, *_ = self._means(params, x, samples, variance)
        return elbo - self.log_scale, likelihood - self.log_scale

    def parts(self, params: Any, x: Any) -> tuple[float, float]:
        """The reconstruction loss, and the KL."""
        return self._means(params, x, 1, 1.0)[2:]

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

    def _means(self, params: Any, x: Any, samples: int, variance: float) -> Any:
        """Of each of the `Estimates`. One compiled program serves every caller."""
        params = jax.device_put(params, devices.mesh().local_devices[0])

        def of_block(block: np.ndarray, number: int) -> Any:
            scaled = np.where(self.counted, self.data.scaling.apply(block), np.nan)
            return _estimates(params, (self.seed, number), scaled, self.model, samples, variance)

        return tuple(float(y.mean(dtype=float)) for y in in_blocks(of_block, x, 2 * self.width))


@jax.jit(static_argnums=3)
def _estimates(
    params: Any, numbers: Any, x: Any, model: method.Model, samples: int, variance: float
) -> method.Estimates:
    data_key, key = jax.random.split(jax.random.fold_in(keys.key(numbers[0]), numbers[1]))
    return method.estimates(
        params, key, method.observe(data_key, x, model), model, samples, variance
    )
