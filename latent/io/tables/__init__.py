"""Tables as people save them, in text, a workbook, Parquet or Python's objects."""

import collections
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from .. import files, formats, parquet
from . import delimited, headers, numerals, roles, workbooks
from .delimited import Block, Reading

Row = tuple[int, list[str]]
"""A line's number and its fields."""

log = logging.getLogger(__name__)


class NoRows(InputError):
    """A table is empty, as one of several shards may be."""


class Table(NamedTuple):
    """All of a table's rows, or some that follow one another."""

    titles: list[str]
    """Empty if there is no header."""
    columns: list[pa.ChunkedArray]
    numbers: np.ndarray
    """Of the lines or rows."""
    place: str = "Row"
    separator: str = ""
    is_counted: bool = False
    """Whether a line with one number stood above the rows."""

    def where(self, row: int) -> str:
        return f"{self.place} {self.numbers[row]}"

    def filled(self) -> list[int]:
        """The columns that have a title or a cell."""
        return [
            i
            for i, column in enumerate(self.columns)
            if any(self.titles[i : i + 1])
            or column.type != pa.string()
            or pc.max(pc.binary_length(column)).as_py()
        ]

    def decimal_mark(self, columns: Sequence[pa.ChunkedArray]) -> str | None:
        """What those columns show. Between semicolons, 1.200 alone could mean either."""
        texts = [column for column in columns if column.type == pa.string()]
        mark = numerals.decimal_mark(texts, self.separator)
        for column in texts if self.separator == ";" and not mark else ():
            if (unclear := numerals.may_be_thousands(column)).any():
                row = int(unclear.argmax())
                raise InputError(
                    f"{self.where(row)}: {column[row].as_py()!r} may hold thousands or decimals. "
                    "Set `decimal` to . or ,"
                )
        return mark


def read(file: files.File, reading: Reading) -> Table:
    """All of a file of text or a workbook, without its empty columns."""
    if not (parts := list(stream(file, reading))):
        raise NoRows(f"{file} holds no rows.")
    columns = [
        pa.chunked_array([chunk for column in pieces for chunk in column.chunks])
        for pieces in zip(*(part.columns for part in parts), strict=True)
    ]
    table = parts[0]._replace(columns=columns, numbers=np.concatenate([p.numbers for p in parts]))
    kept = table.filled()
    titles = [table.titles[i] for i in kept if table.titles]
    return table._replace(titles=titles, columns=[columns[i] for i in kept])


def stream(source: Any, reading: Reading) -> Iterator[Table]:
    """Some rows at a time, of a file, a data frame, an array or any rows. No part is empty."""
    if not isinstance(source, files.File):
        parts, place = parquet.in_memory(source), "Row"
    elif formats.of(source) == "Parquet":
        parts, place = parquet.in_file(source), f"{source}, row"
    else:
        yield from _headed(source, reading)
        return
    first = 1
    for part in filter(len, parts):
        titles = part.column_names
        is_titled = reading.header is not False and titles != list(map(str, range(len(titles))))
        yield Table(titles * is_titled, part.columns, first + np.arange(len(part)), place)
        first += len(part)


def rows(file: files.File, encoding: str = "utf-8", splits: int | None = None) -> Iterator[Row]:
    """Of any lengths, without the empty cells that end them. Parquet's titles are row 0."""
    if formats.of(file) == "Parquet":
        for part in stream(file, Reading()):
            yield from [(0, part.titles)] * (part.numbers[0] == 1 and bool(part.titles))
            cells = zip(*map(parquet.strings, part.columns), strict=True)
            yield from zip(part.numbers.tolist(), map(list, cells), strict=True)
        return
    for block in _blocks(file, Reading("names", encoding, splits=splits)):
        found, widths = block.fields.to_pylist(), block.filled_widths
        for row in np.flatnonzero(widths < block.widths).tolist():
            del found[row][max(1, widths[row]) :]
        yield from zip(block.numbers.tolist(), found, strict=True)


def arranged(
    file: files.File, usual: Mapping[str, str], encoding: str, splits: int | None = None
) -> list[Row]:
    """The rows of a small table. Below a header, they have only the `usual` columns, in order."""
    found = list(rows(file, encoding, splits))
    opening = [row for _, row in found[: delimited.TITLE_LINES]]
    if (top := headers.place(opening, lambda row: roles.is_header(row, usual))) is None:
        return [(number, row) for number, row in found if number]
    layout = roles.of(opening[top], usual)
    order = [layout.index(role) for role in usual if role in layout]
    return [(n, [row[i] if i < len(row) else "" for i in order]) for n, row in found[top + 1 :]]


