"""Reads numbers from a table's cells, with either decimal mark and a spreadsheet's formatting."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NUMBER = re.compile(r"\s*-?[\d.,]+([eE][-+]?\d+)?\s*")

_MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|none|\?|-|\.)$"
_DECORATION = r'\p{Zs}*\p{Sc}\p{Zs}*|^["+\p{Zs}]+|["\p{Zs}]+$|\p{Zs}(\d{3}\b|%)'
_PLAIN = r"(?i)^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$|^-?inf(inity)?$"
_NUMERIC = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean


class Parsed(NamedTuple):
    values: np.ndarray
    """float64, with NaN where a cell is no number."""
    bad: np.ndarray
    """The cells that are neither a number nor a sign that one is missing."""


def is_numeric(kind: pa.DataType) -> bool:
    return any(is_kind(kind) for is_kind in _NUMERIC)


def parse(column: pa.ChunkedArray, mark: str | None) -> Parsed:
    """`mark` is the decimal mark. Without it, a number with a comma is bad."""
    kind, fine = column.type, np.zeros(len(column), bool)
    if is_numeric(kind):
        return Parsed(column.cast(pa.float64(), safe=False).to_numpy(), fine)
    if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return Parsed(np.full(len(column), np.nan), ~fine)
    try:
        if mark != ",":
            return Parsed(column.cast(pa.float64()).to_numpy(), fine)
    except pa.ArrowInvalid:
        pass
    text = pc.replace_substring(_bare(column), "\u2212", "-")
    for digit, truth in enumerate(("(?i)^false$", "(?i)^true$")):
        text = pc.replace_substring_regex(text, truth, str(digit))
    missing, percent = pc.match_substring_regex(text, _MISSING), pc.ends_with(text, "%")
    text = pc.utf8_rtrim(text, "%")
    text = _with_points(text, mark) if mark else text
    plain = pc.match_substring_regex(text, _PLAIN)
    values = pc.if_else(plain, text, "nan").cast(pa.float64()).to_numpy()
    return Parsed(values / np.where(percent.to_numpy(), 100, 1), ~pc.or_(plain, missing).to_numpy())


def is_text(column: pa.ChunkedArray, parsed: Parsed) -> bool:
    """Whether most cells are words. A number with an unclear comma is no word."""
    words = int(parsed.bad.sum())
    if words and pa.types.is_string(column.type):
        words -= _count(_bare(column), r"^-?\d{1,3}(,\d+)+$")
    return bool(2 * words > parsed.bad.sum() + np.count_nonzero(~np.isnan(parsed.values)))


def decimal_mark(cells: Sequence[pa.ChunkedArray], separator: str) -> str | None:
    """What the opening cells show. 1,234 alone shows nothing, unless fields end in semicolons."""
    opening = [chunk for column in cells for chunk in column[:200].chunks]
    sample = pa.chunked_array(opening, pa.string()).combine_chunks()
    sample = _bare(sample.filter(pc.match_substring_regex(sample, "[.,]")))
    points, commas = (_count(sample, _evidence(mark)) for mark in ".,")
    if points or commas:
        return "," if commas > points else "."
    return "," if separator == ";" and _count(sample, r"^-?\d+,\d+$") else None


def may_be_thousands(column: pa.ChunkedArray) -> np.ndarray:
    """The cells like 1.200."""
    return pc.match_substring_regex(_bare(column), r"^-?[1-9]\d{0,2}\.\d{3}$").to_numpy()


def _with_points(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Without marks between thousands. In a column that also has 0.5, 1.125 has no such mark."""
    group = ",."[mark == ","]
    decimals = rf"(\{mark}\d*)" + "?" * (not _count(text, _evidence(group)))
    grouped = pc.match_substring_regex(text, rf"^-?[1-9]\d{{0,2}}(\{group}\d{{3}})+{decimals}$")
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    return pc.replace_substring(text, mark, ".")


def _evidence(mark: str) -> str:
    """A pattern for the numbers in which `mark` can only be the decimal one."""
    group = ",."[mark == ","]
    sure = rf"^-?(0|\d{{4,}})\{mark}\d+|^-?\d+\{mark}(\d{{1,2}}|\d{{4,}})([eE%].*)?$"
    grouped = rf"^-?\d{{1,3}}((\{group}\d{{3}})+\{mark}\d+|(\{group}\d{{3}}){{2,}})%?$"
    return f"{sure}|{grouped}"


def _count(column: pa.ChunkedArray, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(column, pattern), min_count=0).as_py()


def _bare(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(column.fill_null(""), _DECORATION, r"\1")
