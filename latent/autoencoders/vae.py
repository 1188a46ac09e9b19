"""The variational autoencoder (Kingma and Welling 2014), with the prior N(0, I).

The encoder gives N(mu, L L^T), and z = mu + L eps. The loss of an example is
alpha * reconstruction + (1 - alpha) * KL. With the Bernoulli loss and alpha = 1/2 that is half the
negative ELBO. Squared error implies a Gaussian decoder of variance (1 - alpha) / (2 alpha).
"""

import dataclasses
import math
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray

from .. import losses
from . import core
from .core import Latents, Metrics, Params, Rows, State, decode, init

__all__ = ["Model", "decode", "encode", "init", "log_likelihood", "loss", "posterior", "step"]

LOG_STD_LIMIT = 8.0
"""The encoder's log standard deviations are squashed to within this, so that none overflows."""


@dataclasses.dataclass(frozen=True)
class Model(core.Model):
    """With `samples` above 1, training uses the importance-weighted bound (Burda et al. 2016).

    A latent whose mean KL in a batch is below `free_bits` nats pays that much. `binarize` draws
    each number as a Bernoulli variable before the encoder sees it.
    """

    alpha: ArrayLike = 0.5
    full_covariance: bool = False
    samples: int = 1
    free_bits: float = 0.0
    binarize: bool = False


class Posterior(NamedTuple):
    """L = diag(exp(log_std)) + lower."""

    mean: Latents
    log_std: Latents
    lower: Float[Array, "n dim dim"] | None = None
    """Strictly lower triangular, or None for a diagonal covariance."""


class Terms(NamedTuple):
    """Of some draws z from each example's posterior q."""

    reconstruction: Float[Array, "n samples"]
    log_ratio: Float[Array, "n samples"]
    """log q(z | x) - log p(z), whose mean is the KL."""
    kl: Latents
    """In closed form, by latent."""


def outputs(dim: int, full_covariance: bool) -> int:
    """How many numbers the encoder must give."""
    return 2 * dim + full_covariance * dim * (dim - 1) // 2


def posterior(params: Params, x: Rows, model: Model) -> Posterior:
    h, k = core.encoder(params, x, model), model.dim
    wanted = len(x), outputs(k, model.full_covariance)
    chex.assert_shape(h, wanted, custom_message="The encoder must give `outputs` numbers")
    q = Posterior(h[:, :k], LOG_STD_LIMIT * jnp.tanh(h[:, k : 2 * k] / LOG_STD_LIMIT))
    if not model.full_covariance:
        return q
    lower = jnp.zeros((len(x), k, k)).at[:, *np.tril_indices(k, -1)].set(h[:, 2 * k :] / k**0.5)
    return q._replace(lower=jnp.exp(q.log_std)[:, :, None] * lower)


def encode(params: Params, x: Rows, model: Model) -> Latents:
    """The posterior's mean."""
    return posterior(params, x, model).mean


def draw(q: Posterior, eps: Float[Array, "n samples dim"]) -> tuple[Array, Array]:
    """z = mu + L eps, and log q(z) - log p(z)."""
    z = q.mean[:, None] + jnp.exp(q.log_std)[:, None] * eps
    z = z if q.lower is None else z + eps @ q.lower.mT
    return z, (z**2 - eps**2).sum(-1) / 2 - q.log_std.sum(-1, keepdims=True)


