"""Sorts a table's columns into numbers, row names and labels, and says what it left out."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, require_choice
from ..settings import Dense
from . import files, parquet, sheets

_ID = re.compile(r"(?i:|id|index|key|name|unnamed: 0|__index_level_0__|.*[_ ]id)|.*[a-z]I[dD]")
_LABEL = re.compile(r"(?i)labels?|class|target")
_TOTAL = re.compile(r"(?i:grand total)|(Totals?|TOTALS?|Sum|SUM|Average):?")
_MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|none|\?|-|\.)$"
_DECORATION = r'\p{Zs}*\p{Sc}\p{Zs}*|^["+\p{Zs}]+|["\p{Zs}]+$|\p{Zs}(\d{3}\b|%)'
_PLAIN = r"(?i)^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$|^-?inf(inity)?$"

log = logging.getLogger(__name__)


class Table(NamedTuple):
    values: np.ndarray
    """float64, with NaN where a cell is missing."""
    columns: tuple[str, ...]
    """Empty if there is no header."""
    names: tuple[str, ...] | None
    labels: np.ndarray | None
    where: Callable[[int], str]


def read(source: Any, settings: Dense, wanted: Sequence[str] = ()) -> Table:
    """From a file or a data frame. With a header, the `wanted` columns are taken by name."""
    index: list[str] = []
    if isinstance(source, files.File) and source.suffix != ".parquet":
        header, cells, mark, where = _sheet(source, settings, wanted)
    else:
        (table, index), mark = _indexed(parquet.table(source)), settings.decimal
        header, cells, where = table.column_names, table.columns, lambda i: f"Row {i + 1}"
    if not cells or not len(cells[0]):
        raise InputError(
            f"{source if isinstance(source, files.File) else 'The table'} has no rows."
        )
    titles = header or [str(i + 1) for i in range(len(cells))]
    by_title = dict(zip(titles, cells, strict=True))
    if len(by_title) < len(titles):
        repeated = next(title for title in titles if titles.count(title) > 1)
        raise InputError(
            f"Two columns are called {repeated!r}. If that is no header, set `header`."
        )

    def named(field: str | None) -> list[str]:
        names = (
            [field]
            if field in by_title
            else [*map(str.strip, filter(None, (field or "").split(",")))]
        )
        for name in names:
            require_choice("column", name, by_title)
        return names

    parsed = {title: _numbers(column, mark) for title, column in by_title.items()}
    is_text = {title: _is_text(by_title[title], *parsed[title]) for title in titles}
    if wanted and header:
        for name in wanted:
            require_choice("column", name, by_title, "This table lacks the column")
        used, ids, labels = list(wanted), [t for t in [settings.id_column] if t in by_title], []
    else:
        used, ids, labels = map(
            named, (settings.columns, settings.id_column, settings.label_column)
        )
    if not used and (axis := _square_axis(by_title, is_text)) is not None:
        used, ids = [t for t in titles if t != axis], [axis]
    counts_rows = not header and len(titles) > 1 and _counts_up(parsed[titles[0]][0], 5)
    free = _others(titles, used)
    ids = ids or [t for t in free if _ID.fullmatch(t) or t in index or (counts_rows and t == "1")]
    labels = labels or [t for t in free if _LABEL.fullmatch(t)]
    if not used:
        aside = {*ids, *labels, *named(settings.ignore), *(t for t in titles if t in index)}
        aside |= {t for t, (x, bad) in parsed.items() if np.isnan(x).all() and not bad.any()}
        used = [t for t in titles if not (t in aside or is_text[t])]
    if not used:
        raise InputError(f"{where(0)}: no column holds numbers.")
    for title in used:
        if (bad := parsed[title][1]).any():
            cell = by_title[title][int(bad.argmax())].as_py()
            remedy = "Set `decimal` to . or ," if "," in str(cell) else "Mend it, or set `ignore`."
            raise InputError(
                f"{where(int(bad.argmax()))}: {cell!r:.40} in column {title!r} is not a plain "
                f"number. {remedy}"
            )

    texts = [t for t in _others(titles, [*used, *labels]) if is_text[t]]
    naming = next((t for t in [*ids, *texts] if _can_name(by_title[t], t in ids)), None)
    if settings.id_column in by_title and naming != settings.id_column:
        raise InputError(f"The column {settings.id_column!r} has empty or repeated names.")
    few = min(20, len(cells[0]) // 2)
    labels += [t for t in texts if 1 < pc.count_distinct(by_title[t]).as_py() <= few]
    roles = {naming: " (row names)"} | dict.fromkeys(labels[:1], " (labels)")
    if unused := [(t or "the first") + roles.get(t, "") for t in _others(titles, used)]:
        log.info("Columns left out: %.1000s", ", ".join(unused))
    return Table(
        np.stack([parsed[title][0] for title in used], 1),
        tuple(used) if header else (),
        None if naming is None else tuple(map(sheets.unguarded, _strings(by_title[naming]))),
        np.array(_strings(by_title[labels[0]])) if labels else None,
        where,
    )


def numbers(column: pa.ChunkedArray) -> np.ndarray:
    """One column's values, with NaN for any cell that is not a clear number."""
    values, bad = _numbers(column, None)
    if bad.any() and column.type == pa.string():
        return _numbers(column, _decimal_mark([column.filter(bad)], ""))[0]
    return values


