"""A network's step, with its schedules, and its batches: a job for the training loop."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import ArrayLike

from ... import keys
from ...arrays import MAX_INT32
from ...autoencoders import autoencoder, core, vae
from ...errors import InputError
from ...io.examples import Rows
from ...training import devices
from ...training.job import Job, Source, shuffled
from .data import Data
from .settings import VAE, Neural

Schedule = Callable[[jax.Array, int], ArrayLike]
"""From the share of the run that is done, and its steps in all, to a share of the peak rate."""

_ROUND_NUMBERS, _ROUND_PRODUCTS = 1 << 23, 6e10
"""The most numbers in the batches of a round, and multiplications in its forward passes."""

_ACCELERATED = 8, 150
"""How many times as many of each a round has on an accelerator."""

_CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def cosine(done: jax.Array, steps: int) -> jax.Array:
    """It rises over the first 3% of the run, and falls as a cosine."""
    return jnp.minimum(1, (done + 1 / steps) / 0.03) * (1 + jnp.cos(jnp.pi * done)) / 2


def adamw(rate: ArrayLike, weight_decay: ArrayLike = 0.0) -> optax.GradientTransformation:
    return optax.adamw(rate, b2=0.99, weight_decay=weight_decay)


@dataclasses.dataclass(frozen=True)
class Step:
    """A value and not a closure, so that trials can be seen to take the same step.

    What may differ between them comes in `numbers`. A VAE goes through its `alphas` in turn.
    """

    model: autoencoder.Model | vae.Model
    schedule: Schedule
    batch: int
    steps: int
    as_bytes: bool

    def __call__(
        self,
        state: core.State,
        x: jax.Array,
        done: jax.Array,
        axis_name: str | None,
        **numbers: jax.Array,
    ) -> tuple[core.State, core.Metrics]:
        key, done = (
            jax.random.fold_in(keys.key(numbers["seed"]), state.step + 1),
            done * numbers["pace"],
        )
        rate, model = numbers["learning_rate"] * self.schedule(done, self.steps), self.model
        x, weights = x / 255 if self.as_bytes else x, self._weights(len(x), axis_name)
        if model.optimizer is adamw:
            decaying = functools.partial(adamw, weight_decay=numbers["weight_decay"])
            model = dataclasses.replace(model, optimizer=decaying)
        if isinstance(model, autoencoder.Model):
            return autoencoder.step(state, key, x, rate, model, axis_name, weights)
        alphas = jnp.asarray(numbers["alphas"])
        model = dataclasses.replace(model, alpha=alphas[jnp.int32(done * len(alphas))])
        beta = jnp.minimum(1, (done + 1e-9) / (numbers["warmup"] + 1e-9))
        return vae.step(state, key, x, rate, model, axis_name, weights, beta)

    def _weights(self, rows: int, axis_name: str | None) -> jax.Array | None:
        """Of a device's rows, if some of the batch is padding."""
        if not axis_name or (padded := rows * jax.lax.axis_size(axis_name)) == self.batch:
            return None
        places = rows * jax.lax.axis_index(axis_name) + jnp.arange(rows)
        return (places < self.batch) * (padded / self.batch)


def job(
    model: autoencoder.Model | vae.Model,
    train: Rows,
    data: Data,
    settings: Neural,
    schedule: Schedule = cosine,
) -> Job:
    """Batches run on from one epoch into the next, and to the end of the last round."""
    n, batch = len(train), min(settings.batch_size, len(train))
    steps = math.ceil(settings.epochs * n / batch)
    cost = batch * settings.products(data.found.layout)
    numbers = {name: getattr(settings, name) for name in ("seed", "learning_rate", "weight_decay")}
    numbers["pace"] = 1.0
    if isinstance(settings, VAE):
        cost *= settings.samples
        numbers |= {"alphas": np.array([settings.alpha], np.float32), "warmup": settings.warmup}
    more = _ACCELERATED if devices.are_accelerators() else (1, 1)
    held = more[0] * _ROUND_NUMBERS // (batch * train.shape[1])
    each = int(max(1, min(held, more[1] * _ROUND_PRODUCTS // cost, steps // 20)))
    rounds = math.ceil(steps / each)
    each = math.ceil(steps / rounds)
    if rounds * each > MAX_INT32:
        raise InputError(
            f"This run has over {MAX_INT32:,} steps. Lower epochs, or raise batch_size."
        )
    step = Step(model, schedule, batch, rounds * each, as_bytes=train.unit == 255)
    feed, source = _batches(step, each, train, data, settings.seed)
    return Job(step, feed, rounds, each, source=source, cpu_options=_CPU_OPTIONS, numbers=numbers)


def continuation(first: Job, steps: int, data: Data, seed: int) -> Job:
    """A job of so many `steps` on `data`, in the compiled code of the `first`.

    It takes an epoch at least. Its schedule is the first's, sped up and at half the rate.
    """
    step, train = cast(Step, first.step), data.part("train")
    rounds = math.ceil(max(steps, len(train) / step.batch) / first.steps)
    feed, source = _batches(step, first.steps, train, data, seed + 1)
    numbers = {**first.numbers, "pace": first.rounds / rounds}
    numbers["learning_rate"] /= 2
    numbers |= {"warmup": 0.0} if "warmup" in numbers else {}
    return first._replace(
        feed=feed, source=source, rounds=rounds, span=first.rounds, numbers=numbers
    )


def _batches(step: Step, steps: int, train: Rows, data: Data, seed: int) -> tuple[Callable, Source]:
    """The feed of rounds of so many `steps`, and its rows. Pixels travel as they are stored."""
    order, each = shuffled(len(train), seed), steps * step.batch

    def feed(number: int) -> tuple[np.ndarray, int]:
        return order(number * each, (number + 1) * each).reshape(steps, step.batch), each

    def read(rows: np.ndarray) -> np.ndarray:
        x = train.source[train.ids[rows]] if step.as_bytes else data.scaling.apply(train[rows])
        return np.asarray(x).reshape(len(rows), -1)

    return feed, Source(len(train), read)
