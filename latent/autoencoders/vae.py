"""The variational autoencoder (Kingma and Welling 2014), with the prior N(0, I).

The encoder gives N(mu, L L^T), and z = mu + L eps. The loss of an example is
alpha * reconstruction + (1 - alpha) * KL. With the Bernoulli loss and alpha = 1/2 that is half the
negative ELBO. Squared error implies a Gaussian decoder of variance (1 - alpha) / (2 alpha).
"""

import dataclasses
import math
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray

from .. import losses
from . import core
from .core import Batch, Latents, Metrics, Params, State, decode, init

__all__ = ["Model", "decode", "encode", "init", "log_likelihood", "loss", "posterior", "step"]

LOG_STD_LIMIT = 8.0
"""The encoder's log standard deviations are squashed to within this, so that none overflows."""


@dataclasses.dataclass(frozen=True)
class Model(core.Model):
    """A VAE's choices: those of `core.Model`, with `alpha`, the weight of reconstruction.

    With `samples` above 1, training uses the importance-weighted bound (Burda et al. 2016). A
    latent whose mean KL in a batch is below `free_bits` nats pays that much. `binarize` draws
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


class Estimates(NamedTuple):
    """Of each example, in nats but for the `reconstruction` loss."""

    elbo: Float[Array, " n"]
    log_likelihood: Float[Array, " n"]
    reconstruction: Float[Array, " n"]
    kl: Float[Array, " n"]


def outputs(dim: int, full_covariance: bool) -> int:
    """How many numbers the encoder must give to describe a posterior over `dim` latents."""
    return 2 * dim + full_covariance * dim * (dim - 1) // 2


def posterior(params: Params, x: Batch, model: Model) -> Posterior:
    """The Gaussian q(z | x) that the encoder gives each row."""
    h, k = core.encoder(params, x, model), model.dim
    wanted = len(x), outputs(k, model.full_covariance)
    chex.assert_shape(h, wanted, custom_message="The encoder must give `outputs` numbers")
    q = Posterior(h[:, :k], LOG_STD_LIMIT * jnp.tanh(h[:, k : 2 * k] / LOG_STD_LIMIT))
    if not model.full_covariance:
        return q
    lower = jnp.zeros((len(x), k, k)).at[:, *np.tril_indices(k, -1)].set(h[:, 2 * k :] / k**0.5)
    return q._replace(lower=jnp.exp(q.log_std)[:, :, None] * lower)


def encode(params: Params, x: Batch, model: Model) -> Latents:
    """The latents of each row: the mean of its posterior."""
    return posterior(params, x, model).mean


def draw(q: Posterior, eps: Float[Array, "n samples dim"]) -> tuple[Array, Array]:
    """z = mu + L eps, and log q(z) - log p(z)."""
    z = q.mean[:, None] + jnp.exp(q.log_std)[:, None] * eps
    z = z if q.lower is None else z + eps @ q.lower.mT
    return z, (z**2 - eps**2).sum(-1) / 2 - q.log_std.sum(-1, keepdims=True)


def observe(key: PRNGKeyArray, x: Batch, model: Model, axis_name: str | None = None) -> Batch:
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
    x: Batch,
    model: Model,
    samples: int = 1,
    axis_name: str | None = None,
) -> Terms:
    """The parts of the loss, for so many `samples` from each posterior. `weigh` combines them."""
    return _terms(params, key, x, posterior(params, x, model), model, samples, axis_name)


def _terms(
    params: Params,
    key: PRNGKeyArray,
    x: Batch,
    q: Posterior,
    model: Model,
    samples: int,
    axis_name: str | None = None,
) -> Terms:
    normal = jax.vmap(lambda key: jax.random.normal(key, (samples, model.dim)))
    z, log_ratio = draw(q, normal(core.row_keys(key, len(x), axis_name)))
    h = core.decoder(params, z.reshape(-1, model.dim), model).reshape(len(x), samples, -1)
    return Terms(core.reconstruction_loss(h, x[:, None], model), log_ratio, losses.gaussian_kl(*q))


def loss(
    params: Params, key: PRNGKeyArray, x: Batch, model: Model, axis_name: str | None = None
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
    """Each example's loss, from its `terms`. `beta` scales the KL, for a warm-up."""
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
    x: Batch,
    rate: ArrayLike,
    model: Model,
    axis_name: str | None = None,
    weights: Float[Array, " n"] | None = None,
    beta: ArrayLike = 1.0,
) -> tuple[State, Metrics]:
    """As `autoencoder.step`, with the metrics "reconstruction" and "kl". `beta` scales the KL."""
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


def log_decoder(error: Array, model: Model, variance: ArrayLike, features: ArrayLike) -> Array:
    """log p(x | z) from its reconstruction loss: Bernoulli, or Gaussian in so many `features`."""
    if model.loss == "bernoulli":
        return -error
    return -(error / variance + features * jnp.log(2 * jnp.pi * variance)) / 2


def log_likelihood(
    params: Params,
    key: PRNGKeyArray,
    x: Batch,
    model: Model,
    samples: int,
    variance: ArrayLike = 1.0,
) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
    """The ELBO, and log p(x) by importance sampling, in nats. Neither depends on alpha.

    `variance` is that of a Gaussian decoder. The estimate rises to the truth as `samples` grows.
    """
    return estimates(params, key, x, model, samples, variance)[:2]


def estimates(
    params: Params, key: PRNGKeyArray, x: Batch, model: Model, samples: Any, variance: ArrayLike
) -> Estimates:
    """`log_likelihood`, and its parts. One draw is made at a time, so `samples` may be traced."""
    q, features = posterior(params, x, model), (x == x).sum(1)

    def add_draw(i: Array, sums: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        """The weights p(x, z) / q(z) are summed as multiples of the largest so far."""
        errors, largest, weights = sums
        t = _terms(params, jax.random.fold_in(key, i), x, q, model, 1)
        error, log_ratio = t.reconstruction[:, 0], t.log_ratio[:, 0]
        log_weight = log_decoder(error, model, variance, features) - log_ratio
        top = jnp.maximum(largest, log_weight)
        return errors + error, top, weights * jnp.exp(largest - top) + jnp.exp(log_weight - top)

    zeros = jnp.zeros(len(x))
    errors, largest, weights = jax.lax.fori_loop(0, samples, add_draw, (zeros, zeros - 1e38, zeros))
    error, kl = errors / samples, losses.gaussian_kl(*q).sum(-1)
    elbo = log_decoder(error, model, variance, features) - kl
    return Estimates(elbo, largest + jnp.log(weights / samples), error, kl)


def active_units(means: Float[np.ndarray, "n dim"]) -> int:
    """The latents whose posterior mean has a variance above 0.01 over the examples."""
    return int((means.var(0) > 0.01).sum())


def _log_mean_exp(x: Float[Array, "n k"]) -> Float[Array, " n"]:
    return jax.nn.logsumexp(x, -1) - math.log(x.shape[-1])
