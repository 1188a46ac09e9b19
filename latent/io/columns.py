"""Sorts a table's columns into numbers, row names and labels, and says what it left out."""

import collections
import logging
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..errors import InputError, require_choice
from ..settings import Dense
from . import files, headers, numerals, parquet, sheets

_LABEL = re.compile(r"(?i)labels?|class|target")
_TOTAL = re.compile(r"(?i:grand total)|(Totals?|TOTALS?|Sum|SUM|Average):?")

log = logging.getLogger(__name__)


class Table(NamedTuple):
    values: np.ndarray
    """float64, with NaN where a cell is missing."""
    columns: tuple[str, ...]
    """Empty if there is no header."""
    names: tuple[str, ...] | None
    labels: np.ndarray | None
    where: Callable[[int], str]
    rest: "Rest"


class Rest(NamedTuple):
    """What it takes to write a table again with other values."""

    header: list[str]
    columns: list[int | pa.ChunkedArray]
    """For each column, its place among the values, or its cells if it is not one of them."""


class _Cells(NamedTuple):
    header: list[str]
    columns: list[pa.ChunkedArray]
    mark: str | None
    where: Callable[[int], str]
    indexes: Sequence[str] = ()
    """The titles of a data frame's index."""


class _Column(NamedTuple):
    cells: pa.ChunkedArray
    values: np.ndarray
    bad: np.ndarray
    is_text: bool


_Columns = dict[str, _Column]


def read(source: Any, settings: Dense, wanted: Sequence[str] = ()) -> Table:
    """From a file or a data frame. With a header, the `wanted` columns are taken by name."""
    is_file = isinstance(source, files.File)
    is_sheet = is_file and source.suffix != ".parquet"
    cells = _sheet(source, settings, wanted) if is_sheet else _frame(source, settings)
    if not cells.columns or not len(cells.columns[0]):
        raise InputError(f"{source if is_file else 'The table'} has no rows.")
    table = _by_title(cells)
    used, ids, labels = _asked(table, settings, wanted if cells.header else ())
    used, ids, labels = _completed(table, cells, settings, used, ids, labels)
    _require_numbers(table, used, cells.where)
    naming, labelling = _described(table, settings, used, ids, labels)
    places = {title: place for place, title in enumerate(used)}
    names = None if naming is None else map(sheets.unguarded, _strings(table[naming].cells))
    return Table(
        np.stack([table[title].values for title in used], 1),
        tuple(used) if cells.header else (),
        None if names is None else tuple(names),
        None if labelling is None else np.array(_strings(table[labelling].cells)),
        cells.where,
        Rest(cells.header, [places.get(title, column.cells) for title, column in table.items()]),
    )


def _frame(source: Any, settings: Dense) -> _Cells:
    table, index = parquet.indexed(source)
    row = f"{source}, row" if isinstance(source, files.File) else "Row"
    return _Cells(
        table.column_names, table.columns, settings.decimal, lambda i: f"{row} {i + 1}", index
    )


def _sheet(file: files.File, settings: Dense, wanted: Sequence[str]) -> _Cells:
    """The cells between any header and any row of totals."""
    cells, separator, line = sheets.read(file, settings.encoding, settings.header is not False)
    mark = settings.decimal or numerals.decimal_mark(cells, separator)
    top = [sheets.unguarded(column[0].as_py()) for column in cells]
    has_header = settings.header
    if has_header is None:
        has_header = bool(wanted and set(wanted) <= set(top)) or headers.is_header(cells, mark)
        if has_header is None:
            raise InputError(f"{line(0)}: {top!r:.60} may be a header or a row. Set `header`.")
        if not has_header:
            log.info(f"{line(0)}: read as a row. If it names the columns, set `header`.")
    if has_header and (repeated := _repeated(top)) is not None:
        raise InputError(
            f"{line(0)}: Two columns are called {repeated!r}. If that is no header, set `header`."
        )
    first, end = int(has_header), len(cells[0])
    last = next(filter(None, (column[-1].as_py() for column in cells)))
    if has_header and end > 3 and _TOTAL.fullmatch(last) and last not in top:
        log.warning(f"{file}: left out the last row, {last!r}, as a summary of the others.")
        end -= 1
    body = [column[first:end] for column in cells]
    found = _Cells(top * has_header, body, mark, lambda row: line(row + first))
    if separator == ";" and not mark:
        _require_clear_points(found)
    return found


def _require_clear_points(cells: _Cells) -> None:
    for column in cells.columns:
        if (unclear := numerals.may_be_thousands(column)).any():
            row = int(unclear.argmax())
            raise InputError(
                f"{cells.where(row)}: {column[row].as_py()!r} may hold thousands or decimals. "
                "Set `decimal` to . or ,"
            )


