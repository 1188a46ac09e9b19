"""Examples as rows of numbers, whatever holds them."""

import contextlib
import dataclasses
import itertools
import logging
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from ..errors import InputError
from ..pca.moments import blocks
from ..settings import Dense
from ..svd import operators
from . import array_files, columns, datasets, files, formats, images, tables, vectors

_TEST = re.compile(r"(?i)(?<![a-z])(test(ing)?|t10k)(?![a-z])")
_VALID = re.compile(r"(?i)(?<![a-z])val(id(ation)?)?(?![a-z])")
_SPLIT = re.compile(r"(?i)(?<![a-z])(train(ing)?|test(ing)?|t10k|val(id(ation)?)?)(?![a-z])")

log = logging.getLogger(__name__)


class Layout(NamedTuple):
    """What a model must remember of its input, to read new rows and to write its own."""

    shape: tuple[int, ...]
    """Of one example."""
    columns: tuple[str, ...] = ()
    pixels: bool = False
    """Whether examples are images with values from 0 to 1."""
    white: int = 0
    """The 8-bit pixel that stands for 1: 255, or 1 in images of 0s and 1s. 0 leaves it open."""
    means: tuple[float, ...] = ()
    """Of the training rows, if they fill missing numbers."""

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns or tuple(f"x{i}" for i in range(math.prod(self.shape)))


