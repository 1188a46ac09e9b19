"""Writes latents and decoded rows in the form that a file's name asks for."""

import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import InputError
from . import files, images, parquet, runs, sheets, vectors, writing
from .columns import Rest
from .examples import Layout

_ROWS = 1024

log = logging.getLogger(__name__)


def latent_layout(dim: int) -> Layout:
    return Layout((dim,), tuple(f"z{i}" for i in range(dim)))


def latents(path: Path | None, names: Sequence[str], z: np.ndarray) -> None:
    rows(path, names, z, latent_layout(z.shape[1]))


def compressed(path: Path, data: bytes, count: int) -> None:
    with writing.atomic(path) as stream:
        stream.write(data)
    log.info(f"Wrote {count:,} rows to {path} in {len(data):,} bytes.")


def rows(
    path: Path | None, names: Sequence[str], x: np.ndarray, layout: Layout, rest: Rest | None = None
) -> None:
    """A table, an array, images or vectors; or with no `path`, a table on standard output.

    With the `rest` of the table that the rows came from, a table has all of that one's columns.
    """
    flat = x.reshape(len(x), -1)

    def table(stream: IO[bytes], tabs: bool) -> None:
        if rest is None:
            sheets.write(stream, names, layout.column_names, flat, tabs)
        else:
            sheets.write_rows(stream, _merged(flat, rest), tabs)

    if path is None:
        sys.stdout.flush()
        return table(sys.stdout.buffer, tabs=False)
    kind = files.suffix(path.name)
    if kind in (".csv", ".tsv"):
        with writing.atomic(path) as stream:
            table(stream, tabs=kind == ".tsv")
    elif kind == ".npy":
        with writing.atomic(path) as stream:
            np.save(stream, x)
    elif layout.pixels and not kind:
        runs.require_none(path)
        images.write(path, names, x)
    elif layout.pixels and kind == ".png":
        images.write_one(path, images.strip(x))
    elif kind in (*images.SUFFIXES, ".npz", ".parquet", ".xlsx", ".json"):
        raise InputError(f"Cannot write {kind}. Name a .csv, .tsv or .npy file, or a folder.")
    else:
        vectors.write(path, names, flat.astype(np.float32))
    log.info(f"Wrote {len(x):,} rows to {path}")
    return None


def _merged(x: np.ndarray, rest: Rest) -> Iterator[Sequence[str]]:
    if rest.header:
        yield [sheets.guarded("" if title == parquet.INDEX else title) for title in rest.header]
    for start in range(0, len(x), _ROWS):
        some = slice(start, start + _ROWS)
        columns = (
            sheets.decimals(x[some, column])
            if isinstance(column, int)
            else map(sheets.copied, parquet.strings(column[some]))
            for column in rest.columns
        )
        yield from zip(*columns, strict=True)