def _repeated(titles: Sequence[str]) -> str | None:
    return next((title for title, n in collections.Counter(titles).items() if n > 1), None)


def _by_title(cells: _Cells) -> _Columns:
    """Without a header, the titles are 1, 2 and so on."""
    if (repeated := _repeated(cells.header)) is not None:
        raise InputError(f"Two columns are called {repeated!r}.")
    titles = cells.header or [str(i + 1) for i in range(len(cells.columns))]
    table = {}
    for title, column in zip(titles, cells.columns, strict=True):
        parsed = numerals.parse(column, cells.mark)
        table[title] = _Column(column, *parsed, numerals.is_text(column, parsed))
    return table


def _asked(table: _Columns, settings: Dense, wanted: Sequence[str]) -> list[list[str]]:
    """The titles of the numbers, the row names and the labels, as far as the user gave them."""
    if not wanted:
        fields = settings.columns, settings.id_column, settings.label_column
        return [_named(table, field) for field in fields]
    for title in wanted:
        require_choice("column", title, table, "This table lacks the column")
    return [list(wanted), [title for title in table if title == settings.id_column], []]


def _named(table: _Columns, field: str | None) -> list[str]:
    """The titles in a setting, which has one, or several between commas."""
    titles = [field] if field in table else [t.strip() for t in (field or "").split(",") if t]
    for title in titles:
        require_choice("column", title, table)
    return titles


def _completed(
    table: _Columns, cells: _Cells, settings: Dense, used: list, ids: list, labels: list
) -> tuple[list[str], list[str], list[str]]:
    """Fills in, from the titles and the cells, what `_asked` left empty."""
    if not used and (axis := _square_axis(table)) is not None:
        used, ids = _others(table, [axis]), [axis]
    is_counted = not cells.header and len(table) > 1 and headers.counts_up(table["1"].values, 5)
    index, free = {*cells.indexes, *["1"] * is_counted}, _others(table, used)
    ids = ids or [title for title in free if headers.ID.fullmatch(title) or title in index]
    labels = labels or [title for title in free if _LABEL.fullmatch(title)]
    if not used:
        rest = _others(table, [*ids, *labels, *_named(table, settings.ignore), *cells.indexes])
        used = [title for title in rest if not (table[title].is_text or _is_empty(table[title]))]
    return used, ids, labels


def _require_numbers(table: _Columns, used: list[str], where: Callable[[int], str]) -> None:
    if not used:
        raise InputError(f"{where(0)}: no column holds numbers.")
    for title in used:
        if table[title].bad.any():
            row = int(table[title].bad.argmax())
            (cell,) = _strings(table[title].cells[row : row + 1])
            remedy = "Set `decimal` to . or ," if "," in cell else "Mend it, or set `ignore`."
            raise InputError(
                f"{where(row)}: {cell!r:.40} in column {title!r} is not a plain number. {remedy}"
            )


def _described(
    table: _Columns, settings: Dense, used: list[str], ids: list[str], labels: list[str]
) -> tuple[str | None, str | None]:
    """The titles of the row names and of the labels. It reports all that is left out."""
    texts = [title for title in _others(table, [*used, *labels]) if table[title].is_text]
    naming = next((t for t in [*ids, *texts] if _can_name(table[t].cells, t in ids)), None)
    if settings.id_column in table and naming != settings.id_column:
        raise InputError(f"The column {settings.id_column!r} has empty or repeated names.")
    labelling = next((t for t in [*labels, *texts] if t in labels or _is_few(table[t].cells)), None)
    notes = {naming: " (row names)", labelling: " (labels)"}
    if unused := [(t or "the first") + notes.get(t, "") for t in _others(table, used)]:
        log.info("Columns left out: %.1000s", ", ".join(unused))
    return naming, labelling


def _others(table: _Columns, taken: Sequence[str]) -> list[str]:
    known = set(taken)
    return [title for title in table if title not in known]


def _square_axis(table: _Columns) -> str | None:
    """The column that lists all the others, as in a table of similarities."""
    axis = next((title for title, column in table.items() if column.is_text), None)
    if axis is None or len(table[axis].cells) != len(table) - 1:
        return None
    return axis if {axis, *_strings(table[axis].cells)} == table.keys() else None


def _is_empty(column: _Column) -> bool:
    return bool(np.isnan(column.values).all() and not column.bad.any())


def _is_few(column: pa.ChunkedArray) -> bool:
    return 1 < len(set(_strings(column))) <= min(20, len(column) // 2)


def _can_name(column: pa.ChunkedArray, any_length: bool) -> bool:
    names = _strings(column)
    return (
        all(names) and len(set(names)) == len(names) and (any_length or max(map(len, names)) <= 80)
    )


def _strings(column: pa.ChunkedArray) -> list[str]:
    return [cell.replace("\n", " ").replace("\r", " ") for cell in parquet.strings(column)]