@dataclasses.dataclass(frozen=True)
class Rows:
    """Some rows of an array that may be larger than memory. Indexing gives them flat, as reals."""

    source: Any
    ids: np.ndarray
    unit: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), math.prod(self.source.shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(self.source.dtype, np.float32)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self.source[self.ids[rows]]
        block = block.toarray() if scipy.sparse.issparse(block) else np.asarray(block)
        block = block.reshape(-1, self.shape[1]).astype(self.dtype, copy=False)
        return block if self.unit == 1 else np.divide(block, self.unit, out=block)

    def take(self, rows: slice | np.ndarray) -> Self:
        return dataclasses.replace(self, ids=self.ids[rows])

    def blocks(self) -> Iterator[np.ndarray]:
        return (self[rows] for rows in blocks(self))

    def matrix(self) -> Any:
        """A sparse matrix if the source is one; otherwise these rows, which index as one does."""
        return self.source[self.ids] if scipy.sparse.issparse(self.source) else self

    def contents(self) -> Iterator[np.ndarray]:
        """Arrays that hold all of the source."""
        x = self.source
        if scipy.sparse.issparse(x):
            return iter([x.data, x.indices, x.indptr])
        return (np.asarray(x[rows]) for rows in blocks(self))


class Examples(NamedTuple):
    x: Rows
    layout: Layout
    names: tuple[str, ...] | None = None
    labels: np.ndarray | None = None
    test: np.ndarray = np.zeros(0, int)
    """The rows that the data itself sets aside."""
    is_embedding: bool = False
    is_table: bool = False
    rest: columns.Rest | None = None
    """Of a single table, its other columns."""
    valid: np.ndarray = np.zeros(0, int)
    """The rows that the data gives for validation."""

    @property
    def row_names(self) -> tuple[str, ...]:
        """The names, or else numbers from 0."""
        return self.names or tuple(map(str, range(len(self.x))))


def read(data: Any, settings: Dense, like: Layout | None = None, missing: bool = False) -> Examples:
    """From files, a data set, an array, a dict like an `.npz`, a data frame or an `Embedding`.

    With `like`, the rows must fit that layout, and columns are matched by name. With `missing`,
    an empty cell is NaN and no fault. So it is under `settings.missing` of `fill`, until `filled`.
    """
    wanted = like.columns if like else ()
    if not isinstance(data, str | os.PathLike):
        found, where = _in_memory(data, settings, wanted)
    else:
        found, where = _in_files(datasets.find(data), settings, wanted)
    found = _fitted(found, like) if like else found
    found = _in_shares(found) if found.layout.pixels else found
    how = settings.missing
    if found.x.source.dtype.kind != "f":
        return found
    has_gap = _gaps(found, where, missing or bool(how))
    if how == "drop" and has_gap.any():
        return _without(found, has_gap)
    return _with_means(found) if how and like and like.means and not missing else found


def filled(examples: Examples, train: np.ndarray) -> Examples:
    """With the mean of the `train` rows for each missing number. The layout keeps those means."""
    sums, counts = np.zeros((2, examples.x.shape[1]))
    for block in examples.x.take(train).blocks():
        sums, counts = sums + np.nansum(block, 0, float), counts + (block == block).sum(0)
    if not counts.all():
        name = examples.layout.column_names[counts.argmin()]
        raise InputError(f"The column {name!r} has no numbers to train on. Set `ignore`.")
    layout = examples.layout._replace(means=tuple((sums / counts).tolist()))
    return _with_means(examples._replace(layout=layout))


Found = tuple[Examples, Callable[[int], str]]
"""Examples, and what names the place of a row."""


def _in_memory(data: Any, settings: Dense, wanted: tuple[str, ...]) -> Found:
    if hasattr(data, "names") and hasattr(data, "vectors"):
        return _named(data.names, data.vectors)
    if isinstance(data, Mapping):
        return _arrays([array_files.Stored(str(key), _values(x)) for key, x in data.items()])
    if hasattr(data, "columns"):
        return _table(columns.read(data, settings, wanted))
    return _array(_values(data)), lambda row: f"Row {row}"


def _values(data: Any) -> Any:
    data = data.astype(float).filled(np.nan) if np.ma.is_masked(data) else data
    try:
        data = list(data) if getattr(data, "dtype", None) == np.dtype(object) else data
        return np.asarray(data) if operators.is_dense(data) else operators.to_scipy(data)
    except ValueError as error:
        raise InputError(f"The data is not an array: {error}") from error


def _in_files(found: list[files.File], settings: Dense, wanted: tuple[str, ...]) -> Found:
    inside = dict(zip(files.relative(found), found, strict=True))
    if {"embeddings.npy", "names.txt"} <= inside.keys():
        return _named(*vectors.read(Path(inside["names.txt"].path).parent))
    if pictures := [file for file in found if file.suffix in images.SUFFIXES]:
        if len(pictures) < len(found):
            log.info("Left out %d files that are not images.", len(found) - len(pictures))
        names = files.relative(pictures)
        paths = [PurePosixPath(name) for name in names]
        tops = [p.parts[0] if p.parts[1:] else "" for p in paths]
        splits = set(tops) if all(map(_SPLIT.search, tops)) else {*filter(_SPLIT.fullmatch, tops)}
        folders = (p.parent.name for p in paths)
        classes = np.array(["" if f in splits or _SPLIT.fullmatch(f) else f for f in folders])
        parts, owner = np.unique([top * (top in splits) for top in tops], return_inverse=True)
        examples = _array(images.read(pictures, settings.image_size))
        labels = classes if len(set(classes)) > 1 else None
        return _parted(
            examples._replace(names=names, labels=labels), [*parts], owner
        ), names.__getitem__
    if (cells := _single_cells(found, settings.encoding)) is not None:
        return cells
    kinds = {file: formats.of(file) for file in found}
    if arrays := [file for file in found if kinds[file] in formats.ARRAYS]:
        return _arrays([stored for file in arrays for stored in array_files.read(file)])
    if listed := [file for file in found if kinds[file] == "libsvm"]:
        stored, titles = array_files.libsvm(listed, wanted)
        examples, where = _arrays(stored)
        return examples._replace(layout=examples.layout._replace(columns=titles)), where
    is_text = list(kinds.values()) == ["text"]
    if is_text and (vectors.is_declared(found[0]) or _is_glove(found[0], settings)):
        return _named(*vectors.read(found[0], encoding=settings.encoding))
    return _tables(inside, settings, wanted)


def _single_cells(found: list[files.File], encoding: str) -> Found | None:
    """In a folder from 10x Genomics, each column of the matrix is a cell, named by its barcode."""
    matrices = [file for file in found if "matrix.mtx" in file.name]
    barcodes = [file for file in found if "barcodes.tsv" in file.name]
    if not len(matrices) == len(barcodes) == 1:
        return None
    x = array_files.read(matrices[0])[0].values.T
    names = tuple(line.strip() for _, line in files.lines(barcodes[0], encoding))
    if len(names) != x.shape[0]:
        raise InputError(
            f"{barcodes[0]} does not name the matrix's columns. Give the matrix alone."
        )
    return _array(x)._replace(names=names), names.__getitem__


def _tables(inside: Mapping[str, files.File], settings: Dense, wanted: tuple[str, ...]) -> Found:
    """One file; or those that are named for their split, or as shards."""
    shards = {path: file for path, file in inside.items() if files.SHARD.search(file.name)}
    parts = {path: file for path, file in inside.items() if _SPLIT.search(file.name)} | shards
    parts = parts or dict(zip(inside, files.shards([*inside.values()], "The data"), strict=True))
    if unused := [path for path in inside if path not in parts]:
        log.info("Files left out: %.1000s", ", ".join(unused))
    each: dict[str, Found] = {}
    for path in sorted(parts, key=lambda path: not parts[path].name.lower().startswith("train")):
        with contextlib.suppress(tables.NoRows) if path in shards else contextlib.nullcontext():
            table = columns.read(parts[path], settings, wanted)
            wanted, each[path] = table.columns, _table(table)
            if shards:  # One that has a header shows that all have.
                settings = dataclasses.replace(settings, header=bool(wanted))
    if not each:
        raise InputError(f"{', '.join(parts):.100}: there are no rows.")
    return _joined([*each.values()], [p if p in shards else parts[p].name for p in each])


def _is_glove(file: files.File, settings: Dense) -> bool:
    """Whether the opening lines are distinct words, each with ten or more reals after spaces."""
    if file.suffix != ".txt" or settings.columns or settings.ignore or settings.header:
        return False
    lines = [
        line for _, line in itertools.islice(files.lines(file, settings.encoding, size=1 << 16), 50)
    ]
    rows = [re.fullmatch(r"(\S+)( -?\d[-+.\de]*){10,} ?", line) for line in lines]
    words = {row[1] for row in rows if row}
    return len(words) == len(lines) and any(map(str.isalpha, words))


def _arrays(stored: list[array_files.Stored]) -> Found:
    labels = [s for s in stored if s.is_labels and len(stored) > 1]
    parts = [s for s in stored if s.values.ndim > 1 and not s.is_labels] or stored[:1]
    is_named = [_SPLIT.search(part.name) or files.SHARD.search(part.name) for part in parts]
    if len(parts) != 1 and not (parts and all(is_named)):
        names = ", ".join(part.name for part in parts) or "none"
        raise InputError(
            f"Expected one array of examples; found {names}. Give one alone, or put train and "
            "test in their names."
        )
    parts.sort(key=lambda part: bool(_TEST.search(part.name)))

    def labelled(part: array_files.Stored) -> Found:
        examples = _array(part.values, f"{part.name}: ")
        own = [s.values for s in labels if _SPLIT.findall(s.name) == _SPLIT.findall(part.name)]
        own = [s.values for s in labels if s.name == f"{part.name} labels"] or own
        own = [values.toarray() if scipy.sparse.issparse(values) else values for values in own]
        own = [np.ravel(values) for values in own if values.size == len(examples.x)]
        return examples._replace(labels=next(iter(own), None)), lambda i: f"{part.name}, row {i}"

    return _joined([labelled(part) for part in parts], [part.name for part in parts])


def _joined(parts: list[Found], titles: list[str]) -> Found:
    if len(parts) == 1:
        return parts[0]
    each, first = [examples for examples, _ in parts], parts[0][0]
    forms = {
        (e.layout.shape, e.x.source.dtype == np.uint8, scipy.sparse.issparse(e.x.source))
        for e in each
    }
    if len(forms) > 1:
        raise InputError(
            f"The rows of {' and '.join(titles):.200} differ in shape or type. Give one."
        )
    stack = scipy.sparse.vstack if scipy.sparse.issparse(first.x.source) else np.concatenate
    owner = np.repeat(np.arange(len(each)), [len(e.x) for e in each])
    names = tuple(name for e in each for name in e.names or ())
    labels = [e.labels for e in each if e.labels is not None]
    examples = _array(stack([e.x.source for e in each]))._replace(
        layout=first.layout,
        is_table=first.is_table,
        names=names if len(set(names)) == len(owner) else None,
        labels=np.concatenate(labels) if len(labels) == len(each) else None,
    )
    examples = _parted(examples, titles, owner)
    return examples, lambda row: parts[owner[row]][1](row - int(owner.searchsorted(owner[row])))


def _parted(examples: Examples, titles: list[str], owner: np.ndarray) -> Examples:
    """With the parts that `titles` name. One that is named for training too is not validation."""
    is_test = np.array([bool(_TEST.search(title)) for title in titles])
    is_valid = np.array([bool(_VALID.search(t)) and "train" not in t.lower() for t in titles])
    is_valid &= ~is_test & (~is_valid & ~is_test).any()
    return examples._replace(
        test=np.flatnonzero(is_test[owner]), valid=np.flatnonzero(is_valid[owner])
    )


def _table(table: columns.Table) -> Found:
    examples = _array(table.values)._replace(is_table=True, rest=table.rest)
    layout = examples.layout._replace(columns=table.columns)
    return examples._replace(layout=layout, names=table.names, labels=table.labels), table.where


def _named(names: Any, values: np.ndarray) -> Found:
    return _array(values)._replace(names=tuple(names), is_embedding=True), names.__getitem__


def _array(values: Any, where: str = "") -> Examples:
    if values.ndim < 2 or 0 in values.shape or values.dtype.kind not in "biuf":
        raise InputError(
            f"{where}Expected rows of real numbers, not {values.dtype} {values.shape}."
        )
    if scipy.sparse.issparse(values) and values.format != "csr":
        values = values.tocsr()
    is_image = values.ndim == 3 or (values.ndim == 4 and values.shape[3] in (1, 3, 4))
    pixels = is_image and (values.dtype == np.uint8 or 0 <= values.min() <= values.max() <= 1)
    return Examples(
        Rows(values, np.arange(values.shape[0])), Layout(values.shape[1:], (), bool(pixels))
    )


def _in_shares(images: Examples) -> Examples:
    """8-bit pixels from 0 to 1. A model's layout says how, so no image depends on others."""
    is_bytes = images.x.source.dtype == np.uint8
    brightest = images.x.source.max() if is_bytes else 0
    white = images.layout.white or (1 if brightest == 1 else 255)
    if brightest > white:
        raise InputError(
            "The model learned from pixels of 0 and 1. Give those, or reals from 0 to 1."
        )
    x = dataclasses.replace(images.x, unit=white if is_bytes else 1)
    return images._replace(x=x, layout=images.layout._replace(white=white))


def _fitted(examples: Examples, like: Layout) -> Examples:
    x, shape = examples.x, examples.layout.shape
    if like.pixels and like.shape == (*shape, 3):  # Grey images, for a model of colour ones.
        x, shape = dataclasses.replace(x, source=np.stack([x.source] * 3, -1)), like.shape
    if shape not in (like.shape, (math.prod(like.shape),)) and (*shape, 1) != like.shape:
        raise InputError(f"The model takes examples of shape {like.shape}, not {shape}.")
    if like.pixels and x.source.dtype != np.uint8 and x.source.max() > 10:
        raise InputError("The model takes pixels as uint8, or as reals from 0 to 1.")
    return examples._replace(x=x, layout=like)


def _gaps(examples: Examples, where: Callable[[int], str], are_allowed: bool) -> np.ndarray:
    """Which rows have a missing number. Any number that is too large is refused."""
    x, has_gap = examples.x, np.zeros(len(examples.x), bool)
    if scipy.sparse.issparse(x.source) and np.isfinite(x.source.data).all():
        return has_gap
    for rows in blocks(x):
        block = x[rows]
        if not (bad := ~(abs(block) <= 1e18)).any():
            continue
        has_gap[rows] = bad.any(1)
        if (bad := bad & ~np.isnan(block) if are_allowed else bad).any():
            row, column = np.argwhere(bad)[0].tolist()
            name = repr(examples.layout.columns[column]) if examples.layout.columns else column
            fault = "is infinite or above 1e18. Mend it, or set `ignore`."
            if np.isnan(block[row, column]):
                fault = "is missing. Set `missing` to drop or fill."
            raise InputError(f"{where(rows.start + row)}: the number in column {name} {fault}")
    return has_gap


def _without(examples: Examples, dropped: np.ndarray) -> Examples:
    """The other rows keep their names, which may be their numbers."""
    if dropped.all():
        raise InputError("Every row has a missing number. Set `missing` to fill, or set `ignore`.")
    log.warning(f"Dropped {dropped.sum():,} of {len(dropped):,} rows, for their missing numbers.")
    kept, labels, rest = np.flatnonzero(~dropped), examples.labels, examples.rest
    if rest:
        others = [c if isinstance(c, int) else c.take(kept) for c in rest.columns]
        rest = rest._replace(columns=others)
    return examples._replace(
        x=Rows(examples.x.source[kept], np.arange(len(kept))),
        names=tuple(itertools.compress(examples.row_names, ~dropped)),
        labels=None if labels is None else labels[kept],
        test=np.flatnonzero(np.isin(kept, examples.test)),
        valid=np.flatnonzero(np.isin(kept, examples.valid)),
        rest=rest,
    )


def _with_means(examples: Examples) -> Examples:
    source, means = examples.x.source, np.array(examples.layout.means)
    is_sparse = scipy.sparse.issparse(source)
    if not (gaps := np.isnan(source.data if is_sparse else source)).any():
        return examples
    log.warning(f"Filled {gaps.sum():,} missing numbers with the training rows' means.")
    source = source.copy()
    if is_sparse:
        source.data[gaps] = means[source.indices[gaps]]
    else:
        np.copyto(source, means.reshape(source.shape[1:]), "unsafe", gaps)
    return examples._replace(x=Rows(source, examples.x.ids))
