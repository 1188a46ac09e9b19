"""Streams the rows of a table as opaque strings, as people and spreadsheets save it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import files, parquet, roles, separators

Row = tuple[int, list[str]]
"""A line's number and its fields."""


class Rows(NamedTuple):
    numbers: np.ndarray
    """Of the lines."""
    fields: pa.ListArray

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], first: int) -> Self:
        return cls(first + np.arange(len(rows)), pa.array(rows, pa.list_(pa.string())))

    @property
    def widths(self) -> np.ndarray:
        return np.diff(self.fields.offsets.to_numpy())

    def below(self, row: int) -> "Rows":
        return Rows(self.numbers[row + 1 :], self.fields[row + 1 :])

    def where(self, wanted: np.ndarray) -> "Rows":
        return self if wanted.all() else Rows(self.numbers[wanted], self.fields.filter(wanted))

    def column(self, position: int) -> pa.StringArray:
        """Every row must reach `position`."""
        return self.fields.values.take(self.fields.offsets.to_numpy()[:-1] + position)


def rows(
    file: files.File, least: int, encoding: str = "utf-8", whole_tail: bool = False
) -> Iterator[Row]:
    """The rows of `blocks`, one at a time."""
    for block in blocks(file, least, encoding, whole_tail):
        yield from zip(block.numbers.tolist(), block.fields.to_pylist(), strict=True)


def arranged(
    file: files.File, usual: Mapping[str, str], least: int, encoding: str, whole_tail: bool = False
) -> list[Row]:
    """The rows of a small table. Below a header, they have only the `usual` columns, in order."""
    found = list(rows(file, least, encoding, whole_tail))
    top = next((i for i, (_, row) in enumerate(found[:5]) if roles.is_header(row, usual)), None)
    if top is None:
        return [(number, row) for number, row in found if number]
    layout = roles.of(found[top][1], usual)
    order = [layout.index(role) for role in usual if role in layout]
    return [(n, [row[i] if i < len(row) else "" for i in order]) for n, row in found[top + 1 :]]


def blocks(
    file: files.File, least: int, encoding: str = "utf-8", whole_tail: bool = False
) -> Iterator[Rows]:
    """The rows that are neither empty nor comments, without empty fields at their ends.

    The separator gives most of the opening lines `least` fields. A Parquet file starts with its
    columns' names, as row 0. With `whole_tail`, spaces split off only `least` - 1 fields.
    """
    if file.suffix == ".parquet":
        yield from _parquet(file)
        return
    dialect = None
    for first, text in files.whole_lines(file, encoding):
        lines = pc.split_pattern(pa.array([text], pa.string()), "\n").values[:-1]
        numbers = first + np.arange(len(lines))
        if not (wanted := ~_is_remark(lines, first)).all():
            lines, numbers = lines.filter(wanted), numbers[wanted]
        if not len(lines):
            continue
        dialect = dialect or separators.find(lines[: separators.OPENING].to_pylist(), least)[0]
        splits = least - 1 if whole_tail and dialect.is_blanks else None
        found = Rows(numbers, _split(lines, text, dialect, splits))
        # A name may start with #, so a full row is a comment only with a space after the sign.
        is_comment = _mask(pc.starts_with(lines, "#")) & (found.widths < least)
        is_empty = (found.widths == 1) & (pc.binary_length(found.column(0)).to_numpy() == 0)
        if len((found := found.where(~(is_comment | is_empty))).numbers):
            yield found


def _is_remark(lines: pa.StringArray, first: int) -> np.ndarray:
    """Which lines are blank, comments, or Excel's opening `sep=`."""
    found = _mask(pc.starts_with(lines, "# ")) | _mask(pc.utf8_is_space(lines))
    found |= pc.binary_length(lines).to_numpy() == 0
    found[0] |= first == 1 and lines[0].as_py()[:-1] == "sep="
    return found


def _split(
    lines: pa.StringArray, text: str, dialect: separators.Dialect, splits: int | None
) -> pa.ListArray:
    """One field at least for each line. A step is passed over if the `text` has no need of it."""
    separator = dialect.separator
    if dialect.is_blanks:
        if "\t" in text or "  " in text:
            lines = pc.replace_substring_regex(lines, "[ \t]+", " ")
        return pc.split_pattern(pc.ascii_trim(lines, " "), " ", max_splits=splits)
    if dialect.quoted and '"' in text:
        joined = ["\n".join(dialect.split(line)) for line in lines.to_pylist()]
        lines, separator = pa.array(joined, pa.string()), "\n"
    fields = pc.split_pattern(pc.ascii_rtrim(lines, separator + " "), separator)
    if " " not in text:
        return fields
    return pa.ListArray.from_arrays(fields.offsets, pc.ascii_trim(fields.values, " "))


def _parquet(file: files.File) -> Iterator[Rows]:
    with parquet.opened(file) as (schema, batches):
        yield Rows.of([parquet.unindexed(schema.empty_table()).column_names], 0)
        first = 1
        for batch in batches:
            columns = [c.cast(pa.string()).fill_null("") for c in parquet.unindexed(batch).columns]
            if count := len(batch) * bool(columns):
                offsets = np.arange(count + 1, dtype=np.int32) * len(columns)
                fields = pa.ListArray.from_arrays(offsets, interleaved(columns))
                yield Rows(first + np.arange(count), fields)
            first += count


def interleaved(columns: Sequence[pa.Array]) -> pa.Array:
    """The cells, row after row."""
    order = np.arange(sum(map(len, columns))).reshape(len(columns), -1).T.ravel()
    return pa.concat_arrays(columns).take(order)


def _mask(truths: pa.BooleanArray) -> np.ndarray:
    return truths.to_numpy(zero_copy_only=False)
