"""Parquet files and data frames, as Arrow tables."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ..errors import InputError
from . import files

INDEX = "__index_level_0__"
"""The column in which pandas stores an index that has no name."""


def table(source: Any) -> pa.Table:
    """All of a file, or of a data frame."""
    if isinstance(source, files.File):
        with opened(source) as reader:
            found = reader.read()
            found.validate(full=True)
            return found
    try:
        return pa.table(source)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"The data frame cannot be read: {error}") from error


@contextlib.contextmanager
def opened(file: files.File) -> Iterator[Any]:
    """A reader that holds a page at a time."""
    from pyarrow.parquet import ParquetFile  # noqa: PLC0415

    with file.open() as stream:
        try:
            yield ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(f"{file} cannot be read: {error}") from error


def unindexed(table: Any) -> Any:
    return table.drop_columns([INDEX] if INDEX in table.column_names else [])
