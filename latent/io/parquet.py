"""Parquet files and data frames, as Arrow tables."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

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
    with opened(source) as (schema, batches):
        return pa.Table.from_batches(batches, schema)


@contextlib.contextmanager
def opened(file: files.File) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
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
