"""What the models of rows of numbers share: reading new rows, and encoding them in blocks."""

import abc
import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import figures
from ..embedding import Embedding
from ..errors import InputError
from ..io import examples, runs
from ..io.examples import Examples, Layout, Rows
from ..methods import sharing
from ..settings import Dense
from . import trained

SHOWN = 12
"""Examples in a row of a figure."""

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class DenseModel(trained.Trained):
    """`data` is in any form that the fitting call takes. 8-bit pixels are read as 0 to 1."""

    settings: Any
    layout: Layout
    params: Any = dataclasses.field(repr=False)
    embedding: Embedding
    """The latents of every row of the data, test rows too, in their order."""
    figures: Callable[[], Mapping[str, Any]] = dataclasses.field(
        default=dict, repr=False, kw_only=True
    )
    """Draws the figures, by name. A reopened model has none: they are in its run."""
    notes: Mapping[str, np.ndarray] = dataclasses.field(
        default_factory=dict, repr=False, kw_only=True
    )
    """Arrays about the rows, which are stored with the model: their `groups`, and those `seen`."""

    def read(self, data: Any, missing: bool = False, **options: Any) -> Examples:
        """New rows, with columns matched by name. `options` replace the fields of `Dense`."""
        inherited = "id_column", "image_size", "decimal", "encoding"
        kept = {name: getattr(self.settings, name) for name in inherited}
        if not self.layout.columns:  # Columns were chosen by their places.
            kept |= {n: getattr(self.settings, n) for n in ("columns", "ignore", "label_column")}
        is_one = isinstance(data, np.ndarray) and data.shape == self.layout.shape
        return examples.read(
            data[None] if is_one else data, Dense(**kept | options), self.layout, missing
        )

    def encode(self, data: Any) -> np.ndarray:
        """A row of latents for each example."""
        return self.latents((data if isinstance(data, Examples) else self.read(data)).x)

    def decode(self, z: ArrayLike) -> np.ndarray:
        """The example that each row of latents stands for, in the shape and units of the input."""
        z, dim = np.atleast_2d(np.asarray(z, np.float32)), self.settings.dim
        if z.shape[1:] != (dim,) or not np.isfinite(z).all():
            raise InputError(f"Latents must be finite rows of {dim} numbers, not shape {z.shape}.")
        return self.rows(z).reshape(len(z), *self.layout.shape)

    def export(self, table: str) -> Embedding:
        raise InputError("This run has one table, its latents. Leave out --table.")

    @abc.abstractmethod
    def latents(self, x: Rows) -> np.ndarray:
        """`encode`, of rows that have been read."""

    @abc.abstractmethod
    def rows(self, z: np.ndarray) -> np.ndarray:
        """`decode`, flat and unchecked."""

    def store(self, folder: Path, arrays: Mapping[str, Any]) -> None:
        runs.write_json(folder / "layout.json", self.layout._asdict())
        trained.finish(
            folder, self.embedding, {**arrays, **self.notes}, self.results, self.figures()
        )


def read(
    data: Any, settings: Dense, like: Layout | None = None, missing: bool = False
) -> tuple[Examples, examples.Split, Iterable[Any]]:
    """The examples, their split, and what identifies them."""
    layout = [
        getattr(settings, field.name) for field in dataclasses.fields(Dense) if field.name != "seed"
    ]
    found = sharing.once(
        lambda: examples.read(data, settings, like, missing), "rows", data, like, missing, *layout
    )
    split = examples.split(found, settings.seed)
    log.info(
        f"Read {len(found.x):,} rows of {' x '.join(map(str, found.layout.shape))} numbers: "
        f"{len(split.train):,} to train on, {len(split.valid):,} to validate and "
        f"{len(split.test):,} to test."
    )

    def inputs() -> Iterable[Any]:
        yield from found.x.contents()
        yield from (found.names or (), found.layout.columns, split.test)

    return found, split, inputs()


def scaling(found: Examples, split: examples.Split, always: bool = False) -> str:
    """A table in mixed units is standardised, or its largest column would be all that counts."""
    if found.layout.pixels or not (found.is_table or always):
        return "none"
    if not always:
        spreads = np.nanstd(found.x[split.train], 0)
        spreads = spreads[spreads > 1e-9 * spreads.max()]
        if not len(spreads) or spreads.max() < 10 * np.quantile(spreads, 0.5, method="lower"):
            return "none"
        log.info("The columns differ widely in spread, so each is scaled by its own.")
    return "std"


def read_layout(folder: Path) -> Layout:
    stored = runs.read_json(folder / "layout.json")
    return Layout(tuple(stored["shape"]), tuple(stored["columns"]), stored["pixels"])


def notes(stored: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Those of `stored` that are a model's notes."""
    return {name: stored[name] for name in ("groups", "seen") if stored.get(name) is not None}


def groups(found: Examples) -> np.ndarray | None:
    """Labels that are few enough to colour a map by."""
    is_few = found.labels is not None and len(set(found.labels.tolist())) <= 100
    return np.array(list(map(str, found.labels))) if is_few else None  # type: ignore[arg-type]


def sizes(split: examples.Split) -> trained.Results:
    return {f"{name}_rows": len(ids) for name, ids in split._asdict().items()}


def compare(layout: Layout, rows: Mapping[str, np.ndarray], title: str) -> Any:
    """A figure of flat examples under their headings: as images, or the first as a heat map."""
    if layout.pixels:
        return figures.pictures({k: x.reshape(-1, *layout.shape) for k, x in rows.items()}, title)
    first = next(iter(rows.values()))
    known = np.ma.masked_invalid(first)
    mean, spread = known.mean(0).filled(0), known.std(0).filled(0)
    lines = {
        f"{name} {i + 1}": (x[i] - mean) / (spread + (spread == 0))
        for i in range(min(len(first), SHOWN // len(rows)))
        for name, x in rows.items()
    }
    return figures.heatmap(lines, layout.column_names, f"{title}, in standard deviations")


def latent_map(z: np.ndarray, found: Examples, title: str) -> Any:
    points = np.pad(z[:, :2], [(0, 0), (0, 2 - len(z[0, :2]))])
    spaced = (
        np.unique(np.geomspace(1, len(z), 40).astype(int)) - 1 if len(z) > 60 else range(len(z))
    )
    is_named = found.names and (found.is_embedding or len(z) <= 60)
    names = {int(i): found.row_names[i] for i in spaced} if is_named else {}
    return figures.scatter(points, title, found.labels, names)
