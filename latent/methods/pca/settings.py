"""The settings of PCA."""

import dataclasses

from ...errors import InputError
from ...settings import Dense, automatic, refit, scaling, setting, tolerance


@dataclasses.dataclass(frozen=True)
class PCA(Dense):
    """The directions in which rows of numbers vary most: a linear autoencoder."""

    dim: int = automatic("Components; by default chosen by `variance`.", least=1)
    variance: float | None = setting(
        None,
        "The share of variance to explain: 0.95, with 256 components at most.",
        least=0,
        most=1,
    )
    center: bool = setting(True, "Subtract the mean row.")
    scaling: str = scaling("l2")
    whiten: bool = setting(False, "Give each latent variance 1.")
    refit: bool = refit()
    tol: float = tolerance()

    def require_one_size(self) -> None:
        if self.dim and self.variance is not None:
            raise InputError("Give dim or variance, not both.")
        if self.variance == 0:
            raise InputError("variance must be above 0.")
