"""Streams texts with their ids and labels: from JSON Lines, or a table with a column of text."""

import contextlib
import json
import operator
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import InputError, require_choice, suggest
from . import files, formats, parquet, tables
from .tables import delimited

TABLE_SUFFIXES = (".csv", ".tsv")


class Record(NamedTuple):
    number: int
    """Of its first line, or in Parquet of its row."""
    where: str
    fields: Mapping[str, Any]


def read(file: files.File, encoding: str, text_field: str) -> Iterator[Record] | None:
    """None if the file holds no records: it is plain text, or a table without that column."""
    reading = tables.Reading(
        "prose", encoding, is_titles=lambda row: text_field in _keys(row, text_field)
    )
    if (kind := formats.by_name(file)) == "JSON":
        return _in_json(file, encoding)
    if kind not in ("Parquet", "workbook"):
        if file.suffix not in TABLE_SUFFIXES:
            return None
        if not delimited.titled(delimited.opening(file, encoding), reading):
            if not text_field.isdecimal():
                return None
            reading = reading._replace(header=False)
    return _in_table(file, reading, text_field)


def of_frame(frame: Any, text_field: str) -> Iterator[dict[str, Any]]:
    """A data frame's rows, with only the columns that a record can use."""
    table = parquet.table(frame)
    keys = _keys(table.column_names, text_field)
    require_choice("column", text_field, keys, "Set text_field. The data frame has no column")
    used = [i for i, key in enumerate(keys) if key in (text_field, "id", "_id", "label")]
    for batch in table.rename_columns(keys).select(used).to_batches(parquet.BATCH):
        yield from batch.to_pylist()


def text_of(fields: Mapping, field: str, where: str) -> str | list[str]:
    """Prose on one line, or ready tokens."""
    if isinstance(text := fields.get(field), list):
        return tokens_of(text)
    if not isinstance(text, str):
        hint = suggest(field, {str(key) for key in fields} - {field})
        raise InputError(f"{where}: there is no string {field!r}; set text_field.{hint}")
    return text.replace("\n", " ")


def tokens_of(line: Any) -> list[str]:
    """Ready tokens are strings or whole numbers."""
    with contextlib.suppress(TypeError):
        words = line.tolist() if hasattr(line, "tolist") else [*line]
        if words and not isinstance(words[0], str) and not isinstance(line, bytes):
            return list(map(str, map(operator.index, words)))
        if "\n" not in "".join(words):
            return words
    raise InputError(
        f"A line must be a string, whole numbers, or strings with no line break: {line!r:.60}"
    )


def _in_json(file: files.File, encoding: str) -> Iterator[Record]:
    for number, line in files.lines(file, encoding):
        where = f"{file}, line {number}"
        try:
            found = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too long or too deep")
            raise InputError(f"{where}: expected one JSON object a line ({cause}).") from error
        if not isinstance(found, dict):
            raise InputError(f"{where}: expected one JSON object a line, not {line!r:.30}.")
        yield Record(number, where, found)


def _in_table(file: files.File, reading: tables.Reading, text_field: str) -> Iterator[Record]:
    """With no header, the columns are 1, 2 and so on, and the first holds the ids."""
    for table in tables.stream(file, reading):
        numbered = [str(i + 1) for i in range(len(table.columns))]
        numbered[0] = "1" if text_field == "1" else "id"
        keys = _keys(table.titles, text_field) or numbered
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        for number, row in zip(table.numbers.tolist(), rows, strict=True):
            yield Record(number, f"{table.place} {number}", dict(zip(keys, row, strict=True)))


def _keys(titles: list[str], text_field: str) -> list[str]:
    """A table's titles count in any case."""
    keys = [title.strip().lower() for title in titles]
    return [text_field if key == text_field.lower() else key for key in keys]
