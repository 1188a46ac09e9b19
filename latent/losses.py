"""Losses on logits. Each gives one value an example; the caller weights and averages."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float


@jax.custom_jvp
def logistic(logits: Float[ArrayLike, "*#batch"], labels: ArrayLike) -> Float[Array, "*#batch"]:
    """-y log sigmoid(x) - (1 - y) log sigmoid(-x), for logits x and labels y in [0, 1]."""
    return jax.nn.relu(logits) - labels * logits + jnp.log1p(jnp.exp(-jnp.abs(logits)))


# One sigmoid costs half of what JAX derives, and is right at the kink of the form above.
logistic.defjvps(
    lambda tangent, _, logits, labels: tangent * (jax.nn.sigmoid(logits) - labels),
    lambda tangent, _, logits, labels: -tangent * logits,
)


def softmax(
    true_logits: Float[Array, "*#batch"], logits: Float[Array, "*#batch classes"]
) -> Float[Array, "*#batch"]:
    """-log P(true class) = log sum_c exp(x_c) - x_true. `logits` includes the true class."""
    return jax.nn.logsumexp(logits, axis=-1) - true_logits


def sampled_softmax(
    positives: Float[Array, "*#batch"], negatives: Float[Array, "*#batch k"]
) -> Float[Array, "*#batch"]:
    """The softmax loss of a positive among itself and its negatives."""
    return jax.nn.softplus(jax.nn.logsumexp(negatives, axis=-1) - positives)


def hinge(
    positives: Float[Array, "*#batch"], negatives: Float[Array, "*#batch k"], margin: float
) -> Float[Array, "*#batch"]:
    """sum_k max(0, margin - positive + negative_k): a positive should lead by the margin."""
    return jax.nn.relu(margin - positives[..., None] + negatives).sum(-1)


def n3(squared_moduli: Float[Array, "*#batch dim"]) -> Float[Array, "*#batch"]:
    """sum_i |x_i|^3, the nuclear 3-norm penalty of Lacroix et al. (2018)."""
    return (squared_moduli * jnp.sqrt(squared_moduli + 1e-30)).sum(-1)


def squared_error(
    reconstruction: Float[Array, "*#batch d"], x: Float[Array, "*#batch d"]
) -> Float[Array, "*#batch"]:
    """|x - reconstruction|^2, summed over features."""
    return jnp.square(x - reconstruction).sum(-1)


def bernoulli(
    logits: Float[Array, "*#batch d"], x: Float[Array, "*#batch d"], known: ArrayLike = True
) -> Float[Array, "*#batch"]:
    """-log P(x) for independent bits with those logits, summed over the `known` features."""
    return jnp.where(known, logistic(logits, x), 0).sum(-1)


def gaussian_kl(
    mean: Float[Array, "*#batch k"],
    log_std: Float[Array, "*#batch k"],
    lower: Float[Array, "*#batch k k"] | None = None,
) -> Float[Array, "*#batch k"]:
    """The terms of KL(N(mean, S) || N(0, I)) = (tr S + |mean|^2 - k - log det S) / 2, by latent.

    S = L L^T, where L has exp(log_std) on its diagonal, and `lower` or zeros below it.
    """
    variance = jnp.exp(2 * log_std) + (0 if lower is None else jnp.square(lower).sum(-1))
    return (variance + mean**2 - 1) / 2 - log_std
