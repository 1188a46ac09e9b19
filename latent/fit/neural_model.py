"""Trained autoencoders and VAEs: what they do with new rows, and their files."""

import dataclasses
import functools
import hashlib
import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import flax.traverse_util
import jax
import numpy as np

from ..autoencoders import autoencoder, core, networks, vae
from ..autoencoders.scaling import Scaling
from ..embedding import Embedding
from ..errors import InputError
from ..io import codec, files, masks
from ..io.examples import Examples, Layout, Rows
from ..methods.autoencoders.settings import VAE, Autoencoder, Neural
from . import dense, own, trained

_encode = jax.jit(core.encoder, static_argnums=2)
_decode = jax.jit(core.decode, static_argnums=2)

log = logging.getLogger(__name__)


def in_blocks(function: Callable, x: Any, width: int) -> Any:
    """`function(block, number)` on the rows of x. Blocks have one of few sizes, to compile once."""
    most = 1 << min(10, max(0, 20 - (width - 1).bit_length()))
    size, parts = min(most, 16 ** math.ceil(math.log(len(x) or 1, 16))), []
    for number, start in enumerate(range(0, len(x) or 1, size)):
        block = x[start : start + size]
        parts.append(jax.device_get(function(np.resize(block, (size, *block.shape[1:])), number)))
    return jax.tree.map(lambda *blocks: np.concatenate(blocks)[: len(x)], *parts)


def pure(settings: Any, layout: Layout, network: str | Callable | None) -> Any:
    """The part of the pure model that a trained one needs. `network` is the user's own, if any."""
    is_vae, dim = isinstance(settings, VAE), settings.dim
    full = is_vae and settings.covariance == "full"
    sizes = layout.shape, vae.outputs(dim, full) if is_vae else dim, dim
    if settings.network in networks.BUILT_IN:
        pair = networks.BUILT_IN[settings.network](*sizes, settings.widths, settings.shortcut)
    elif network:
        pair = _own_pair(own.function(network), *sizes)
    else:
        raise InputError(f"This run used the network {settings.network}; pass it again.")
    shared: Any = {"networks": pair, "shape": layout.shape, "dim": dim, "sigmoid": settings.sigmoid}
    if is_vae:
        options = {"alpha": settings.alpha, "binarize": settings.binarize, "full_covariance": full}
        return vae.Model(**shared, loss=settings.loss, **options)
    return autoencoder.Model(**shared, sees_mask=settings.hide != "none" and not network)


@functools.lru_cache(8)
def _own_pair(network: Callable, *sizes: Any) -> networks.Pair:
    """The same pair each time, so that what was compiled for it is found again."""
    return networks.Pair(*map(_Own, network(*sizes)))


class _Own:
    """A user's module. Its fields need not be hashable, as `jit` would otherwise demand."""

    def __init__(self, module: Any) -> None:
        self.init, self.apply = module.init, module.apply


@dataclasses.dataclass(frozen=True, eq=False)
class NeuralModel(dense.DenseModel):
    """The pure functions take `params` and `pure`, and rows after `scaling.apply`."""

    scaling: Scaling = dataclasses.field(repr=False)
    network: str | Callable | None = None
    """The user's own network. A stored run only names it: see `with_network`."""

    kind: ClassVar[type[Neural]]

    @functools.cached_property
    def pure(self) -> Any:
        return pure(self.settings, self.layout, self.network)

    @functools.cached_property
    def static(self) -> Any:
        """`pure` without the alpha that only training reads, so that trials share compiled code."""
        return dataclasses.replace(self.pure, alpha=0.5) if self.kind is VAE else self.pure

    @property
    def width(self) -> int:
        """About the most numbers that an example becomes on its way through the networks."""
        return math.prod(self.layout.shape) * (8 if self.settings.network == "conv" else 1)

    def with_network(self, network: str | Callable | None) -> Self:
        return dataclasses.replace(self, network=network)

    def with_params(self, params: core.Params) -> Self:
        """This model with other weights, and the functions that were compiled for it."""
        other = dataclasses.replace(self, params=params)
        vars(other)["pure"] = self.pure
        return other

    def latents(self, x: Rows | np.ndarray) -> np.ndarray:
        def encode(block: np.ndarray, _: int) -> Any:
            return _encode(self._on_device, self.scaling.apply(block), self.static)

        return in_blocks(encode, x, self.width)[:, : self.settings.dim].copy()

    def rows(self, z: np.ndarray) -> np.ndarray:
        x = in_blocks(lambda block, _: _decode(self._on_device, block, self.static), z, self.width)
        return x.clip(0, 1) if self.layout.pixels else self.scaling.undo(x)

    def interpolate(self, data: Any, steps: int = 10) -> np.ndarray:
        """Examples along the straight line between the latents of the two in `data`."""
        z = self.encode(data)
        if len(z) != 2 or steps < 2:
            raise InputError(f"Give two examples and two or more steps, not {len(z)} and {steps}.")
        return self.decode(np.linspace(z[0], z[1], steps))

    def finish(self, folder: Path) -> None:
        self.store(folder, self.arrays())

    def arrays(self) -> dict[str, np.ndarray]:
        """The contents of `model.npz`."""
        anchor = {name: x for name, x in self.params.anchor._asdict().items() if x is not None}
        parts = self.params._asdict() | {"anchor": anchor, "scaling": self.scaling._asdict()}
        return flax.traverse_util.flatten_dict(parts, sep="/")

    @classmethod
    def load(cls, workdir: files.Location) -> Self:
        folder = Path(workdir)
        results, record, settings, arrays = trained.reopen(folder, cls.kind)
        parts = flax.traverse_util.unflatten_dict(arrays, sep="/")
        weights = parts.get("encoder", {}), parts.get("decoder", {})
        params = core.Params(*weights, core.Anchor(**parts["anchor"]))
        layout = dense.read_layout(folder)
        embedding, scaling = Embedding.load(folder), Scaling(**parts["scaling"])
        return cls(
            results, record, settings, layout, params, embedding, scaling, notes=dense.notes(arrays)
        )

    @functools.cached_property
    def _on_device(self) -> core.Params:
        return jax.device_put(self.params)


class AutoencoderModel(NeuralModel):
    kind = Autoencoder

    def denoise(self, data: Any) -> np.ndarray:
        """Each example's reconstruction. Train with `noise` for one that removes more."""
        return self.decode(self.encode(data))

    def inpaint(self, data: Any, mask: Any = None) -> np.ndarray:
        """The examples, with what is missing or under `mask` filled in, and the rest as it was.

        `mask` is an image or array, true or white where hidden, for one example or for each.
        """
        x = (data if isinstance(data, Examples) else self.read(data, missing=True)).x[:]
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

    def compress(self, data: Any, step: float | None = None) -> bytes:
        """The contents of a `.ltz` file. The default `step` costs about half a decibel."""
        found = data if isinstance(data, Examples) else self.read(data)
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


class VAEModel(NeuralModel):
    """`encode` gives the posterior's mean."""

    kind = VAE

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
