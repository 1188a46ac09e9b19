"""The built-in encoders and decoders, in Flax Linen.

An encoder maps examples (n, *shape) to (n, outputs). A decoder maps latents (n, dim) to anything
that reshapes to the examples. Any pair of modules that does so can take their place.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from .. import products


class Pair(NamedTuple):
    encoder: Any
    decoder: Any


class MLP(nn.Module):
    """SiLU layers of those widths, then a linear one. `silent` starts that one at zero."""

    hidden: Sequence[int]
    outputs: int
    silent: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = x.reshape(len(x), -1)
        for width in self.hidden:
            x = nn.silu(_dense(width)(x))
        return _dense(self.outputs, self.silent)(x)


class ConvEncoder(nn.Module):
    """Each level halves the image, by moving 2 x 2 blocks into channels, and convolves it."""

    channels: Sequence[int]
    outputs: int
    silent: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = x.reshape(*x.shape[:3], -1)
        for width in self.channels:
            x = jnp.pad(x, [(0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2), (0, 0)])
            n, h, w, c = x.shape
            x = x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, -1)
            x = nn.silu(_conv(width)(x))
        return MLP([_NECK], self.outputs, self.silent)(x)


class ConvDecoder(nn.Module):
    """The mirror of `ConvEncoder`, for images of that `shape`."""

    channels: Sequence[int]
    shape: Sequence[int]
    silent: bool = False

    @nn.compact
    def __call__(self, z: Array) -> Array:
        levels = range(len(self.channels) + 1)
        sizes = [[math.ceil(side / 2**level) for side in self.shape[:2]] for level in levels]
        widths = [math.prod(self.shape[2:]), *self.channels]
        x = MLP([_NECK], math.prod(sizes[-1]) * widths[-1])(z).reshape(len(z), *sizes[-1], -1)
        for level in reversed(levels[:-1]):
            x = _conv(4 * widths[level], self.silent and not level)(nn.silu(x))
            n, h, w, _ = x.shape
            x = x.reshape(n, h, w, 2, -1).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, -1)
            x = x[:, : sizes[level][0], : sizes[level][1]]
        return x


def mlp(
    shape: Sequence[int], outputs: int, dim: int, hidden: Sequence[int] = (), silent: bool = False
) -> Pair:
    """With no `hidden` layers, a linear pair."""
    return Pair(
        MLP(tuple(hidden), outputs, silent), MLP(tuple(hidden[::-1]), math.prod(shape), silent)
    )


def conv(
    shape: Sequence[int],
    outputs: int,
    dim: int,
    hidden: Sequence[int] = (32, 64),
    silent: bool = False,
) -> Pair:
    """For grey or colour images of any size. `hidden` has the channels of each level."""
    return Pair(
        ConvEncoder(tuple(hidden), outputs, silent),
        ConvDecoder(tuple(hidden), tuple(shape), silent),
    )


BUILT_IN = {"linear": mlp, "mlp": mlp, "conv": conv}
_NECK = 256


def _dense(width: int, silent: bool = False) -> nn.Dense:
    rounded = (
        (lambda x, kernel, *_, **__: products.mix(x, kernel)) if products.is_bfloat16() else None
    )
    return nn.Dense(width, kernel_init=_init(silent), dot_general=rounded)


def _conv(width: int, silent: bool = False) -> nn.Conv:
    def convolve(x: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
        def native(x: Array, kernel: Array) -> Array:
            return jax.lax.conv_general_dilated(x, kernel, *arguments, **options)

        return jax.lax.platform_dependent(x, kernel, cpu=_by_products, default=native)

    return nn.Conv(width, (3, 3), kernel_init=_init(silent), conv_general_dilated=convolve)


def _by_products(x: Array, kernel: Array) -> Array:
    """A 3 x 3 convolution as one product. XLA's own gradient is 20 times slower on a CPU."""
    (n, h, w, inputs), outputs = x.shape, kernel.shape[-1]

    def shifted(y: Array, place: int) -> Array:
        i, j = divmod(place, 3)
        return jax.lax.pad(y, 0.0, [(0, 0, 0), (1 - i, i - 1, 0), (1 - j, j - 1, 0), (0, 0, 0)])

    if inputs <= outputs:  # Shift whichever side is the narrower.
        patches = jnp.concatenate([shifted(x, place) for place in range(9)], -1)
        return (patches.reshape(-1, 9 * inputs) @ kernel.reshape(-1, outputs)).reshape(n, h, w, -1)
    parts = x.reshape(-1, inputs) @ kernel.reshape(9, inputs, -1).swapaxes(0, 1).reshape(inputs, -1)
    first, *others = map(shifted, jnp.split(parts.reshape(n, h, w, -1), 9, -1), range(9))
    return sum(others, first)


def _init(silent: bool) -> Any:
    return nn.initializers.zeros if silent else nn.initializers.lecun_normal()
