"""What the methods for rows of numbers share: reading, splitting, encoding and decoding."""

import abc
import dataclasses
import logging
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import splits
from ..embedding import Embedding
from ..errors import InputError
from ..io import examples, runs
from ..io.examples import Examples, Layout, Rows
from ..settings import Dense
from . import run, sharing
from .model import Arrays, Model, Results, write_files

D = TypeVar("D", bound=Dense)

log = logging.getLogger(__name__)


class Stages(run.Stages[D, run.M]):
    """Reads any form of rows. `found` has them all, and `split` the numbers of those in each part.

    With `like`, the rows must fit that layout. With `missing`, an empty cell is NaN and no fault.
    """

    def __init__(
        self, run: run.Run[D], data: object, like: Layout | None = None, missing: bool = False
    ) -> None:
        super().__init__(run)
        asked = run.requested
        how = like, missing, *(getattr(asked, name) for name in Dense.kinds() if name != "seed")
        self.found = sharing.once(
            lambda: examples.read(data, asked, like, missing), "rows", data, *how
        )
        self.split = splits.rows(len(self.found.x), self.found.test, asked.seed)
        if asked.missing == "fill":
            self.found = examples.filled(self.found, self.split.train)
        shape, (train, valid, test) = self.found.layout.shape, map(len, self.split)
        log.info(
            f"Read {len(self.found.x):,} rows of {' x '.join(map(str, shape))} numbers: "
            f"{train:,} to train on, {valid:,} to validate and {test:,} to test."
        )
        self._tested = self.split.test

    def identity(self) -> run.Identity:
        yield from self.found.x.contents()
        yield from (self.found.names or (), self.found.layout.columns, self._tested)

    def usual_scaling(self, always: bool = False) -> str:
        """A table in mixed units is standardised, or only its largest column would count."""
        if self.found.layout.pixels or not (self.found.is_table or always):
            return "none"
        if not always:
            spreads = np.nanstd(self.found.x[self.split.train], 0)
            spreads = spreads[spreads > 1e-9 * spreads.max()]
            if not len(spreads) or spreads.max() < 10 * np.quantile(spreads, 0.5, method="lower"):
                return "none"
            log.info("The columns differ widely in spread, so each is scaled by its own.")
        return "std"

    def sizes(self) -> Results:
        return {f"{name}_rows": len(ids) for name, ids in self.split._asdict().items()}

    def groups(self) -> dict[str, np.ndarray]:
        """The labels, as a note for the model, if they are few enough to colour a map by."""
        labels = self.found.labels
        if labels is None or len(set(labels.tolist())) > 100:
            return {}
        return {"groups": np.array(list(map(str, labels)))}


@dataclasses.dataclass(frozen=True, eq=False)
class DenseModel(Model[D]):
    """`data` is in any form that the fitting call takes. 8-bit pixels are read as 0 to 1."""

    layout: Layout
    embedding: Embedding
    """The latents of every row of the data, test rows too, in their order."""
    notes: Arrays = dataclasses.field(default_factory=dict, repr=False, kw_only=True)
    """Arrays about the rows, which are stored with the model: their `groups`, and those `seen`."""

    def read(self, data: object, missing: bool | str = False, **options: object) -> Examples:
        """New rows, with columns matched by name. `options` replace the fields of `Dense`.

        So does `missing` if it is "drop" or "fill". If it is true, a missing number stays NaN.
        """
        if isinstance(data, Examples):
            return data
        inherited = "id_column", "image_size", "decimal", "encoding"
        kept = {name: getattr(self.settings, name) for name in inherited}
        if not self.layout.columns:  # Columns were chosen by their places.
            kept |= {n: getattr(self.settings, n) for n in ("columns", "ignore", "label_column")}
        if isinstance(data, np.ndarray) and data.shape == self.layout.shape:
            data = data[None]
        if missing == "fill" and not self.layout.means:
            raise InputError("This run stored no means. Use drop, or train with missing=fill.")
        kept["missing"] = None if missing is True else missing or self.settings.missing
        return examples.read(data, Dense.of(kept | options), self.layout, missing is True)

    def encode(self, data: object) -> np.ndarray:
        """A row of latents for each example."""
        return self.latents(self.read(data).x)

    def encode_file(self, path: str, **options: Any) -> tuple[tuple[str, ...], np.ndarray]:
        """The names of a file's examples, and their latents."""
        found = self.read(path, **options)
        return found.row_names, self.encode(found)

    def decode(self, z: ArrayLike) -> np.ndarray:
        """The example that each row of latents stands for, in the shape and units of the input."""
        z, dim = np.atleast_2d(np.asarray(z, np.float32)), self.embedding.vectors.shape[1]
        if z.shape[1:] != (dim,) or not np.isfinite(z).all():
            raise InputError(f"Latents must be finite rows of {dim} numbers, not shape {z.shape}.")
        return self.rows(z).reshape(len(z), *self.layout.shape)

    @abc.abstractmethod
    def latents(self, x: Rows) -> np.ndarray:
        """`encode`, of rows that have been read."""

    @abc.abstractmethod
    def rows(self, z: np.ndarray) -> np.ndarray:
        """`decode`, flat and unchecked."""

    @abc.abstractmethod
    def arrays(self) -> Arrays:
        """What was learned, by its names in `model.npz`."""

    def write(self, folder: Path) -> None:
        runs.write_json(folder / "layout.json", self.layout._asdict())
        write_files(folder, self.embedding, {**self.arrays(), **self.notes})


def stored(folder: Path) -> tuple[Layout, Embedding, dict[str, np.ndarray], Arrays]:
    """What `DenseModel.write` wrote: the layout, the embedding, the arrays and the notes."""
    shape, columns, pixels, means = map(runs.read_json(folder / "layout.json").get, Layout._fields)
    arrays = runs.read_model(folder)
    notes: Arrays = {name: arrays.pop(name) for name in ("groups", "seen") if name in arrays}
    layout = Layout(tuple(shape), tuple(columns), pixels, tuple(means or ()))
    return layout, Embedding.load(folder), arrays, notes
