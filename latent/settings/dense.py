"""The settings of the methods whose examples are rows of numbers."""

import dataclasses
from typing import Any

from .base import Settings, setting, tolerance


def scaling(*others: str) -> Any:
    meaning = "What divides each column: std for a table whose columns differ tenfold in spread."
    return setting(None, meaning, choices=("none", "std", *others))


@dataclasses.dataclass(frozen=True)
class Dense(Settings):
    """How tables and images are read."""

    columns: str | None = setting(
        None, "A table's columns to use, with commas; by default numbers."
    )
    ignore: str | None = setting(None, "A table's columns to leave out, with commas.")
    id_column: str | None = setting(None, "The column that names the rows.")
    label_column: str | None = setting(None, "The column of classes. It is never trained on.")
    header: bool | None = setting(None, "Whether a table has a header row.")
    decimal: str | None = setting(None, "A table's decimal mark.", choices=(".", ","))
    image_size: int | None = setting(
        None, "Crop and scale image files to this side; by default not.", least=1, most=1024
    )


@dataclasses.dataclass(frozen=True)
class PCA(Dense):
    """The directions in which rows of numbers vary most: a linear autoencoder."""

    dim: int | None = setting(None, "Components; by default chosen by `variance`.", least=1)
    variance: float | None = setting(
        None,
        "The share of variance to explain: 0.95, with 256 components at most.",
        least=0,
        most=1,
    )
    center: bool = setting(True, "Subtract the mean row.")
    scaling: str | None = scaling("l2")
    whiten: bool = setting(False, "Give each latent variance 1.")
    refit: bool = setting(True, "After scoring, fit again on all rows but a given test part.")
    tol: float = tolerance()
