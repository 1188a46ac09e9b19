"""The autoencoder: decode(encode(x)) should be x again, even if the encoder saw it damaged."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray

from . import core
from .core import Batch, Latents, Metrics, Params, State, decode, init
from .corruptions import Corruption

__all__ = ["Model", "corrupt", "decode", "encode", "init", "inpaint", "loss", "step"]


@dataclasses.dataclass(frozen=True)
class Model(core.Model):
    """An autoencoder's choices: those of `core.Model`, and denoising (Vincent et al. 2008)."""

    corruptions: tuple[Corruption, ...] = ()
    """Applied in turn to the encoder's input, in training."""


def encode(params: Params, x: Batch, model: Model) -> Latents:
    """The latents of each row."""
    return core.encoder(params, x, model)


def corrupt(key: PRNGKeyArray, x: Batch, model: Model, axis_name: str | None = None) -> Batch:
    for number, corruption in enumerate(model.corruptions):
        keys = core.row_keys(jax.random.fold_in(key, number), len(x), axis_name)
        x = jax.vmap(corruption)(keys, x.reshape(len(x), *model.shape)).reshape(x.shape)
    return x


def inpaint(params: Params, x: Batch, model: Model) -> Batch:
    """x, with its reconstruction where it is NaN."""
    return jnp.where(jnp.isnan(x), decode(params, encode(params, x, model), model), x)


def loss(
    params: Params, key: PRNGKeyArray, x: Batch, model: Model, axis_name: str | None = None
) -> Float[Array, " n"]:
    """By default |x - decode(encode(corrupt(x)))|^2, one value an example."""
    z = encode(params, corrupt(key, x, model, axis_name), model)
    chex.assert_shape(z, (len(x), model.dim), custom_message="The encoder must give dim latents")
    values = core.reconstruction_loss(core.decoder(params, z, model), x, model)
    chex.assert_shape(values, (len(x),), custom_message="Give one loss an example")
    return values


def step(
    state: State,
    key: PRNGKeyArray,
    x: Batch,
    rate: ArrayLike,
    model: Model,
    axis_name: str | None = None,
    weights: Float[Array, " n"] | None = None,
) -> tuple[State, Metrics]:
    """One step down the mean loss. Returns the new state and the metrics, which hold "loss".

    With `axis_name`, each device brings as many rows, and the same key. `weights`, one a row,
    average 1.
    """

    def objective(params: Params) -> Metrics:
        return {"loss": core.mean(loss(params, key, x, model, axis_name), weights)}

    return core.descend(state, objective, rate, model, axis_name)
