"""Trained autoencoders and VAEs: what they do with new rows, and their files."""

import dataclasses
import functools
import hashlib
import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import flax.linen as nn
import flax.traverse_util
import jax
import numpy as np

from ...autoencoders import autoencoder, core, networks, vae
from ...autoencoders.scaling import Scaling
from ...errors import InputError
from ...io import codec, masks
from ...io.examples import Layout, Rows
from .. import custom, dense
from ..model import Arrays
from .settings import VAE, Autoencoder, Neural

N = TypeVar("N", bound=Neural)

_encode = jax.jit(core.encoder, static_argnums=2)
_decode = jax.jit(core.decode, static_argnums=2)

log = logging.getLogger(__name__)


def in_blocks(function: Callable, x: Rows | np.ndarray, width: int) -> Any:
    """`function(block, number)` on the rows of x. Blocks have one of few sizes, to compile once."""
    most = 1 << min(10, max(0, 20 - (width - 1).bit_length()))
    size, parts = min(most, 16 ** math.ceil(math.log(len(x) or 1, 16))), []
    for number, start in enumerate(range(0, len(x) or 1, size)):
        block = x[start : start + size]
        parts.append(jax.device_get(function(np.resize(block, (size, *block.shape[1:])), number)))
    return jax.tree.map(lambda *blocks: np.concatenate(blocks)[: len(x)], *parts)


def pure(
    settings: Neural, layout: Layout, network: str | Callable | None
) -> autoencoder.Model | vae.Model:
    """The part of the pure model that a trained one needs. `network` is the user's own, if any."""
    full, dim = isinstance(settings, VAE) and settings.covariance == "full", settings.dim
    sizes = layout.shape, vae.outputs(dim, full) if isinstance(settings, VAE) else dim, dim
    if isinstance(settings.network, str) and settings.network in networks.BUILT_IN:
        pair = networks.BUILT_IN[settings.network](*sizes, settings.widths, settings.shortcut)
    elif network:
        pair = _own_pair(custom.function(network), *sizes)
    else:
        raise InputError(f"This run used the network {settings.network}; pass it again.")
    if not isinstance(settings, VAE):
        sees_mask = settings.hides and not network
        return autoencoder.Model(
            pair, layout.shape, dim, sigmoid=settings.sigmoid, sees_mask=sees_mask
        )
    return vae.Model(
        pair,
        layout.shape,
        dim,
        settings.loss,
        settings.sigmoid,
        alpha=settings.alpha,
        binarize=settings.binarize,
        full_covariance=full,
    )


@functools.lru_cache(8)
def _own_pair(network: Callable, *sizes: object) -> networks.Pair:
    """The same pair each time, so that what was compiled for it is found again."""
    return networks.Pair(*map(_Own, network(*sizes)))


class _Own:
    """A user's module. Its fields need not be hashable, as `jit` would otherwise demand."""

    def __init__(self, module: nn.Module) -> None:
        self.init, self.apply = module.init, module.apply


class Coder:
    """Encodes and decodes rows in the input's units, with compiled code that trials share."""

    def __init__(
        self, settings: Neural, layout: Layout, scaling: Scaling, network: str | Callable | None
    ) -> None:
        self.layout, self.scaling, model = layout, scaling, pure(settings, layout, network)
        # Only training reads alpha.
        self.model = (
            dataclasses.replace(model, alpha=0.5) if isinstance(model, vae.Model) else model
        )
        self.width = math.prod(layout.shape) * (8 if settings.network == "conv" else 1)
        """About the most numbers that an example becomes on its way through the networks."""

    def latents(self, params: core.Params, x: Rows | np.ndarray) -> np.ndarray:
        def encode(block: np.ndarray, _: int) -> jax.Array:
            return _encode(params, self.scaling.apply(block), self.model)

        return in_blocks(encode, x, self.width)[:, : self.model.dim].copy()

    def rows(self, params: core.Params, z: np.ndarray) -> np.ndarray:
        x = in_blocks(lambda block, _: _decode(params, block, self.model), z, self.width)
        return x.clip(0, 1) if self.layout.pixels else self.scaling.undo(x)


