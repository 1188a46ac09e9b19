"""Chooses a network's settings from its data, and turns both into a job for the training loop."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .. import keys
from ..autoencoders import networks
from ..autoencoders.scaling import Scaling
from ..errors import InputError
from ..io.examples import Layout, Rows
from ..methods.autoencoders.settings import VAE
from ..training import devices
from ..training.job import MAX_IDS, Job, Source, shuffled

BUDGET = 4e12
"""The multiplications, in forward passes, that a run with automatic `epochs` may make."""

MAX_WEIGHTS, MAX_FULL_DIM = 200_000_000, 512

ROUND_NUMBERS = 1 << 23
"""The most numbers in the batches of a round."""

_ROUND_PRODUCTS = 6e10
_ACCELERATED = 8, 150
"""How many times as many numbers, and products, a round has on an accelerator."""

_CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def resolve(asked: Any, train: Rows, layout: Layout) -> Any:
    """Fills in what the user left open, but for `alpha`.

    Large sets of black and white images are learned from nothing, through a sigmoid. All other
    data starts at PCA, so that even a small set does no worse.
    """
    (n, d), is_vae = train.shape, isinstance(asked, VAE)
    sample = train[:: -(-n // min(1000, max(8, (1 << 22) // d)))]
    is_stark = layout.pixels and np.mean((sample < 0.05) | (sample > 0.95)) > 0.55
    settings = asked.filled(**{"loss": "bernoulli" if is_vae and is_stark else "squared_error"})
    settings = settings.filled(**{"network": "conv" if layout.pixels and d > 1 << 14 else "mlp"})
    is_built_in = settings.network in ("mlp", "conv")
    is_bits = settings.loss == "bernoulli"
    wants_sigmoid = is_stark and n >= 5000 and settings.network != "linear" and not asked.shortcut
    settings = settings.filled(**{"sigmoid": bool(is_bits or wants_sigmoid)})
    width = int(np.clip(2 ** math.ceil(math.log2(min(16 * d, n / 4))), 64, 512))
    hidden = {"mlp": f"{width},{width if is_vae else width // 2}", "conv": _channels(layout.shape)}
    batch = 16 if d > 1 << 14 else int(np.clip(2 ** round(math.log2(n) / 2 - 1), 16, 256))
    wider = 4 if devices.are_accelerators() and n >= 20_000 and not asked.batch_size else 1
    settings = settings.filled(
        **{
            "dim": min(32, math.ceil(d / 4), math.ceil(n / 2)),
            "shortcut": is_built_in and not settings.sigmoid,
            "hidden": hidden.get(settings.network, ""),
            "batch_size": batch * wider,
            "learning_rate": (0.01 if settings.network == "linear" else 0.002) * wider**0.5,
        }
    )
    steps = np.clip(BUDGET / 4 / _products(settings, layout) / settings.batch_size, 200, 10**5)
    epochs = int(np.clip(steps * settings.batch_size / n, 1, max(60, 10**5 / n)))
    settings = settings.filled(**{"patience": 12 if settings.shortcut and not asked.epochs else 0})
    settings = settings.filled(**{"epochs": epochs} | ({"binarize": is_bits} if is_vae else {}))
    _check(settings, layout)
    return settings


def test_samples(settings: Any, layout: Layout, rows: int) -> int:
    return int(np.clip(round(BUDGET / 4 / _products(settings, layout) / rows, -1), 10, 5000))


@dataclasses.dataclass(frozen=True)
class _Step:
    """A value and not a closure, so that trials can be seen to take the same step."""

    descend: Callable
    model: Any
    batch: int
    steps: int
    as_bytes: bool

    def __call__(
        self,
        state: Any,
        x: Any,
        done: Any,
        axis_name: str | None,
        seed: Any,
        learning_rate: Any,
        weight_decay: Any,
        **numbers: Any,
    ) -> Any:
        key, model = jax.random.fold_in(keys.key(seed), state.step + 1), self.model
        if model.optimizer is adamw:
            model = dataclasses.replace(
                model, optimizer=functools.partial(adamw, weight_decay=weight_decay)
            )
        rate = jnp.minimum(1, (done + 1 / self.steps) / 0.03) * (1 + jnp.cos(jnp.pi * done)) / 2
        shared: dict[str, Any] = {"axis_name": axis_name}
        if axis_name and (padded := len(x) * jax.lax.axis_size(axis_name)) > self.batch:
            places = len(x) * jax.lax.axis_index(axis_name) + jnp.arange(len(x))
            shared["weights"] = (places < self.batch) * (padded / self.batch)
        x = x / 255 if self.as_bytes else x
        return self.descend(state, key, x, learning_rate * rate, model, done, shared, **numbers)


def adamw(rate: Any, weight_decay: Any = 0.0) -> optax.GradientTransformation:
    return optax.adamw(rate, b2=0.99, weight_decay=weight_decay)


def job(
    descend: Callable,
    model: Any,
    train: Rows,
    scaling: Scaling,
    settings: Any,
    layout: Layout,
    **numbers: Any,
) -> Job:
    """Batches run on from one epoch into the next, and to the end of the last round.

    `descend(state, key, x, rate, model, done, keywords for the pure step, **numbers)` takes a step.
    """
    n, batch = len(train), min(settings.batch_size, len(train))
    steps = math.ceil(settings.epochs * n / batch)
    cost = batch * _products(settings, layout) * getattr(settings, "samples", 1)
    more = _ACCELERATED if devices.are_accelerators() else (1, 1)
    held = more[0] * ROUND_NUMBERS // (batch * train.shape[1])
    each = int(max(1, min(held, more[1] * _ROUND_PRODUCTS // cost, steps // 20)))
    rounds = math.ceil(steps / each)
    each = math.ceil(steps / rounds)
    if rounds * each > MAX_IDS:
        raise InputError(f"This run has over {MAX_IDS:,} steps. Lower epochs, or raise batch_size.")
    as_bytes = train.unit == 255  # Pixels travel as they are stored.
    order = shuffled(n, settings.seed)

    def feed(number: int) -> tuple[np.ndarray, int]:
        rows = order(number * each * batch, (number + 1) * each * batch)
        return rows.reshape(each, batch), len(rows)

    def read(rows: np.ndarray) -> np.ndarray:
        x = np.asarray(train.source[train.ids[rows]]) if as_bytes else scaling.apply(train[rows])
        return x.reshape(len(rows), -1)

    numbers |= {name: getattr(settings, name) for name in ("seed", "learning_rate", "weight_decay")}
    step, source = _Step(descend, model, batch, rounds * each, as_bytes), Source(n, read)
    return Job(step, feed, rounds, each, source=source, cpu_options=_CPU_OPTIONS, numbers=numbers)


def shortened(settings: Any, train: Rows, steps: int) -> tuple[Any, Rows]:
    """Settings and rows for a job of about that many steps."""
    wanted = steps * min(settings.batch_size, len(train))
    rows = np.random.default_rng(settings.seed).permutation(len(train))[:wanted]
    return dataclasses.replace(settings, epochs=max(1, wanted // len(rows))), train.take(rows)


def _channels(shape: tuple[int, ...]) -> str:
    """Levels down to a side of 8 at most."""
    levels = max(1, math.ceil(math.log2(max(shape[:2]) / 8)))
    return ",".join(str(32 if level < levels - 1 else 64) for level in range(levels))


def _products(settings: Any, layout: Layout) -> int:
    """About how many multiplications an example takes, through both networks."""
    d, widths = math.prod(layout.shape), settings.widths
    if settings.network != "conv":
        widths = widths or (settings.network != "linear") * (512, 512)
        return 2 * sum(a * b for a, b in itertools.pairwise([d, *widths, settings.dim]))
    area = math.prod(layout.shape[:2])
    pairs = itertools.pairwise([d // area, *widths])
    return 2 * sum(9 * a * b * area // 4**level for level, (a, b) in enumerate(pairs)) + 10**6


def _check(settings: Any, layout: Layout) -> None:
    if settings.network == "conv" and not (len(layout.shape) in (2, 3) and settings.widths):
        raise InputError(f"network=conv needs channels and images, not rows of {layout.shape}.")
    if settings.network == "linear" and settings.widths:
        raise InputError("network=linear has no hidden layers.")
    if settings.shortcut and (settings.sigmoid or settings.network not in networks.BUILT_IN):
        raise InputError("shortcut needs a built-in network, squared error and no sigmoid.")
    if settings.loss == "bernoulli" and not settings.sigmoid:
        raise InputError("loss=bernoulli needs sigmoid.")
    if getattr(settings, "binarize", False) and settings.loss != "bernoulli":
        raise InputError("binarize needs loss=bernoulli.")
    if getattr(settings, "covariance", "") == "full" and settings.dim > MAX_FULL_DIM:
        raise InputError(f"covariance=full grows as the square of dim; use {MAX_FULL_DIM} at most.")
    if settings.network != "conv" and _products(settings, layout) > MAX_WEIGHTS:
        raise InputError(
            f"This network has over {MAX_WEIGHTS:,} weights. Lower hidden, or use conv."
        )
