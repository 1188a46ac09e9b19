"""Reads the rows of a small-celled table as opaque strings, as people and spreadsheets save it."""

import csv
import itertools
from collections.abc import Iterator

from ..errors import InputError
from . import files

Row = tuple[int, list[str]]
"""A line's number and its fields."""


def rows(
    file: files.File, least: int, encoding: str = "utf-8", whole_tail: bool = False
) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without empty fields at their ends.

    The separator is the first of tab, semicolon, comma and space that gives most of the opening
    lines `least` fields. Quotes count only with semicolons and commas. A Parquet file starts
    with its columns' names. With `whole_tail`, spaces do not split what follows `least` - 1 fields.
    """
    if file.suffix == ".parquet":
        yield from _parquet(file)
        return
    lines = ((n, line) for n, line in files.lines(file, encoding) if line[:2] not in ("#", "# "))
    head = list(itertools.islice(lines, 50))
    for separator in "\t;, ":
        if 2 * sum(len(_split(line, separator)) >= least for _, line in head) >= len(head):
            break
    for number, line in itertools.chain(head, lines):
        fields = _split(line, separator)
        if whole_tail and separator == " ":
            fields[least - 1 :] = [" ".join(fields[least - 1 :])]
        while fields and not fields[-1]:
            fields.pop()
        # A name may start with #, so a full row is a comment only with a space after the sign.
        if fields and (line[0] != "#" or len(fields) >= least):
            yield number, fields


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return list(filter(None, line.replace("\t", " ").split(" ")))
    if separator != "\t" and '"' in line:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return [field.strip(" ") for field in fields] if " " in line else fields


def _parquet(file: files.File) -> Iterator[Row]:
    import pyarrow as pa  # noqa: PLC0415
    import pyarrow.parquet  # noqa: PLC0415

    with file.open() as stream:
        try:
            table = pa.parquet.read_table(stream)
            columns = [column.cast(pa.string()).fill_null("").to_pylist() for column in table]
        except pa.ArrowException as error:
            raise InputError(f"{file} cannot be read: {error}") from error
    yield 0, table.column_names
    yield from enumerate(map(list, zip(*columns, strict=True)), 1)
