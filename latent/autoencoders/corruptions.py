"""Ways to damage one example, `(key, x, level) -> x`. Hidden numbers become NaN.

x has the example's own shape. In an image, all the channels of a pixel share its fate.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, PRNGKeyArray

Corruption = Callable[[PRNGKeyArray, Array], Array]


def gaussian(key: PRNGKeyArray, x: Array, level: float) -> Array:
    """Adds noise of standard deviation `level`."""
    return x + level * jax.random.normal(key, x.shape)


def salt_and_pepper(
    key: PRNGKeyArray, x: Array, level: float, low: float = 0.0, high: float = 1.0
) -> Array:
    """Sets a share `level` of the places to `low` or `high`."""
    draw = _uniform(key, x)
    return jnp.where(draw < level / 2, low, jnp.where(draw < level, high, x))


def dropout(key: PRNGKeyArray, x: Array, level: float) -> Array:
    """Sets a share `level` of the places to 0."""
    return jnp.where(_uniform(key, x) < level, 0, x)


def random(key: PRNGKeyArray, x: Array, level: float) -> Array:
    """Hides a share `level` of the pixels or cells."""
    return masked(x, _uniform(key, x) < level)


def box(key: PRNGKeyArray, x: Array, level: float) -> Array:
    """Hides a rectangle with a share `level` of an image, or such a run of a row."""
    axes = min(2, x.ndim)
    inside = jnp.ones((1,) * x.ndim, bool)
    for axis, draw in enumerate(jax.random.uniform(key, (axes,))):
        length = max(1, round(x.shape[axis] * level ** (1 / axes)))
        start = jnp.floor(draw * (x.shape[axis] - length + 1))
        places = jax.lax.broadcasted_iota(jnp.float32, x.shape, axis)
        inside &= (places >= start) & (places < start + length)
    return masked(x, inside)


def sometimes(corruption: Corruption, chance: float = 0.8) -> Corruption:
    """A network that has only ever seen holes does badly on a whole example."""

    def corrupt(key: PRNGKeyArray, x: Array) -> Array:
        coin, key = jax.random.split(key)
        return jnp.where(jax.random.bernoulli(coin, chance), corruption(key, x), x)

    return corrupt


def masked(x: Array, hidden: ArrayLike) -> Array:
    return jnp.where(hidden, jnp.nan, x)


def _uniform(key: PRNGKeyArray, x: Array) -> Array:
    return jax.random.uniform(key, (*x.shape[:2], *[1] * (x.ndim - 2)))
