"""Rows as the networks see them: completed, scaled and damaged; and the start that PCA gives."""

import dataclasses
import functools
import math

import jax
import numpy as np

from ... import pca
from ...autoencoders import core, corruptions, scaling, vae
from ...errors import InputError
from ...io import masks
from ...io.examples import Examples, Layout, Rows
from ...pca import moments
from ...splits import Split
from .settings import VAE, Autoencoder, Neural

LEAST_VARIANCE = 1e-4
"""Of a Gaussian decoder, as a share of the data's. Without it a likelihood has no upper bound."""


@dataclasses.dataclass(frozen=True)
class Data:
    """Rows as they were read, with what training takes from them."""

    found: Examples
    split: Split
    complete: Rows
    """All the rows, with the training mean in any that is missing."""
    scaling: scaling.Scaling
    moments: moments.Moments
    """Of the scaled training rows: their mean and their variance."""
    dim: int

    @functools.cached_property
    def principal(self) -> tuple[pca.Params, pca.Spectrum]:
        """As many components as there are latents: the start, and the baseline."""
        return components(self, self.dim)

    def part(self, name: str) -> Rows:
        return self.found.x.take(getattr(self.split, name))

    def best_of(self, *names: str) -> str:
        """The first of those parts that has rows; or else the training part."""
        return next((name for name in names if len(getattr(self.split, name))), "train")

    def sample(self, name: str, most: int = 10_000) -> np.ndarray:
        """Evenly spaced rows of a part, few enough to hold in memory several times."""
        return self.part(name)[:: self.spacing(name, most)]

    def spacing(self, name: str, most: int = 10_000) -> int:
        n, d = self.part(name).shape
        return math.ceil(n / min(most, max(16, (1 << 23) // d)))


def completed(found: Examples, split: Split) -> Rows:
    """The rows, with the training mean in place of each missing number."""
    if not any(np.isnan(block).any() for block in found.x.blocks()):
        return found.x
    x = found.x[:]
    if (empty := np.isnan(x[split.train]).all(0)).any():
        raise InputError(
            f"The column {found.layout.column_names[empty.argmax()]!r} has no numbers."
        )
    return Rows(np.where(np.isnan(x), np.nanmean(x[split.train], 0), x), found.x.ids)


def is_stark(train: Rows, layout: Layout) -> bool:
    """Whether the rows are images whose pixels are mostly black or white."""
    n, d = train.shape
    sample = train[:: -(-n // min(1000, max(8, (1 << 22) // d)))]
    return layout.pixels and bool(np.mean((sample < 0.05) | (sample > 0.95)) > 0.55)


def scaled(
    found: Examples, split: Split, complete: Rows, settings: Neural, earlier: scaling.Scaling | None
) -> Data:
    """Networks that have been trained keep their `earlier` scaling, but for constant columns."""
    train = complete.take(split.train)
    mean, squares = moments.of(train, diagonal=True)
    variance = squares.clip(0) / len(train)
    if not variance.any():
        raise InputError("All the training rows are the same, so there is nothing to learn.")
    if settings.sigmoid and any(((x < 0) | (x > 1)).any() for x in found.x.blocks()):
        raise InputError("A sigmoid, and the Bernoulli loss, need data from 0 to 1.")
    if found.layout.pixels or settings.sigmoid:
        if settings.scaling != "none":
            raise InputError("Pixels and probabilities are not chosen. Leave out `scaling`.")
        chosen = scaling.identity(len(mean))
    else:
        chosen = scaling.of(mean.astype(train.dtype), variance, settings.scaling)
        if earlier:
            chosen = earlier._replace(
                scale=np.where(earlier.scale > 0, earlier.scale, chosen.scale)
            )
    spread = moments.Moments(chosen.apply(mean[None])[0], (variance**0.5 / chosen.divisor) ** 2)
    return Data(found, split, complete, chosen, spread, settings.dim)


def components(data: Data, dim: int) -> tuple[pca.Params, pca.Spectrum]:
    """PCA of the training rows, from the input's units to latents in the networks' units."""
    train, scale = data.complete.take(data.split.train), data.scaling.scale
    is_even = (scale == scale[0]).all()
    scaling = "none" if is_even else "std"
    params, spectrum = pca.fit(train.matrix(), min(dim, *train.shape), scaling=scaling)
    unit = 1 / scale[0] if is_even else (len(train) / (len(train) - 1)) ** 0.5
    spectrum = pca.Spectrum(spectrum.variances * unit**2, spectrum.total * unit**2)
    return params._replace(scale=params.scale / np.float32(unit)), spectrum


def pca_start(data: Data) -> core.Anchor:
    """Where an autoencoder is PCA, with latents of about unit variance."""
    (linear, spectrum), dim = data.principal, data.dim
    spread = np.full(len(spectrum.variances), np.sqrt(spectrum.variances.mean()))
    return _anchor(data, linear.components, 1 / spread, spread, np.zeros(dim))


def ppca_alpha(data: Data) -> float:
    """The alpha that the noise of probabilistic PCA implies (Tipping and Bishop 1999).

    That noise is below the variance of every component kept, so no latent begins collapsed.
    """
    spectrum = data.principal[1]
    variances, d = spectrum.variances, int(np.count_nonzero(data.moments.scatter))
    least = LEAST_VARIANCE * spectrum.total / d
    left = max(0, min(len(variances), d - 1))  # With as many latents as columns, one is spare.
    residual = max(least, (spectrum.total - variances[:left].sum()) / (d - left))
    return float(np.clip(1 / (1 + 2 * residual), 1e-6, 1 - 1e-6))


def ppca_start(data: Data, settings: VAE) -> core.Anchor:
    """Where a VAE is probabilistic PCA, with the noise that its alpha implies."""
    linear, spectrum = data.principal
    residual = (1 - settings.alpha) / (2 * settings.alpha)
    variances = spectrum.variances.clip(residual)
    up, k = np.sqrt(variances - residual), settings.dim
    bias, limit = np.zeros(vae.outputs(k, settings.covariance == "full")), vae.LOG_STD_LIMIT
    bias[k : k + len(up)] = limit * np.arctanh(
        (np.log(residual / variances) / 2 / limit).clip(-0.99)
    )
    return _anchor(data, linear.components, up / variances, up, bias)


def _anchor(
    data: Data, v: np.ndarray | jax.Array, down: np.ndarray, up: np.ndarray, bias: np.ndarray
) -> core.Anchor:
    """A start at the components v, each scaled by `down` into a latent and by `up` out of it."""
    spare = [(0, data.dim - len(v)), (0, 0)]
    into, out_of = np.pad(v * down[:, None], spare).T, np.pad(v * up[:, None], spare)
    return core.Anchor._make(np.float32(part) for part in (data.moments.mean, into, out_of, bias))


def noise(settings: Autoencoder, layout: Layout) -> tuple[corruptions.Corruption, ...]:
    if settings.noise == "none":
        return ()
    is_bounded = layout.pixels or settings.sigmoid
    ends = (
        {"low": -2.0, "high": 2.0} if settings.noise == "salt_and_pepper" and not is_bounded else {}
    )
    return (_corruption(settings.noise, level=settings.noise_level, **ends),)


def hide(settings: Autoencoder, layout: Layout) -> tuple[corruptions.Corruption, ...]:
    if settings.hide == "mask":
        hidden = masks.read(settings.mask, layout.shape, size=settings.image_size)
        return (lambda _, x: corruptions.masked(x, hidden.reshape(layout.shape)),)
    if settings.hide == "none":
        return ()
    return (_corruption(settings.hide, level=settings.hide_share),)


# The same settings give the same function, so that such trials can train together.
@functools.lru_cache(64)
def _corruption(name: str, **options: float) -> corruptions.Corruption:
    return functools.partial(getattr(corruptions, name), **options)


sometimes = functools.lru_cache(64)(corruptions.sometimes)