@dataclasses.dataclass(frozen=True, eq=False)
class NeuralModel(dense.DenseModel[N]):
    """The pure functions take `params` and `pure`, and rows after `scaling.apply`."""

    params: core.Params = dataclasses.field(repr=False)
    scaling: Scaling = dataclasses.field(repr=False)
    network: str | Callable | None = None
    """The user's own network. A stored run only names it: see `with_network`."""

    @functools.cached_property
    def pure(self) -> autoencoder.Model | vae.Model:
        return pure(self.settings, self.layout, self.network)

    @functools.cached_property
    def coder(self) -> Coder:
        return Coder(self.settings, self.layout, self.scaling, self.network)

    def with_network(self, network: str | Callable | None) -> Self:
        return dataclasses.replace(self, network=network)

    def with_code(self, requested: N) -> Self:
        return self.with_network(requested.own_network)

    def latents(self, x: Rows | np.ndarray) -> np.ndarray:
        return self.coder.latents(self._on_device, x)

    def rows(self, z: np.ndarray) -> np.ndarray:
        return self.coder.rows(self._on_device, z)

    def interpolate(self, data: object, steps: int = 10) -> np.ndarray:
        """Examples along the straight line between the latents of the two in `data`."""
        z = self.encode(data)
        if len(z) != 2 or steps < 2:
            raise InputError(f"Give two examples and two or more steps, not {len(z)} and {steps}.")
        return self.decode(np.linspace(z[0], z[1], steps))

    def arrays(self) -> Arrays:
        anchor = {name: x for name, x in self.params.anchor._asdict().items() if x is not None}
        parts = self.params._asdict() | {"anchor": anchor, "scaling": self.scaling._asdict()}
        return flax.traverse_util.flatten_dict(parts, sep="/")

    @classmethod
    def reopen(cls, folder: Path, settings: N) -> Self:
        layout, embedding, arrays, notes = dense.stored(folder)
        parts = flax.traverse_util.unflatten_dict(arrays, sep="/")
        weights = parts.get("encoder", {}), parts.get("decoder", {})
        params = core.Params(*weights, core.Anchor(**parts["anchor"]))
        return cls(settings, layout, embedding, params, Scaling(**parts["scaling"]), notes=notes)

    @functools.cached_property
    def _on_device(self) -> core.Params:
        return jax.device_put(self.params)


class AutoencoderModel(NeuralModel[Autoencoder]):
    def denoise(self, data: object) -> np.ndarray:
        """Each example's reconstruction. Train with `noise` for one that removes more."""
        return self.decode(self.encode(data))

    def inpaint(self, data: object, mask: object = None) -> np.ndarray:
        """The examples, with what is missing or under `mask` filled in, and the rest as it was.

        `mask` is an image or array, true or white where hidden, for one example or for each.
        """
        x = self.read(data, missing=True).x[:]
        if mask is not None:
            x = np.where(
                masks.read(mask, self.layout.shape, len(x), self.settings.image_size), np.nan, x
            )
        if not np.isnan(x).any():
            log.warning("Nothing is missing and there is no mask, so nothing is filled in.")
        elif self.settings.hide == "none":
            log.warning("This model did not learn to fill in. One trained with `hide` does better.")
        filled = np.where(np.isnan(x), self.rows(self.latents(x)), x)
        return filled.reshape(len(x), *self.layout.shape)

    def compress(self, data: object, step: float | None = None) -> bytes:
        """The contents of a `.ltz` file. The default `step` costs about half a decibel."""
        found = self.read(data)
        step = self.results["quantization_step"] if step is None else step
        return codec.pack(self.encode(found), float(step or 0), self._id, found.names or ())

    def decompress(self, data: bytes) -> tuple[np.ndarray, list[str]]:
        """The examples, and their names or numbers."""
        z, names = codec.unpack(data, self._id)
        return self.decode(z), names or list(map(str, range(len(z))))

    @functools.cached_property
    def _id(self) -> bytes:
        arrays = sorted(self.arrays().items())
        return hashlib.sha256(b"".join(np.asarray(x).tobytes() for _, x in arrays)).digest()[:8]


class VAEModel(NeuralModel[VAE]):
    """`encode` gives the posterior's mean."""

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """New examples, decoded from the prior.

        Images and Bernoulli rows are the decoder's means. Others get its noise, to vary enough.
        """
        if count < 1:
            raise InputError(f"Cannot draw {count} samples.")
        rng = np.random.default_rng(seed)
        x = self.decode(rng.standard_normal((count, self.settings.dim)))
        if self.layout.pixels or not (variance := self.results.get("decoder_variance")):
            return x
        noise = variance**0.5 * self.scaling.scale.reshape(self.layout.shape)
        return (x + noise * rng.standard_normal(x.shape)).astype(x.dtype)