def interleaved(columns: Sequence[pa.Array]) -> pa.Array:
    """The cells, row after row."""
    order = np.arange(sum(map(len, columns))).reshape(len(columns), -1).T.ravel()
    return pa.concat_arrays(columns).take(order)


def _blocks(file: files.File, reading: Reading) -> Iterator[Block]:
    if (kind := formats.of(file)) == "workbook":
        return workbooks.blocks(file)
    if kind not in ("text", "KONECT", "OpenKE", "adjacency list") and reading.holds != "prose":
        formats.refuse(file, kind)
    return delimited.blocks(file, reading)


def _headed(file: files.File, reading: Reading) -> Iterator[Table]:
    """The rows below any title and header."""
    blocks = _blocks(file, reading)
    if (head := next(blocks, None)) is None:
        return
    opening = head.widths[: delimited.OPENING].tolist()
    width = collections.Counter(reversed(opening)).most_common(1)[0][0]
    needed = int(head.filled_widths[head.widths == width].max())
    above = head.fields[: delimited.TITLE_LINES].tolist()
    of_names = reading.holds == "names"
    known = None if reading.header is False else headers.place(above, reading.is_titles, of_names)
    start = _title_rows(head, width, needed) if known is None else known
    for line, row in zip(head.numbers[:start], head.fields[:start].tolist(), strict=True):
        log.info(f"{file}, line {line}: left out as a title: {' '.join(row).strip()!r:.60}")
    is_counted = start == 1 and "".join(above[0]).isdecimal()

    line, top, body = head.numbers[start], head.fields[start].as_py(), head.onward(start + 1)
    if reading.holds == "prose" and known is not None:
        width, needed = len(top), int(head.filled_widths[start])
    elif len(top) == needed - 1 and headers.is_distinct(body.columns(1)[0]):
        top = ["", *top]  # R gives the column of row names no title.
    width = max(width, len(top))
    top += [""] * (width - len(top))
    has_header = True if known is not None else reading.header and not is_counted
    if has_header is None:
        has_header = headers.is_header(top, body.columns(width), of_names, head.separator)
    doubt = f"{file}, line {line}: {top!r:.60} may be a header or a row."
    if reading.holds == "numbers" and reading.header is None and not has_header:
        if has_header is None:
            raise InputError(f"{doubt} Set `header`.")
        log.info(f"{file}, line {line}: read as a row. If it names the columns, set `header`.")

    form = Table(top * bool(has_header), [], np.zeros(0), f"{file}, line", head.separator)
    form = form._replace(is_counted=is_counted)
    blocks = itertools.chain([body if has_header else head.onward(start)], blocks)
    least = 1 if of_names else needed  # Their reader knows which cells it needs.
    parts = (_even(block, form, least, width) for block in blocks if len(block.numbers))
    yield from _doubting(parts, top, doubt) if has_header is None else parts


def _title_rows(head: Block, width: int, needed: int) -> int:
    """How many rows stand above the table: remarks, and those that are too short for it."""
    for start in range(len(head.numbers) - 1):
        row = head.fields[start].as_py()
        is_lone = row[0] and not any(row[1:]) and not numerals.NUMBER.fullmatch(row[0])
        is_apart = needed > 2 or (needed == 2 and head.numbers[start + 1] > head.numbers[start] + 1)
        is_remark = row[0].startswith(("#", "%")) and len(row) != width
        is_short = len(row) < needed - 1 + (needed == 2)
        if not (is_short or is_remark or (is_lone and is_apart and start < 5)):
            return start
    return len(head.numbers) - 1


def _even(block: Block, form: Table, least: int, width: int) -> Table:
    uneven = block.widths < least
    if (block.widths > width).any():
        uneven |= block.filled_widths > width
    if uneven.any():
        row = int(uneven.argmax())
        raise InputError(
            f"{form.place} {block.numbers[row]}: expected {width} fields, as on the other lines, "
            f"and found {block.widths[row]}. Mend it, or put quotes around a field that is split."
        )
    return form._replace(columns=block.columns(width), numbers=block.numbers)


def _doubting(parts: Iterable[Table], top: list[str], doubt: str) -> Iterator[Table]:
    """Passes the rows on. A later one that shares a name with the first shows it to be a row."""
    count, stands_alone = 0, True
    for part in parts:
        stands_alone = stands_alone and not (count and headers.shares_names(top, part.columns))
        count += len(part.numbers)
        yield part
    if stands_alone and count > 21:
        raise InputError(f"{doubt} Set `header`.")
    if stands_alone:
        log.warning(f"{doubt} It is read as a row, unless `header` is set.")
