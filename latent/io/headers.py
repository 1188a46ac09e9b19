"""Tells whether the first row of a table of numbers names its columns, even with numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from . import numerals

ID = re.compile(r"(?i:|id|index|key|name|unnamed: 0|__index_level_0__|.*[_ ]id)|.*[a-z]I[dD]")
"""The titles of a column of row names."""

_SAMPLE = 50


def is_header(cells: Sequence[pa.ChunkedArray], mark: str | None) -> bool | None:
    """None if the first row is unlike the others, and yet could be one of them."""
    parsed = [numerals.parse(column[:_SAMPLE], mark) for column in cells]
    numeric = [p for p in parsed if 2 * np.isfinite(p.values[1:]).sum() >= len(p.values) - 1]
    if not numeric:
        return bool(ID.fullmatch(cells[0][0].as_py()))
    rows, words = np.array([p.values for p in numeric]).T, np.array([p.bad[0] for p in numeric])
    rows = np.where(np.isinf(rows), np.nan, rows)
    if words.any():
        return None if _is_slip(rows, words) else True
    if ID.fullmatch(cells[0][0].as_py()) and _is_indexed(rows, parsed[0].values[1:]):
        return True
    if _is_positions(rows, any_start=len(numeric) < len(cells)) or _is_scale(rows):
        return True
    return None if _is_codes(rows) else False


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
    least = 3 if _is_alone_whole(rows) else 4
    others = sum(counts_up(row, least, any_start=True) for row in rows[1:])
    return counts_up(rows[0], least, any_start) and 2 * others < len(rows)


def _is_scale(rows: np.ndarray) -> bool:
    """Whether the first row rises, as years and wavelengths do, and lies apart from the others."""
    if len(rows) < 3 or rows.shape[1] < 2:
        return False
    top, rest = rows[0], rows[1:]
    years = np.asarray(np.isin(rows, np.arange(1800, 2101)).all(1))
    is_apart = not ((top.min() <= rest) & (rest <= top.max())).all(1).any()
    rises = np.asarray((np.diff(rows) > 0).all(1))
    is_marked = (years[0] and years.sum() == 1) or (len(top) >= 10 and rises.sum() == 1)
    return bool(rises[0] and is_apart and is_marked)


def _is_codes(rows: np.ndarray) -> bool:
    """Whether the first row is distinct whole numbers, above fractions or far from all the rest."""
    top, rest = rows[0], np.nan_to_num(rows[1:])
    if len(rest) < 2 or len(top) < 2 or (top % 1 != 0).any() or len(set(top)) < len(top):
        return False
    is_far = abs(top - np.median(rest, 0)) > 3 * np.ptp(rest, axis=0)
    return _is_alone_whole(rows) or bool(len(rest) >= 5 and is_far.all())


def _is_alone_whole(rows: np.ndarray) -> bool:
    """Whether the first row is whole, and most of the numbers in each other row are not."""
    fractions = (rows % 1 > 0).mean(1)
    return len(rows) > 2 and fractions[0] == 0 < fractions[1:].min() and fractions[1:].mean() > 0.5