def observe(key: PRNGKeyArray, x: Rows, model: Model, axis_name: str | None = None) -> Rows:
    """x itself; or with `binarize`, ones with probability x, to 16 bits."""
    if not model.binarize:
        return x
    words = jax.vmap(lambda k: jax.random.bits(k, ((x.shape[1] + 1) // 2,)))(
        core.row_keys(key, len(x), axis_name)
    )
    draws = jax.lax.bitcast_convert_type(words, jnp.uint16).reshape(len(x), -1)[:, : x.shape[1]]
    return jnp.float32(draws < x * 65536)


def terms(
    params: Params,
    key: PRNGKeyArray,
    x: Rows,
    model: Model,
    samples: int = 1,
    axis_name: str | None = None,
) -> Terms:
    q = posterior(params, x, model)
    normal = jax.vmap(lambda key: jax.random.normal(key, (samples, model.dim)))
    z, log_ratio = draw(q, normal(core.row_keys(key, len(x), axis_name)))
    h = core.decoder(params, z.reshape(-1, model.dim), model).reshape(len(x), samples, -1)
    return Terms(core.reconstruction_loss(h, x[:, None], model), log_ratio, losses.gaussian_kl(*q))


def loss(
    params: Params, key: PRNGKeyArray, x: Rows, model: Model, axis_name: str | None = None
) -> Float[Array, " n"]:
    """alpha * reconstruction + (1 - alpha) * KL, one value an example."""
    return weigh(terms(params, key, x, model, model.samples, axis_name), model, axis_name=axis_name)


def weigh(
    t: Terms,
    model: Model,
    beta: ArrayLike = 1.0,
    axis_name: str | None = None,
    weights: Float[Array, " n"] | None = None,
) -> Array:
    """The loss, from its terms. `beta` scales the KL, for a warm-up."""
    alpha = jnp.asarray(model.alpha)
    if model.samples > 1:
        log_weights = -alpha / (1 - alpha) * t.reconstruction - beta * t.log_ratio
        return -(1 - alpha) * _log_mean_exp(log_weights)
    kl = t.kl
    if model.free_bits:
        mean = core.mean(kl, weights)
        mean = mean if axis_name is None else jax.lax.pmean(mean, axis_name)
        kl = jnp.where(mean[None] > model.free_bits, kl, model.free_bits)
    return alpha * t.reconstruction.mean(1) + (1 - alpha) * beta * kl.sum(-1)


def step(
    state: State,
    key: PRNGKeyArray,
    x: Rows,
    rate: ArrayLike,
    model: Model,
    axis_name: str | None = None,
    weights: Float[Array, " n"] | None = None,
    beta: ArrayLike = 1.0,
) -> tuple[State, Metrics]:
    """Descends the mean loss. With `axis_name`, each device brings as many rows, and one key."""
    data_key, key = jax.random.split(key)
    x = observe(data_key, x, model, axis_name)

    def objective(params: Params) -> Metrics:
        t = terms(params, key, x, model, model.samples, axis_name)
        return {
            "loss": core.mean(weigh(t, model, beta, axis_name, weights), weights),
            "reconstruction": core.mean(t.reconstruction.mean(1), weights),
            "kl": core.mean(t.kl.sum(-1), weights),
        }

    return core.descend(state, objective, rate, model, axis_name)


def log_decoder(t: Terms, model: Model, variance: ArrayLike, features: ArrayLike) -> Array:
    """log p(x | z): Bernoulli, or Gaussian with that `variance` in each of so many `features`."""
    if model.loss == "bernoulli":
        return -t.reconstruction
    return -(t.reconstruction / variance + features * jnp.log(2 * jnp.pi * variance)) / 2


def log_likelihood(
    params: Params,
    key: PRNGKeyArray,
    x: Rows,
    model: Model,
    samples: int,
    variance: ArrayLike = 1.0,
) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
    """The ELBO, and log p(x) by importance sampling, in nats. Neither depends on alpha.

    `variance` is that of a Gaussian decoder. The estimate rises to the truth as `samples` grows.
    """
    chunks = math.ceil(samples * x.size / (1 << 19))
    size, features = math.ceil(samples / min(samples, chunks)), (x == x).sum(1, keepdims=True)

    def of_chunk(key: PRNGKeyArray) -> tuple[Array, Array]:
        t = terms(params, key, x, model, size)
        fit = log_decoder(t, model, variance, features)
        return fit.mean(1) - t.kl.sum(-1), _log_mean_exp(fit - t.log_ratio)

    elbos, bounds = jax.lax.map(of_chunk, jax.random.split(key, math.ceil(samples / size)))
    return elbos.mean(0), _log_mean_exp(bounds.T)


def active_units(means: Float[np.ndarray, "n dim"]) -> int:
    """The latents whose posterior mean has a variance above 0.01 over the examples."""
    return int((means.var(0) > 0.01).sum())


def _log_mean_exp(x: Float[Array, "n k"]) -> Float[Array, " n"]:
    return jax.nn.logsumexp(x, -1) - math.log(x.shape[-1])
