"""The settings of the autoencoder and the VAE, and how the open ones are chosen from the data."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from ...errors import InputError
from ...settings import Dense, Training, automatic, refit, scaling, setting

if TYPE_CHECKING:
    from ...io.examples import Layout

BUDGET = 1e12
"""The multiplications, in forward passes, that automatic `epochs` or `test_samples` may cost."""

MAX_WEIGHTS, MAX_FULL_DIM = 200_000_000, 512

NETWORKS = "linear", "mlp", "conv"


@dataclasses.dataclass(frozen=True)
class Neural(Dense, Training):
    init_from: str | None = setting(None, "A run to continue from; by default none.")
    freeze: bool = setting(False, "Keep the encoder from init_from as it is.")
    loss: str | Callable = automatic("Of a reconstruction.")
    dim: int = automatic("Latents an example.", least=1, most=4096)
    network: str | Callable = automatic(
        "mlp by default; or module:function from (shape, outputs, dim) to two Flax modules.",
        choices=NETWORKS,
        custom=True,
    )
    hidden: str = automatic("The encoder's widths, or channels, such as 512,256.")
    scaling: str = scaling()
    shortcut: bool = automatic("Start at PCA, and let the networks add to it.")
    sigmoid: bool = automatic("Keep reconstructions between 0 and 1.")
    epochs: int = automatic("Most passes over the rows.", least=1)
    batch_size: int = automatic("Rows a step.", least=1)
    learning_rate: float = automatic("The peak rate; it falls as a cosine.", least=0)
    optimizer: str | Callable = setting(
        "adamw",
        "Or module:function from a rate to an optax optimiser (optax:lion).",
        choices=("adamw",),
        custom=True,
    )
    weight_decay: float = setting(0.05, "Of adamw.", least=0)
    patience: int = automatic("Stop after this many validations with no gain; 0 never.", least=0)
    refit: bool = refit()

    @property
    def widths(self) -> tuple[int, ...]:
        parts = str(self.hidden or "").strip("()[] ").replace(",", " ").split()
        if not all(part.isdecimal() and 0 < int(part) <= 1 << 16 for part in parts):
            raise InputError(f"hidden is {self.hidden!r}; give widths such as 512,256.")
        return tuple(map(int, parts))

    @property
    def own_network(self) -> str | Callable | None:
        return None if self.network in NETWORKS else self.network

    @property
    def hides(self) -> bool:
        """Whether the encoder learns from rows with numbers hidden."""
        return False

    def products(self, layout: "Layout") -> int:
        """About how many multiplications an example takes, through both networks."""
        d, widths = math.prod(layout.shape), self.widths
        if self.network != "conv":
            widths = widths or (() if self.network == "linear" else (512, 512))
            return 2 * sum(a * b for a, b in itertools.pairwise([d, *widths, self.dim]))
        area = math.prod(layout.shape[:2])
        pairs = itertools.pairwise([d // area, *widths])
        return 2 * sum(9 * a * b * area // 4**level for level, (a, b) in enumerate(pairs)) + 10**6

    def resolved(self, n: int, layout: "Layout", is_stark: bool, accelerated: bool) -> Self:
        """For n training rows, which are mostly black or white images if `is_stark`.

        Large sets of those are learned from nothing, through a sigmoid. All other data starts at
        PCA, so that even a small set does no worse.
        """
        d, is_vae = math.prod(layout.shape), isinstance(self, VAE)
        loss = self.loss or ("bernoulli" if is_vae and is_stark else "squared_error")
        network = self.network or ("conv" if layout.pixels and d > 1 << 14 else "mlp")
        suits_sigmoid = is_stark and n >= 5000 and network != "linear" and not self.shortcut
        settings = self.filled(
            loss=loss, network=network, sigmoid=loss == "bernoulli" or suits_sigmoid
        )
        width = _clip(2 ** math.ceil(math.log2(min(16 * d, n / 4))), 64, 512)
        hidden = {
            "mlp": f"{width},{width if is_vae else width // 2}",
            "conv": _channels(layout.shape),
        }
        batch = 16 if d > 1 << 14 else _clip(2 ** round(math.log2(n) / 2 - 1), 16, 256)
        wider = 4 if accelerated and n >= 20_000 and not self.batch_size else 1
        settings = settings.filled(
            dim=min(32, math.ceil(d / 4), math.ceil(n / 2)),
            shortcut=network in hidden and not settings.sigmoid,
            hidden=hidden.get(str(network), ""),
            batch_size=batch * wider,
            learning_rate=(0.01 if network == "linear" else 0.002) * wider**0.5,
        )
        steps = min(max(BUDGET / settings.products(layout) / settings.batch_size, 200), 10**5)
        settings = settings.filled(
            epochs=_clip(steps * settings.batch_size / n, 1, max(60, 10**5 / n)),
            refit=True,
            patience=12 if settings.shortcut and not self.epochs else 0,
        )
        _require_fit(settings, layout)
        return settings


@dataclasses.dataclass(frozen=True)
class Autoencoder(Neural):
    """A network that squeezes rows through a few latents: to compress, denoise and inpaint."""

    loss: str | Callable = automatic(
        "squared_error by default; or module:function of (reconstructions, examples).",
        choices=("squared_error", "bernoulli"),
        custom=True,
    )
    noise: str = setting(
        "none", "Learn to remove this.", choices=("none", "gaussian", "salt_and_pepper", "dropout")
    )
    noise_level: float = setting(
        0.3, "Its standard deviation, or the share that it hits.", least=0, most=10
    )
    hide: str = setting(
        "none",
        "Learn to fill in a box, random places, or a mask.",
        choices=("none", "box", "random", "mask"),
    )
    hide_share: float = setting(0.25, "The share that box and random hide.", least=0.001, most=0.99)
    mask: str | None = setting(
        None, "An image or array that is white, or 1, where hide=mask hides."
    )
    compress: bool = setting(True, "Measure compression beside PCA and JPEG.")
    probe_labels: int = setting(10, "Labels a class for the linear probe; 0 skips it.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.hide == "mask") != bool(self.mask):
            raise InputError("Give hide=mask and mask together.")
        if self.noise in ("salt_and_pepper", "dropout") and self.noise_level >= 1:
            raise InputError(f"noise_level is a share with {self.noise}; it must be below 1.")

    @property
    def hides(self) -> bool:
        return self.hide != "none"


@dataclasses.dataclass(frozen=True)
class VAE(Neural):
    """A variational autoencoder: latents with a prior, to generate and to score examples."""

    loss: str = automatic(
        "bernoulli for images that are mostly black or white.",
        choices=("squared_error", "bernoulli"),
    )
    scaling: str = automatic(
        "What divides each column. By default std, but for pixels.", choices=("none", "std")
    )
    alpha: float = automatic(
        "The weight of reconstruction; the KL has 1 - alpha.", least=1e-6, most=1 - 1e-6
    )
    covariance: str = setting("diagonal", "Of the posterior.", choices=("diagonal", "full"))
    warmup: float = setting(0.1, "The share of training over which the KL rises.", least=0, most=1)
    free_bits: float = setting(0.0, "Nats of KL that each latent has for nothing.", least=0)
    samples: int = setting(
        1, "Above 1, train on the importance-weighted bound.", least=1, most=1000
    )
    binarize: bool = automatic("Draw each pixel as 0 or 1: with the Bernoulli loss.")
    test_samples: int = automatic(
        "Importance samples for the test log-likelihood.", least=1, most=1_000_000
    )
    alpha_curve: bool = setting(
        True, "Draw reconstruction against KL, from brief further training."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.samples > 1 and self.free_bits:
            raise InputError("The importance-weighted bound has no KL term for free_bits.")

    def completed(self, rows: int, layout: "Layout") -> Self:
        """Resolves all that only a VAE has, but for `alpha`, for so many test `rows`."""
        samples = _clip(round(BUDGET / self.products(layout) / max(1, rows), -1), 10, 5000)
        settings = self.filled(binarize=self.loss == "bernoulli", test_samples=samples)
        if settings.binarize and self.loss != "bernoulli":
            raise InputError("binarize needs loss=bernoulli.")
        if self.covariance == "full" and self.dim > MAX_FULL_DIM:
            raise InputError(
                f"covariance=full grows as the square of dim; use {MAX_FULL_DIM} at most."
            )
        return settings


def _clip(value: float, least: float, most: float) -> int:
    return int(min(max(value, least), most))


def _channels(shape: tuple[int, ...]) -> str:
    """Levels down to a side of 8 at most."""
    levels = max(1, math.ceil(math.log2(max(shape[:2]) / 8)))
    return ",".join(str(32 if level < levels - 1 else 64) for level in range(levels))


def _require_fit(settings: Neural, layout: "Layout") -> None:
    if settings.network == "conv" and not (len(layout.shape) in (2, 3) and settings.widths):
        raise InputError(f"network=conv needs channels and images, not rows of {layout.shape}.")
    if settings.network == "linear" and settings.widths:
        raise InputError("network=linear has no hidden layers.")
    if settings.shortcut and (settings.sigmoid or settings.network not in NETWORKS):
        raise InputError("shortcut needs a built-in network, squared error and no sigmoid.")
    if settings.loss == "bernoulli" and not settings.sigmoid:
        raise InputError("loss=bernoulli needs sigmoid.")
    if settings.network != "conv" and settings.products(layout) > MAX_WEIGHTS:
        raise InputError(
            f"This network has over {MAX_WEIGHTS:,} weights. Lower hidden, or use conv."
        )
