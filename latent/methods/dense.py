"""What the methods for rows of numbers share: reading, splitting, encoding and decoding."""

import abc
import dataclasses
import functools
import logging
from collections.abc import Sequence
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
DM = TypeVar("DM", bound="DenseModel")

log = logging.getLogger(__name__)


class Stages(run.Stages[D, run.M]):
    """Reads any form of rows. `found` has them all, and `split` the numbers of those in each part.

    With `like`, the rows must fit that layout. With `missing`, an empty cell is NaN and no fault.
    Rows whose `marks` are among those `seen` are never held out. With `lacks_copies`, nor are rows
    that recur: format 1 did not list a row that it learned if a copy was held out.
    """

    def __init__(
        self,
        run: run.Run[D],
        data: object,
        like: Layout | None = None,
        missing: bool = False,
        seen: Sequence[int] | np.ndarray = (),
        lacks_copies: bool = False,
    ) -> None:
        super().__init__(run)
        asked = run.requested
        reading = (name for name in Dense.kinds() if name not in ("seed", "held_out"))
        how = like, missing, *(getattr(asked, name) for name in reading)
        self.found = found = sharing.once(
            lambda: examples.read(data, asked, like, missing), "rows", data, *how
        )
        self.hashes = sharing.once(lambda: _hashes(found.x), "hashes", found)
        self.copies = np.arange(len(found.x)) if run.is_first_format else splits.copies(self.hashes)
        self._valid = splits.NONE if run.is_first_format else found.valid
        self.split = self._first_split = splits.rows(
            self.copies, found.test, asked.held_out, asked.seed, self._valid
        )
        if len(seen) or lacks_copies:
            is_seen, given = np.isin(self.marks, seen), [self._valid, found.test]
            if lacks_copies:
                recurs = np.bincount(self.copies)[self.copies] > 1
                is_seen |= recurs & np.isin(self.copies, np.delete(self.copies, found.test))
            self.split = splits.unseen(self.split, self.copies, given, is_seen, asked.seed)
        if asked.missing == "fill" and not found.layout.means:  # A chain of runs fills alike.
            self.found = examples.filled(found, self.split.train)
            self.hashes = _hashes(self.found.x)  # As a continued run will read them.
            vars(self).pop("marks", None)
        shape, (train, valid, test) = found.layout.shape, map(len, self.split)
        log.info(
            f"Read {len(found.x):,} rows of {' x '.join(map(str, shape))} numbers: "
            f"{train:,} to train on, {valid:,} to validate and {test:,} to test."
        )

    @functools.cached_property
    def marks(self) -> np.ndarray:
        """Hashes of the rows in float32, by which a later run knows them in any precision."""
        x = self.found.x
        return (
            self.hashes
            if x.dtype == np.float32
            else splits.hashes(np.float32(b + 0.0) for b in x.blocks())
        )

    @functools.cached_property
    def kept(self) -> np.ndarray:
        """The rows that a stored model may learn from: all but a test part that the data has."""
        return np.delete(
            np.arange(len(self.copies)), np.intersect1d(self.split.test, self.found.test)
        )

    def identity(self) -> run.Identity:
        yield from self.found.x.contents()
        yield from (self.found.names or (), self.found.layout.columns, self._first_split.test)
        yield self._valid

    def questions(self) -> run.Identity:
        return [] if self.found.labels is None else [map(str, self.found.labels)]

    def validation(self) -> run.Identity:
        """An error in an array's own units always favours leaving them as they are."""
        scaling = "" if self.found.is_table else getattr(self.settings, "scaling", "")
        return self.hashes[self.split.valid], self.units, [str(scaling)]

    @functools.cached_property
    def units(self) -> np.ndarray:
        """What divides each column's error in `valid_score`, so that none counts by its unit."""
        if not self.found.is_table or self.run.is_first_format:
            return np.ones(1, np.float32)
        spread = np.nanstd(x := self.found.x[self.kept], 0)
        return np.where(spread > 1e-6 * abs(np.nanmean(x, 0)), spread, np.inf)

    def scaling(self, for_arrays: str = "none") -> str:
        """The setting; or else the usual one for this kind of data, which the user is told."""
        found = self.found
        kind = "a table" if found.is_table else "images" if found.layout.pixels else "an array"
        chosen = {"a table": "std", "images": "none", "an array": for_arrays}[kind]
        given = getattr(self.settings, "scaling", None)
        if not given:
            done = "standardised" if chosen == "std" else "not standardised"
            log.info(f"For {kind}, columns are {done}: scaling={chosen}.")
        return given or chosen

    def sizes(self) -> Results:
        """With a part that the data has, also the share of it that has a copy in those before."""
        sizes: Results = {f"{name}_rows": len(ids) for name, ids in self.split._asdict().items()}
        if len(given := np.intersect1d(self.split.test, self.found.test)):
            sizes["test_overlap"] = np.isin(self.hashes[given], self.hashes[self.kept]).mean()
        if len(given := np.intersect1d(self.split.valid, self._valid)):
            sizes["valid_overlap"] = np.isin(
                self.hashes[given], self.hashes[self.split.train]
            ).mean()
        return sizes

    def labelled(self, model: DM) -> DM:
        """The model with today's labels as a note, if they are few enough to colour a map by."""
        notes, labels = {k: v for k, v in model.notes.items() if k != "groups"}, self.found.labels
        if labels is not None and len(set(labels.tolist())) <= 100:
            notes["groups"] = np.array(list(map(str, labels)))
        return dataclasses.replace(model, notes=notes)


def _hashes(x: Rows) -> np.ndarray:
    """Adding zero makes -0 and 0 the same."""
    matrix = x.matrix()
    if matrix is x:
        return splits.hashes(block + 0.0 for block in x.blocks())
    matrix = matrix.astype(x.dtype)
    matrix.sum_duplicates()
    return splits.hashes([matrix])


@dataclasses.dataclass(frozen=True, eq=False)
class DenseModel(Model[D]):
    """`data` is in any form that the fitting call takes. 8-bit pixels are read as 0 to 1."""

    layout: Layout
    embedding: Embedding
    """The latents of every row of the data, test rows too, in their order."""
    notes: Arrays = dataclasses.field(default_factory=dict, repr=False, kw_only=True)
    """Stored arrays about the rows: their `groups`, those `seen`, and their `scored` latents."""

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
    layout = Layout(**runs.read_json(folder / "layout.json"))
    arrays = runs.read_model(folder)
    notes: Arrays = {
        name: arrays.pop(name) for name in ("groups", "seen", "scored") if name in arrays
    }
    layout = layout._replace(
        shape=tuple(layout.shape), columns=tuple(layout.columns), means=tuple(layout.means)
    )
    return layout, Embedding.load(folder), arrays, notes
