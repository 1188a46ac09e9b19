"""The one rule for a table's header.

A row with the titles that are looked for is the header. Otherwise the first row is a header if it
has words above numbers, and a row if it is like the others. If neither, the user is asked.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import numerals

ID = re.compile(r"(?i:|id|index|key|name|unnamed: 0|__index_level_0__|.*[_ ]id)|.*[a-z]I[dD]")
"""The titles of a column of row names."""

_SAMPLE = 50

Columns = Sequence[pa.ChunkedArray]


def place(
    rows: Sequence[list[str]], is_titles: Callable[[list[str]], bool], of_names: bool = True
) -> int | None:
    """Of the row with the titles that are looked for. Below a full row of names, it is data."""
    for top, row in enumerate(rows):
        if is_titles(row):
            return top
        if of_names and sum(map(bool, row)) >= max(2, sum(map(bool, rows[-1]))):
            break
    return None


def is_header(top: list[str], below: Columns, of_names: bool, separator: str) -> bool | None:
    """None if the row is unlike those below, and yet could be one of them."""
    has_corner = not top[0] and len(top) > 2 and all(top[1:])
    if of_names and has_corner and is_distinct(below[0]):
        return True  # As pandas saves an index.
    is_positions = top == list(map(str, range(len(top))))
    if of_names and not (len(below[0]) and (is_positions or not shares_names(top, below))):
        return False
    sample = [column[:_SAMPLE] for column in below]
    chunks = [c for t, rest in zip(top, sample, strict=True) for c in (pa.array([t]), *rest.chunks)]
    cells = pa.chunked_array([pa.concat_arrays(chunks)])
    commas = cells.filter(pc.match_substring(cells, ","))
    parsed = numerals.parse(
        cells, numerals.decimal_mark([commas], separator) if len(commas) else None
    )
    values, bad = (x.reshape(len(top), -1).T for x in parsed)
    values = np.where(np.isinf(values), np.nan, values)
    numeric = 2 * np.isfinite(values[1:]).sum(0) >= len(values) - 1
    rows, words = values[:, numeric], bad[0, numeric]
    if of_names:
        if words.any() or (is_positions and bad[1:].all(0).any()):
            return True
        return None if bad[0].any() else False
    if not numeric.any():
        pairs = zip(top, sample, strict=True)
        is_above_vectors = (str(rest[0]).startswith("[") and "[" not in x for x, rest in pairs)
        return bool(ID.fullmatch(top[0])) or any(is_above_vectors)
    if words.any():
        return None if _is_slip(rows, words) else True
    if ID.fullmatch(top[0]) and _is_indexed(rows, values[1:, 0]):
        return True
    if _is_positions(rows, any_start=not numeric.all()) or _is_scale(rows):
        return True
    return None if _stands_out(rows) else False


def shares_names(top: list[str], below: Columns) -> bool:
    names = pa.array([*filter(None, top)], pa.string())
    return any(pc.any(pc.is_in(column, names)).as_py() for column in below)


def is_distinct(column: pa.ChunkedArray) -> bool:
    """Whether it could name the rows."""
    return len(pc.unique(column.filter(pc.not_equal(column, "")))) == len(column)


def counts_up(x: np.ndarray, least: int, any_start: bool = False) -> bool:
    return len(x) >= least and bool((x[1:] == x[:-1] + 1).all()) and (any_start or x[0] in (0, 1))


def _is_slip(rows: np.ndarray, words: np.ndarray) -> bool:
    """Whether a few words stand among fractions in no order, as in a row with a mistyped cell."""
    others = rows[0, ~words]
    is_irregular = (others % 1 > 0).any() and (np.diff(others) <= 0).any()
    return bool(len(rows) > 1 and 2 * words.sum() < len(words) and is_irregular)


def _is_indexed(rows: np.ndarray, index: np.ndarray) -> bool:
    """Whether a first cell that is blank, or says `id`, is a title and no missing number."""
    titles = rows[0, 1:]
    is_regular = not (titles % 1 > 0).any() or (len(titles) > 3 and (np.diff(titles) > 0).all())
    return bool(np.isfinite(titles).all() and (is_regular or not (index % 1 > 0).any()))


def _is_positions(rows: np.ndarray, any_start: bool) -> bool:
    """Whether the first row alone counts up. Among whole numbers, three may do so by chance."""
    least = 3 if _is_rounder(rows) else 4
    others = sum(counts_up(row, least, any_start=True) for row in rows[1:])
    return counts_up(rows[0], least, any_start) and 2 * others < len(rows)


def _is_scale(rows: np.ndarray) -> bool:
    """Whether the first row is in order, as years and wavelengths are, and lies apart."""
    if len(rows) < 3 or rows.shape[1] < 2:
        return False
    top, rest, ordered = rows[0], rows[1:], _are_ordered(rows)
    years = np.asarray(np.isin(rows, np.arange(1800, 2101)).all(1))
    is_apart = not ((top.min() <= rest) & (rest <= top.max())).all(1).any()
    is_marked = (years[0] and years.sum() == 1) or (len(top) >= 10 and ordered.sum() == 1)
    return bool(ordered[0] and is_apart and is_marked)


def _stands_out(rows: np.ndarray) -> bool:
    """Whether the first row is whole or in order, and unlike the rest in size, digits or steps."""
    top, rest = rows[0], np.nan_to_num(rows[1:])
    if len(rest) < 2 or len(top) < 2 or len(set(top)) < len(top):
        return False
    is_far = len(rest) >= 5 and (abs(top - np.median(rest, 0)) > 3 * np.ptp(rest, axis=0)).all()
    even = np.isclose(np.diff(rows, 2), 0).all(1) | np.isclose(rows[:, 1:], 2 * rows[:, :-1]).all(1)
    is_unlike = is_far or _is_rounder(rows) or (len(top) > 3 and even[0] and even.sum() == 1)
    return bool(is_unlike and (_are_ordered(rows)[0] or not (top % 1).any()))


def _are_ordered(rows: np.ndarray) -> np.ndarray:
    return np.asarray((np.diff(rows) > 0).all(1) | (np.diff(rows) < 0).all(1))


def _is_rounder(rows: np.ndarray) -> bool:
    """Whether most numbers in the other rows have decimals beyond those of the first row."""
    for decimals in (0, 2):
        finer = (abs(rows - rows.round(decimals)) > 0).mean(1)
        if len(rows) > 2 and finer[0] == 0 < finer[1:].min() and finer[1:].mean() > 0.5:
            return True
    return False
