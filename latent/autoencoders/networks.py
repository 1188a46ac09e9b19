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
    """Two Flax modules: from examples to `outputs` numbers, and from latents to examples."""

    encoder: Any
    decoder: Any


class MLP(nn.Module):
    """SiLU layers of those widths, then a linear one. `zero_init` starts that one at zero."""

    hidden: Sequence[int]
    outputs: int
    zero_init: bool = False
    bfloat16: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = x.reshape(len(x), -1)
        for width in self.hidden:
            x = nn.silu(_dense(width, False, self.bfloat16)(x))
        return _dense(self.outputs, self.zero_init, self.bfloat16)(x)


class ConvEncoder(nn.Module):
    """Each level halves the image, by moving 2 x 2 blocks into channels, and convolves it."""

    channels: Sequence[int]
    outputs: int
    zero_init: bool = False
    bfloat16: bool = False

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = x.reshape(*x.shape[:3], -1)
        for width in self.channels:
            x = jnp.pad(x, [(0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2), (0, 0)])
            n, h, w, c = x.shape
            x = x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, -1)
            x = nn.silu(_conv(width)(x))
        return MLP([_NECK], self.outputs, self.zero_init, self.bfloat16)(x)


class ConvDecoder(nn.Module):
    """The mirror of `ConvEncoder`, for images of that `shape`."""

    channels: Sequence[int]
    shape: Sequence[int]
    zero_init: bool = False
    bfloat16: bool = False

    @nn.compact
    def __call__(self, z: Array) -> Array:
        levels = range(len(self.channels) + 1)
        sizes = [[math.ceil(side / 2**level) for side in self.shape[:2]] for level in levels]
        widths = [math.prod(self.shape[2:]), *self.channels]
        neck = MLP([_NECK], math.prod(sizes[-1]) * widths[-1], bfloat16=self.bfloat16)
        x = neck(z).reshape(len(z), *sizes[-1], -1)
        for level in reversed(levels[:-1]):
            x = _conv(4 * widths[level], self.zero_init and not level)(nn.silu(x))
            n, h, w, _ = x.shape
            x = x.reshape(n, h, w, 2, -1).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, -1)
            x = x[:, : sizes[level][0], : sizes[level][1]]
        return x


def mlp(
    shape: Sequence[int],
    outputs: int,
    dim: int,
    hidden: Sequence[int] = (),
    zero_init: bool = False,
) -> Pair:
    """Dense networks. With no `hidden` layers they are linear.

    Args:
        shape: Of one example.
        outputs: The numbers that the encoder gives: `dim`, or `vae.outputs` for a VAE.
        dim: The latents that the decoder takes.
        hidden: The widths of the encoder's layers, which the decoder has in reverse.
        zero_init: Starts the last layer of each at zero.
    """
    return Pair(
        MLP(tuple(hidden), outputs, zero_init),
        MLP(tuple(hidden[::-1]), math.prod(shape), zero_init),
    )


def conv(
    shape: Sequence[int],
    outputs: int,
    dim: int,
    hidden: Sequence[int] = (32, 64),
    zero_init: bool = False,
) -> Pair:
    """As `mlp`, for grey or colour images of any size. `hidden` has each level's channels."""
    return Pair(
        ConvEncoder(tuple(hidden), outputs, zero_init),
        ConvDecoder(tuple(hidden), tuple(shape), zero_init),
    )


BUILT_IN = {"linear": mlp, "mlp": mlp, "conv": conv}
_NECK = 256
_PATCH_NUMBERS = 3 << 18


def rounding(network: Any) -> Any:
    """A built-in network whose dense layers round their factors. Any other stays as it is."""
    is_built_in = isinstance(network, MLP | ConvEncoder | ConvDecoder)
    return network.clone(bfloat16=True) if is_built_in else network


def _dense(width: int, zero_init: bool, bfloat16: bool) -> nn.Dense:
    rounded = (lambda x, kernel, *_, **__: products.mix(x, kernel, True)) if bfloat16 else None
    return nn.Dense(width, kernel_init=_init(zero_init), dot_general=rounded)


def _conv(width: int, zero_init: bool = False) -> nn.Conv:
    def convolve(x: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
        def native(x: Array, kernel: Array) -> Array:
            return jax.lax.conv_general_dilated(x, kernel, *arguments, **options)

        return jax.lax.platform_dependent(x, kernel, cpu=_by_products, default=native)

    return nn.Conv(width, (3, 3), kernel_init=_init(zero_init), conv_general_dilated=convolve)


def _by_products(x: Array, kernel: Array) -> Array:
    """A 3 x 3 convolution as one product. XLA's own gradient is 20 times slower on a CPU.

    Whichever side is the narrower is shifted, a few images at a time so as to stay in the cache.
    """
    (n, h, w, inputs), outputs = x.shape, kernel.shape[-1]

    def times(y: Array, weights: Array) -> Array:
        return (y.reshape(-1, y.shape[-1]) @ weights).reshape(*y.shape[:-1], -1)

    def convolve(images: Array) -> Array:
        if inputs <= outputs:
            return times(_patches(images), kernel.reshape(-1, outputs))
        parts = times(images, kernel[::-1, ::-1].transpose(2, 0, 1, 3).reshape(inputs, -1))
        result = jax.ShapeDtypeStruct((len(images), h, w, outputs), parts.dtype)
        return jax.linear_transpose(_patches, result)(parts)[0]

    count = math.ceil(n / max(1, _PATCH_NUMBERS // (h * w * 9 * min(inputs, outputs))))
    if count == 1:
        return convolve(x)
    groups = jnp.pad(x, [(0, -n % count), (0, 0), (0, 0), (0, 0)]).reshape(count, -1, h, w, inputs)
    return jax.lax.map(jax.checkpoint(convolve), groups).reshape(-1, h, w, outputs)[:n]


def _patches(x: Array) -> Array:
    """Each pixel's 3 x 3 neighbourhood as its channels."""
    for axis in (2, 1):
        padded, size = jnp.pad(x, [(int(i == axis),) * 2 for i in range(4)]), x.shape[axis]
        x = jnp.concatenate(
            [jax.lax.slice_in_dim(padded, i, i + size, 1, axis) for i in range(3)], -1
        )
    return x


def _init(zero_init: bool) -> Any:
    return nn.initializers.zeros if zero_init else nn.initializers.lecun_normal()
