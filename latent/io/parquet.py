"""Parquet files, data frames and rows in memory, as Arrow tables."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import InputError
from . import files

INDEX = "__index_level_0__"
"""The column in which pandas stores an index that has no name."""

BATCH = 1 << 16
"""Rows read at a time, so that memory follows what a file holds and not what it claims."""


def table(source: Any) -> pa.Table:
    """All of a file, or of a data frame."""
    if not isinstance(source, files.File):
        with files.decoding("The data frame"):
            return pa.table(source)
    with _opened(source) as (schema, batches):
        return pa.Table.from_batches(batches, schema)


def in_file(file: files.File) -> Iterator[pa.Table]:
    """Some rows at a time, without any index of pandas that has no name."""
    with _opened(file) as (_, batches):
        yield from (unindexed(pa.table(batch)) for batch in batches)


def in_memory(source: Any) -> Iterator[pa.Table]:
    """Likewise of a data frame, an array or any rows. Columns with no titles are 0, 1 and so on."""
    if hasattr(source, "iloc") and source.ndim == 2:  # Arrow would refuse a column of mixed types.
        whole = _of([column for _, column in source.items()], source.columns)
    elif hasattr(source, "columns"):
        whole = unindexed(table(source))
    elif getattr(source, "ndim", 0) == 2:
        whole = _of(np.asarray(source).T)
    else:
        rows = iter(source)
        yield from map(_transposed, iter(lambda: list(itertools.islice(rows, BATCH)), []))
        return
    yield from (whole.slice(start, BATCH) for start in range(0, len(whole), BATCH))


def _transposed(rows: list) -> pa.Table:
    if isinstance(rows[0], Mapping):
        return _of([[row.get(key) for row in rows] for key in rows[0]], rows[0])
    if any(issubclass(kind, str) or not hasattr(kind, "__iter__") for kind in {*map(type, rows)}):
        raise InputError(f"Give rows of several fields, such as tuples, and not {rows!r:.60}.")
    return _of(list(itertools.zip_longest(*rows)))


def _of(columns: Any, titles: Any = None) -> pa.Table:
    titles = range(len(columns)) if titles is None else titles
    with files.decoding("A column"):
        return pa.table(list(map(_column, columns)), list(map(str, titles)))


def _column(cells: Sequence) -> pa.Array:
    """Numbers stay so, and all else is text. Of networkx's attributes, only the weight counts."""
    if isinstance(next(iter(cells), None), Mapping):
        cells = [attributes.get("weight", 1) for attributes in cells]
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
        column = pa.array(cells, from_pandas=True)
        if str(column.type).startswith(("int", "uint", "float", "double", "string", "large_str")):
            return column
    return pa.array(map(text, cells), pa.string())


def text(cell: Any) -> str:
    """As Python prints it, and empty if it is missing."""
    printed = str(cell)
    return "" if not isinstance(cell, str) and printed in ("None", "nan", "<NA>") else printed


@contextlib.contextmanager
def _opened(file: files.File) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    from pyarrow.parquet import ParquetFile  # noqa: PLC0415

    with file.open() as stream:
        reader = ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        schema = pa.schema(zip(reader.schema_arrow.names, reader.schema_arrow.types, strict=True))
        yield schema.with_metadata(reader.schema_arrow.metadata or {}), _batches(reader)


def _batches(reader: Any) -> Iterator[pa.RecordBatch]:
    count = 0
    for batch in reader.iter_batches(BATCH, use_threads=False):
        if not batch.num_columns:
            raise ValueError("it has no columns")
        batch.validate(full=True)
        count += len(batch)
        yield batch
    if count != reader.metadata.num_rows:
        raise ValueError(f"it has {count:,} of its {reader.metadata.num_rows:,} rows")


def indexed(source: Any) -> tuple[pa.Table, list[str]]:
    """With any index from pandas as columns, and their titles. A range is stored as its ends."""
    found = table(source)
    with files.decoding(source if isinstance(source, files.File) else "The data frame"):
        index = (found.schema.pandas_metadata or {}).get("index_columns", [])
        if not (index and isinstance(index[0], dict)):
            return found, list(map(str, index))
        rows = range(*(index[0][key] for key in ("start", "stop", "step")))
        if len(rows) != len(found) or rows == range(len(found)):
            return found, []
        return found.append_column(INDEX, pa.array(rows)), [INDEX]


def unindexed(table: Any) -> Any:
    return table.select([i for i, name in enumerate(table.column_names) if name != INDEX])


def strings(column: pa.ChunkedArray) -> list[str]:
    """Cells of any type, as Python prints them."""
    with files.decoding(f"A column of {column.type}"):
        return ["" if cell is None else str(cell) for cell in column.to_pylist()]
