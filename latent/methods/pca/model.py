"""Principal components, which encode and decode rows."""

import dataclasses
from pathlib import Path
from typing import Self

import numpy as np

from ... import pca
from ...io.examples import Rows
from .. import dense
from ..model import Arrays
from .settings import PCA


@dataclasses.dataclass(frozen=True, eq=False)
class PCAModel(dense.DenseModel[PCA]):
    """`params` are ready for the pure `latent.pca.encode` and `decode`."""

    params: pca.Params = dataclasses.field(repr=False)
    spectrum: pca.Spectrum = dataclasses.field(repr=False)
    errors: np.ndarray = dataclasses.field(repr=False)
    """The test squared error at each rank from 0."""

    def latents(self, x: Rows) -> np.ndarray:
        return latents(self.params, x)

    def rows(self, z: np.ndarray) -> np.ndarray:
        return pca.decode(self.params, z)

    def arrays(self) -> Arrays:
        return self.params._asdict() | self.spectrum._asdict() | {"errors": self.errors}

    @classmethod
    def reopen(cls, folder: Path, settings: PCA) -> Self:
        layout, embedding, arrays, notes = dense.stored(folder)
        params = pca.Params._make(arrays[name] for name in pca.Params._fields)
        spectrum = pca.Spectrum._make(arrays[name] for name in pca.Spectrum._fields)
        return cls(settings, layout, embedding, params, spectrum, arrays["errors"], notes=notes)


def latents(params: pca.Params, x: Rows) -> np.ndarray:
    matrix = x.matrix()
    parts = x.blocks() if matrix is x else [matrix]
    return np.concatenate([pca.encode(params, part) for part in parts], dtype=np.float32)
