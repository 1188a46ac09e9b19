"""Streams texts with their ids and labels: from JSON Lines, or a table with a column of text."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import InputError, suggest
from . import files, parquet, separators

TABLE_SUFFIXES = (".csv", ".tsv")

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TITLE_LINES = 10


class Record(NamedTuple):
    number: int
    """Of its first line, or in Parquet of its row."""
    where: str
    fields: Mapping[str, Any]


class _Header(NamedTuple):
    line: int
    dialect: separators.Dialect
    keys: list[str]


def read(file: files.File, encoding: str, text_field: str) -> Iterator[Record] | None:
    """None if the file holds no records: it is plain text, or a table without that column."""
    if file.suffix in _JSON_SUFFIXES:
        return _in_json(file, encoding)
    if file.suffix == ".parquet":
        return _in_parquet(file, text_field)
    if file.suffix not in TABLE_SUFFIXES:
        return None
    opening = list(itertools.islice(files.lines(file, encoding), separators.OPENING))
    header = _named(opening, file, text_field) or _numbered(opening, text_field)
    return header and _in_table(file, encoding, header)


def text_of(fields: Mapping, field: str, where: str) -> str:
    if not isinstance(fields.get(field), str):
        hint = suggest(field, {str(key) for key in fields} - {field})
        raise InputError(f"{where}: there is no string {field!r}; set text_field.{hint}")
    return fields[field].replace("\n", " ")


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


def _in_parquet(file: files.File, text_field: str) -> Iterator[Record]:
    with parquet.opened(file) as (schema, batches):
        keys = _keys(schema.names, text_field)
        rows = (row for batch in batches for row in batch.rename_columns(keys).to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record(number, f"{file}, row {number}", row)


def _keys(titles: list[str], text_field: str) -> list[str]:
    """A table's titles count in any case."""
    keys = [title.strip().lower() for title in titles]
    return [text_field if key == text_field.lower() else key for key in keys]


def _named(opening: list[tuple[int, str]], file: files.File, text_field: str) -> _Header | None:
    """The first line with a column of that name, split in the way that gives it most columns."""
    dialects = [separators.COMMAS, separators.SEMICOLONS]
    dialects.insert(0 if file.suffix == ".tsv" else 2, separators.TABS)
    for number, line in opening[:_TITLE_LINES]:
        each = [*dialects, separators.find([line])[0]] if "\t" in line else dialects
        found = [_Header(number, d, _keys(d.split(line), text_field)) for d in each]
        if found := [header for header in found if text_field in header.keys]:
            return max(found, key=lambda header: len(header.keys))
    return None


def _numbered(opening: list[tuple[int, str]], text_field: str) -> _Header | None:
    """With no header, the columns are 1, 2 and so on, and the first holds the ids."""
    dialect, width = separators.find([line for _, line in opening])
    dialect, width = (separators.COMMAS, 1) if dialect.separator == " " else (dialect, width)
    keys = [str(i + 1) for i in range(width)]
    if text_field not in keys:
        return None
    return _Header(0, dialect, keys if text_field == "1" else ["id", *keys[1:]])


def _in_table(file: files.File, encoding: str, header: _Header) -> Iterator[Record]:
    texts = (text.split("\n")[:-1] for _, text in files.whole_lines(file, encoding))
    lines = itertools.islice(itertools.chain.from_iterable(texts), header.line, None)
    width = len(header.keys)
    for number, row in header.dialect.numbered((line + "\n" for line in lines), file, header.line):
        where = f"{file}, line {number}"
        cells = [cell.strip() for cell in ([", ".join(row)] if width == 1 else row)]
        if not any(cells) or (len(cells) < width and cells[0].startswith("# ")):
            continue
        if any(cells[width:]) or any(header.keys[len(cells) :]):
            raise InputError(f"{where}: expected {width} fields, found {len(cells)}.")
        yield Record(number, where, dict(zip(header.keys, cells, strict=False)))