def _sheet(
    file: files.File, settings: Dense, wanted: Sequence[str]
) -> tuple[list[str], list[pa.ChunkedArray], str | None, Callable[[int], str]]:
    """Any header, the cells between it and any row of totals, the decimal mark, and their lines."""
    cells, separator, line = sheets.read(file, settings.encoding, settings.header is not False)
    if not cells:
        raise InputError(f"{file} has no rows.")
    mark = settings.decimal or _decimal_mark(cells, separator)
    top = [sheets.unguarded(column[0].as_py()) for column in cells]
    has_header = settings.header
    if has_header is None:
        has_header = bool(wanted and set(wanted) <= set(top)) or _has_header(cells, mark)
        if not has_header:
            log.info(f"{line(0)}: read as a row. If it names the columns, set `header`.")
    first, end = int(has_header), len(cells[0])
    last = next(filter(None, (column[-1].as_py() for column in cells)))
    if has_header and end > 3 and _TOTAL.fullmatch(last) and last not in top:
        log.warning(f"{file}: left out the last row, {last!r}, as a summary of the others.")
        end -= 1
    cells = [column[first:end] for column in cells]
    for column in cells if separator == ";" and not mark else ():
        unclear = pc.match_substring_regex(_bare(column), r"^-?[1-9]\d{0,2}\.\d{3}$").to_numpy()
        if unclear.any():
            row = int(unclear.argmax())
            raise InputError(
                f"{line(row + first)}: {column[row].as_py()!r} may hold thousands or decimals. "
                "Set `decimal` to . or ,"
            )
    return top * has_header, cells, mark, lambda row: line(row + first)


