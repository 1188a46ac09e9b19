"""What the plain and the variational autoencoder share: two networks, and a way to train them.

Examples are flat rows, already scaled. NaN marks a number that is hidden or missing: the encoder
sees the mean in its place, and no loss is paid on it.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from .. import losses
from .networks import Pair, rounding

Batch = Float[Array, "n d"]
Latents = Float[Array, "n dim"]
Metrics = dict[str, Float[Array, ""]]


@dataclasses.dataclass(frozen=True)
class Model:
    """The static choices that both kinds share.

    The `networks` map an example of that `shape` to `dim` latents, and back.
    `loss` is "squared_error", "bernoulli" or a function from (reconstructions, examples) to one
    loss an example. With `sigmoid`, which "bernoulli" needs, the decoder gives logits.
    `optimizer` is a function from a rate to an optax optimiser. With `sees_mask`, the encoder gets
    further channels that are 1 where a number is hidden. `bfloat16` rounds the factors of the
    built-in networks' dense layers; weights and sums stay in float32.
    """

    networks: Pair
    shape: tuple[int, ...]
    dim: int
    loss: str | Callable[[Batch, Batch], Array] = "squared_error"
    sigmoid: bool = False
    optimizer: Callable[[Any], optax.GradientTransformation] = optax.adam
    freeze_encoder: bool = False
    sees_mask: bool = False
    bfloat16: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not callable(self.loss) and self.loss not in ("squared_error", "bernoulli"):
            raise ValueError(f"loss is {self.loss!r}; choose squared_error or bernoulli.")
        if self.loss == "bernoulli" and not self.sigmoid:
            raise ValueError("The Bernoulli loss needs sigmoid=True.")


class Anchor(NamedTuple):
    """What the networks add to. It comes from the data and is never trained.

    With `down`, `up` and `bias` from PCA and networks that start at zero, training starts at PCA.
    """

    mean: Float[Array, " d"]
    down: Float[Array, "d dim"] | None = None
    up: Float[Array, "dim d"] | None = None
    bias: Float[Array, " outputs"] | None = None


class Params(NamedTuple):
    encoder: Any
    decoder: Any
    anchor: Anchor


class State(NamedTuple):
    params: Params
    optimizer: Any
    step: Array


def init(key: PRNGKeyArray, model: Model, anchor: Anchor | None = None) -> State:
    """Random weights, and the optimiser's state.

    Without an `anchor`, rows are taken to have mean 0, or 1/2 under a sigmoid.
    """
    keys, (encoder, decoder) = jax.random.split(key), model.networks
    blank = jnp.zeros((1, math.prod(model.shape)))
    weights = (
        encoder.init(keys[0], _shaped(blank, blank, model)),
        decoder.init(keys[1], jnp.zeros((1, model.dim))),
    )
    anchor = anchor or Anchor(jnp.full(math.prod(model.shape), model.sigmoid / 2))
    return State(Params(*weights, anchor), model.optimizer(1.0).init(weights), jnp.int32(0))


def encoder(params: Params, x: Batch, model: Model) -> Float[Array, "n outputs"]:
    mean, down, _, bias = params.anchor
    centred = jnp.where(jnp.isnan(x), 0, x - mean[None])
    h = _apply(model.networks.encoder, params.encoder, _shaped(centred, jnp.isnan(x), model), model)
    if down is None or bias is None:
        return h
    return h + bias[None] + jnp.pad(centred @ down, [(0, 0), (0, len(bias) - model.dim)])


def decoder(params: Params, z: Latents, model: Model) -> Batch:
    """Reconstructions, or with `sigmoid` their logits."""
    mean, _, up, _ = params.anchor
    h = _apply(model.networks.decoder, params.decoder, z, model).reshape(len(z), len(mean))
    h += (jax.scipy.special.logit(mean.clip(1e-3, 1 - 1e-3)) if model.sigmoid else mean)[None]
    return h if up is None else h + z @ up


def decode(params: Params, z: Latents, model: Model) -> Batch:
    """The reconstruction of each latent; for a Bernoulli model, its probabilities."""
    h = decoder(params, z, model)
    return jax.nn.sigmoid(h) if model.sigmoid else h


def reconstruction_loss(h: Float[Array, "... d"], x: Float[Array, "... d"], model: Model) -> Array:
    """Of the `decoder`'s output h, summed over the features that x has."""
    known, x = ~jnp.isnan(x), jnp.where(jnp.isnan(x), 0, x)
    if model.loss == "bernoulli":
        return losses.bernoulli(h, x, known)
    rebuilt = jnp.where(known, jax.nn.sigmoid(h) if model.sigmoid else h, 0)
    return (model.loss if callable(model.loss) else losses.squared_error)(rebuilt, x)


def descend(
    state: State,
    objective: Callable[[Params], Metrics],
    rate: ArrayLike,
    model: Model,
    axis_name: str | None,
) -> tuple[State, Metrics]:
    """One step down the "loss" of `objective`, averaged over devices."""
    *weights, anchor = state.params

    def of_weights(weights: Any) -> tuple[Array, Metrics]:
        metrics = objective(Params(weights[0], weights[1], anchor))
        return metrics["loss"], metrics

    grads, metrics = jax.grad(of_weights, has_aux=True)(tuple(weights))
    if axis_name is not None:
        grads, metrics = jax.lax.pmean((grads, metrics), axis_name)
    updates, optimizer = model.optimizer(rate).update(grads, state.optimizer, tuple(weights))
    new: Any = optax.apply_updates(tuple(weights), updates)
    params = Params(weights[0] if model.freeze_encoder else new[0], new[1], anchor)
    return State(params, optimizer, state.step + 1), metrics


def mean(values: Float[Array, "n ..."], weights: Float[Array, " n"] | None) -> Array:
    """Over a device's rows. `weights` average 1 over all devices; padding has 0."""
    return (
        values.mean(0)
        if weights is None
        else jnp.tensordot(weights, values, 1, precision="highest") / len(values)
    )


def row_keys(key: PRNGKeyArray, n: int, axis_name: str | None = None) -> Shaped[Array, " n *_"]:
    """A key for each of a device's n rows, the same however the batch is split."""
    first = 0 if axis_name is None else n * jax.lax.axis_index(axis_name)
    return jax.vmap(jax.random.fold_in, (None, 0))(key, first + jnp.arange(n))


def _apply(network: Any, weights: Any, x: Array, model: Model) -> Array:
    return (rounding(network) if model.bfloat16 else network).apply(weights, x)


def _shaped(x: Batch, hidden: Array, model: Model) -> Array:
    if not model.sees_mask:
        return x.reshape(len(x), *model.shape)
    return jnp.concatenate([y.reshape(len(x), *model.shape[:2], -1) for y in (x, hidden)], -1)
