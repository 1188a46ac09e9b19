"""The settings of the autoencoder and the VAE."""

import dataclasses
from collections.abc import Callable

from ...errors import InputError
from ...settings import Dense, Training, automatic, scaling, setting


@dataclasses.dataclass(frozen=True)
class Neural(Dense, Training):
    init_from: str | None = setting(None, "A run to continue from; by default none.")
    freeze: bool = setting(False, "Keep the encoder from init_from as it is.")
    dim: int = automatic("Latents an example.", least=1, most=4096)
    network: str | Callable = automatic(
        "mlp by default; or module:function from (shape, outputs, dim) to two Flax modules.",
        choices=("linear", "mlp", "conv"),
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

    @property
    def widths(self) -> tuple[int, ...]:
        parts = str(self.hidden or "").strip("()[] ").replace(",", " ").split()
        if not all(part.isdecimal() and 0 < int(part) <= 1 << 16 for part in parts):
            raise InputError(f"hidden is {self.hidden!r}; give widths such as 512,256.")
        return tuple(map(int, parts))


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


@dataclasses.dataclass(frozen=True)
class VAE(Neural):
    """A variational autoencoder: latents with a prior, to generate and to score examples."""

    loss: str = automatic(
        "bernoulli for images that are mostly black or white.",
        choices=("squared_error", "bernoulli"),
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