def _indexed(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """With any index from pandas as columns, and their titles. A range is stored as its ends."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if not (index and isinstance(index[0], dict)):
        return table, index
    rows = range(*(index[0][key] for key in ("start", "stop", "step")))
    if len(rows) != len(table) or rows == range(len(table)):
        return table, []
    return table.append_column(parquet.INDEX, pa.array(rows)), [parquet.INDEX]


def _others(titles: list[str], taken: Sequence[str]) -> list[str]:
    known = set(taken)
    return [title for title in titles if title not in known]


def _square_axis(by_title: dict[str, pa.ChunkedArray], is_text: dict[str, bool]) -> str | None:
    """The column that lists all the others, as in a table of similarities."""
    axis = next((title for title in by_title if is_text[title]), None)
    if axis is None or len(by_title[axis]) != len(by_title) - 1:
        return None
    return axis if {axis, *_strings(by_title[axis])} == by_title.keys() else None


def _numbers(column: pa.ChunkedArray, mark: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values, and which cells are neither a number nor a sign that one is missing."""
    kind, fine = column.type, np.zeros(len(column), bool)
    numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if any(is_kind(kind) for is_kind in numeric):
        return column.cast(pa.float64(), safe=False).to_numpy(), fine
    if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return np.full(len(column), np.nan), ~fine
    try:
        if mark != ",":
            return column.cast(pa.float64()).to_numpy(), fine
    except pa.ArrowInvalid:
        pass
    text = pc.replace_substring(_bare(column), "\u2212", "-")
    for digit, truth in enumerate(("(?i)^false$", "(?i)^true$")):
        text = pc.replace_substring_regex(text, truth, str(digit))
    missing, percent = pc.match_substring_regex(text, _MISSING), pc.ends_with(text, "%")
    text = pc.utf8_rtrim(text, "%")
    if mark:
        group = ",."[mark == ","]
        grouped = pc.match_substring_regex(
            text, rf"^-?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d*)?$"
        )
        text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
        text = pc.replace_substring(text, mark, ".")
    plain = pc.match_substring_regex(text, _PLAIN)
    values = pc.if_else(plain, text, "nan").cast(pa.float64()).to_numpy()
    return values / np.where(percent.to_numpy(), 100, 1), ~pc.or_(plain, missing).to_numpy()


def _is_text(column: pa.ChunkedArray, values: np.ndarray, bad: np.ndarray) -> bool:
    """Whether most cells are words. A number with an unclear comma is no word."""
    words = int(bad.sum())
    if words and pa.types.is_string(column.type):
        words -= pc.sum(pc.match_substring_regex(_bare(column), r"^-?\d{1,3}(,\d+)+$")).as_py()
    return 2 * words > bad.sum() + np.count_nonzero(values == values)


def _bare(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(column.fill_null(""), _DECORATION, r"\1")


def _decimal_mark(cells: list[pa.ChunkedArray], separator: str) -> str | None:
    """What the opening cells show. 1,234 alone shows nothing, unless fields end in semicolons."""
    sample = _bare(
        pa.chunked_array([c for column in cells for c in column[:200].chunks], pa.string())
    )

    def evidence(mark: str, group: str) -> int:
        sure = rf"^-?(0|\d{{4,}})\{mark}\d+|^-?\d+\{mark}(\d{{1,2}}|\d{{4,}})([eE%].*)?$"
        grouped = rf"^-?\d{{1,3}}((\{group}\d{{3}})+\{mark}\d+|(\{group}\d{{3}}){{2,}})%?$"
        return pc.sum(pc.match_substring_regex(sample, f"{sure}|{grouped}")).as_py()

    points, commas = evidence(".", ","), evidence(",", ".")
    if points or commas:
        return "," if commas > points else "."
    has_commas = pc.any(pc.match_substring_regex(sample, r"^-?\d+,\d+$")).as_py()
    return "," if separator == ";" and has_commas else None


def _has_header(cells: list[pa.ChunkedArray], mark: str | None) -> bool:
    """Whether text stands above numbers, or the first row counts up as years or positions do."""
    openings = [_numbers(column[:50], mark) for column in cells]
    openings = [(x, bad) for x, bad in openings if 2 * np.isfinite(x[1:]).sum() >= len(x) - 1]
    tops = [(x[0], bad[0]) for x, bad in openings]
    return (
        any(is_text for _, is_text in tops)
        or bool(_ID.fullmatch(cells[0][0].as_py()) and np.isfinite([x for x, _ in tops[1:]]).all())
        or _counts_up(np.array([x for x, _ in tops]), 4, any_start=len(tops) < len(cells))
        or _is_scale(np.array([x for x, _ in openings]).T)
    )


def _is_scale(rows: np.ndarray) -> bool:
    """Whether the first row rises, as years and wavelengths do, and lies apart from the others."""
    if len(rows) < 3 or rows.shape[1] < 2:
        return False
    top, rest = rows[0], rows[1:]
    years: Any = np.isin(rows, np.arange(1800, 2101)).all(1)
    is_apart = not ((top.min() <= rest) & (rest <= top.max())).all(1).any()
    rises: Any = (np.diff(rows) > 0).all(1)
    is_marked = (years[0] and years.sum() == 1) or (len(top) >= 10 and rises.sum() == 1)
    return bool(rises[0] and is_apart and is_marked)


def _counts_up(x: np.ndarray, least: int, any_start: bool = False) -> bool:
    return len(x) >= least and bool((np.diff(x) == 1).all()) and (any_start or x[0] in (0, 1))


def _can_name(column: pa.ChunkedArray, any_length: bool) -> bool:
    names = _strings(column)
    return (
        all(names) and len(set(names)) == len(names) and (any_length or max(map(len, names)) <= 80)
    )


def _strings(column: pa.ChunkedArray) -> list[str]:
    return ["" if cell is None else str(cell).replace("\n", " ") for cell in column.to_pylist()]
