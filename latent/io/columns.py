"""Sorts a table's columns into numbers, row names and labels, and says what it left out."""

import collections
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, require_choice
from ..settings import Dense
from . import files, formats, parquet, sheets, tables
from .tables import headers, numerals

_LABEL = re.compile(r"(?i)labels?|class|target")
_PRINTED = re.compile(r"\[[-+\de,\s]*\.[-+.\de,\s]*\]")
_SPARK = ["type", "size", "indices", "values"]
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
    indexes: Sequence[str]
    """The titles of a data frame's index."""
    vectors: Mapping[str, list[str]] = {}
    """The titles that each column of vectors has become."""


class _Column(NamedTuple):
    cells: pa.ChunkedArray
    values: np.ndarray
    bad: np.ndarray
    is_text: bool


_Columns = dict[str, _Column]


def read(source: Any, settings: Dense, wanted: Sequence[str] = ()) -> Table:
    """From a file or a data frame. With a header, the `wanted` columns are taken by name."""
    is_file = isinstance(source, files.File)
    is_sheet = is_file and formats.of(source) != "Parquet"
    cells = _sheet(source, settings, wanted) if is_sheet else _frame(source, settings)
    if not cells.columns or not len(cells.columns[0]):
        raise tables.NoRows(f"{source if is_file else 'The table'} has no rows.")
    cells = _expanded(cells, is_chosen=bool(wanted or settings.columns or settings.ignore))
    table = _by_title(cells)
    used, ids, labels = _asked(table, cells, settings, wanted if cells.header else ())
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
    titles, columns = table.column_names, table.columns
    return _Cells(titles, columns, settings.decimal, lambda i: f"{row} {i + 1}", index)


def _expanded(cells: _Cells, is_chosen: bool) -> _Cells:
    """A column of vectors becomes a column for each of their places. An absent one is missing."""
    header, columns, vectors = [], [], {}
    for title, column in zip(cells.header or [""] * len(cells.columns), cells.columns, strict=True):
        lists = _lists(column)
        lengths = [] if lists is None else pc.unique(pc.list_value_length(lists).drop_null())
        if len(lengths) == 1 and (dim := lengths[0].as_py()):
            vectors[title] = [f"{title}[{i}]" for i in range(dim)]
            columns += [pc.list_element(lists, i) for i in range(dim)]
        elif (
            len(lengths) > 1 and re.search(": (float|double)>", str(column.type)) and not is_chosen
        ):
            raise InputError(
                f"The vectors in column {title!r:.40} differ in length. Mend them, or set `ignore`."
            )
        else:
            columns.append(column)
        header += vectors.get(title, [title])
    cells = cells._replace(columns=columns)
    return cells._replace(header=header, vectors=vectors) if cells.header else cells


def _lists(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Of numbers: as they are, in Spark's vectors, or printed in brackets, as pandas saves them."""
    if column.type == pa.string() and _PRINTED.fullmatch(column[0].as_py() or ""):
        inner = pc.if_else(pc.equal(column, ""), None, pc.ascii_trim(column, "[] \n"))
        return pc.split_pattern_regex(inner, r"[,\s]+")
    if pa.types.is_struct(column.type) and column.type.names == _SPARK:
        is_dense = pc.all(pc.equal(pc.struct_field(column, "type"), 1)).as_py()
        return pc.struct_field(column, "values") if is_dense else None
    is_list = re.match(r"\w*list<", str(column.type))
    return column if is_list and numerals.is_numeric(column.type.value_type) else None


def _sheet(file: files.File, settings: Dense, wanted: Sequence[str]) -> _Cells:
    """The cells between any header and any row of totals."""

    def is_titles(row: list[str]) -> bool:
        return bool(wanted) and set(wanted) <= set(map(sheets.unguarded, row))

    table = tables.read(
        file, tables.Reading("numbers", settings.encoding, settings.header, is_titles)
    )
    titles, cells = list(map(sheets.unguarded, table.titles)), table.columns
    last = next(filter(None, (column[-1].as_py() for column in cells)), "")
    if titles and len(cells[0]) > 2 and _TOTAL.fullmatch(last) and last not in titles:
        log.warning(f"{file}: left out the last row, {last!r}, as a summary of the others.")
        cells = [column[:-1] for column in cells]
    return _Cells(titles, cells, settings.decimal or table.decimal_mark(cells), table.where, ())


def _by_title(cells: _Cells) -> _Columns:
    """Without a header, the titles are 1, 2 and so on."""
    for title, count in collections.Counter(cells.header).items():
        if count > 1:
            raise InputError(
                f"Two columns are called {title!r:.40}. Rename one, or set `header` to false."
            )
    titles = cells.header or [str(i + 1) for i in range(len(cells.columns))]
    table = {}
    for title, column in zip(titles, cells.columns, strict=True):
        parsed = numerals.parse(column, cells.mark)
        table[title] = _Column(column, *parsed, numerals.is_text(column, parsed))
    return table


def _asked(
    table: _Columns, cells: _Cells, settings: Dense, wanted: Sequence[str]
) -> list[list[str]]:
    """The titles of the numbers, the row names and the labels, as far as the user gave them."""
    if not wanted:
        fields = settings.columns, settings.id_column, settings.label_column
        return [_named(table, cells, field) for field in fields]
    for title in wanted:
        require_choice("column", title, table, "This table lacks the column")
    return [list(wanted), [title for title in table if title == settings.id_column], []]


def _named(table: _Columns, cells: _Cells, field: str | None) -> list[str]:
    """The titles in a setting, which has one, or several between commas."""
    titles = [field] if field in table else [t.strip() for t in (field or "").split(",") if t]
    titles = [place for title in titles for place in cells.vectors.get(title, [title])]
    for title in titles:
        require_choice("column", title, table)
    return titles


def _completed(
    table: _Columns, cells: _Cells, settings: Dense, used: list, ids: list, labels: list
) -> tuple[list[str], list[str], list[str]]:
    """Fills in, from the titles and the cells, what `_asked` left empty."""
    ignored = _named(table, cells, settings.ignore)
    vectors = [title for title, places in cells.vectors.items() if places[0] not in ignored]
    if not used and len(vectors) > 1:
        raise InputError(f"The columns {', '.join(vectors):.200} all hold vectors. Set `columns`.")
    used = used or [place for title in vectors for place in cells.vectors[title]]
    if not used and (axis := _square_axis(table)) is not None:
        used, ids = _others(table, [axis]), [axis]
    is_counted = not cells.header and len(table) > 1 and headers.counts_up(table["1"].values, 5)
    index, free = {*cells.indexes, *["1"] * is_counted}, _others(table, used)
    ids = ids or [title for title in free if headers.ID.fullmatch(title) or title in index]
    labels = labels or [title for title in free if _LABEL.fullmatch(title)]
    if not used:
        rest = _others(table, [*ids, *labels, *ignored, *cells.indexes])
        used = [title for title in rest if not (table[title].is_text or _is_empty(table[title]))]
    return used, ids, labels


def _require_numbers(table: _Columns, used: list[str], where: Callable[[int], str]) -> None:
    if not used:
        raise InputError(f"{where(0)}: no column holds numbers. See `ignore`.")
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
        raise InputError(
            f"The column {settings.id_column!r} has empty or repeated names. Set `id_column` to "
            "another, or leave it unset."
        )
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
