"""Tables with named columns, as people and spreadsheets save them. Every cell is read as text."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from . import files, separators

_FORMULA = r"'*([=+\-@]|[#%] )"
"""What a spreadsheet would run, or a reader take for a comment."""

log = logging.getLogger(__name__)


class Sheet(NamedTuple):
    """The cells below any title. The first row may be a header."""

    cells: list[pa.ChunkedArray]
    separator: str
    where: Callable[[int], str]
    """Names the file and line of a row."""


def read(file: files.File, encoding: str = "utf-8", marked_header: bool = False) -> Sheet:
    """The separator is whichever of tab, semicolon and comma splits lines most evenly, or space.

    With `marked_header`, a line such as `# of rooms,price` right above numbers is no comment.
    """
    if file.suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{file} is a workbook. Save its sheet as CSV.")
    text = "".join(block for _, block in files.blocks(file, encoding))
    opening = [line for line in itertools.islice(io.StringIO(text), 60) if not _is_blank(line)]
    if not opening:
        raise InputError(f"{file} holds no rows.")
    separator, width = separators.find(opening)
    if separator == " ":
        text, separator = re.sub(r"(?m)^[#%] .*|^[ \t]+|[ \t]+$", "", text), "\t"
        text = re.sub(r"[ \t]+", "\t", text)
    start, skipped = 0, 0
    for line, below in itertools.pairwise(itertools.chain(io.StringIO(text), [""])):
        fields: list[str] = next(separators.reader([line], separator), [])
        if marked_header and _is_comment(line) and _heads(fields, below, separator, width):
            text = "'" + text[start:]
            break
        is_title = width > 2 and sum(map(bool, fields)) == 1 and fields[0] and skipped < 5
        if not (_is_blank(line) or is_title or (len(fields) < width - 1 + (width == 2))):
            # A header that is one short leaves out the column of row names.
            text = separator * (len(fields) == width - 1) + text[start:]
            break
        start, skipped = start + len(line), skipped + 1
        if not _is_blank(line):
            log.info(f"{file}, line {skipped}: left out as a title: {line.strip()!r:.60}")

    def line_of(is_wanted: Callable[[int, list[str]], bool]) -> str:
        reader = separators.reader(io.StringIO(text), separator)
        records = (row for row in reader if any(map(str.strip, row)) and not _is_comment(row[0]))
        any(itertools.starmap(is_wanted, enumerate(records)))
        return f"{file}, line {skipped + reader.line_num}"

    try:
        table = _parse(text, separator, width)
    except pa.ArrowInvalid as error:
        where = line_of(lambda _, row: len(row) != width)
        raise InputError(f"{where}: expected {width} fields, as on the other lines.") from error
    cells = [pc.utf8_trim_whitespace(column) for column in table]
    filled = np.any([pc.not_equal(column, "").to_numpy() for column in cells], 0)
    if (comments := pc.match_substring_regex(cells[0], "^[#%] ").to_numpy()).any():
        first = cells[0][int(comments.argmax())].as_py()
        log.warning(f"{file}: left out {comments.sum()} rows as comments, such as {first!r:.40}.")
    filled &= ~comments
    cells = cells if filled.all() else [column.filter(filled) for column in cells]
    cells = [column for column in cells if pc.any(pc.not_equal(column, "")).as_py()]
    return Sheet(cells, separator, lambda row: line_of(lambda number, _: number == row))


def write(
    stream: IO[bytes], names: Sequence[str], columns: Sequence[str], values: Iterable, tabs: bool
) -> None:
    """A header and a named row each. Text that a spreadsheet would run gets a leading quote."""
    ids = next(name for name in ("id", "_id", "row_id") if name not in columns)
    if tabs and (unfit := next((name for name in (*names, *columns) if "\t" in name), None)):
        raise InputError(f"A tab-separated file cannot hold the name {unfit!r}. Use .csv.")
    text = io.TextIOWrapper(stream, "utf-8", newline="")  # type: ignore[type-var]
    writer = csv.writer(text, **separators.dialect("\t" if tabs else ","), lineterminator="\n")
    writer.writerow(map(_guarded, (ids, *columns)))
    for name, row in zip(names, values, strict=True):
        writer.writerow([_guarded(name), *pa.array(row).cast(pa.string()).to_pylist()])
    text.detach()


def unguarded(cell: str) -> str:
    """A name as it was before `write`."""
    return re.sub(f"^'(?={_FORMULA})", "", cell)


def _guarded(name: str) -> str:
    return re.sub(f"^(?={_FORMULA})", "'", name)


def _heads(fields: list[str], below: str, separator: str, width: int) -> bool:
    """Whether `fields` are a full row of words, above a row that has a number."""
    numbers = (
        any(re.fullmatch(r"\s*-?[\d.,]+([eE][-+]?\d+)?\s*", cell) for cell in row)
        for row in (fields, next(separators.reader([below], separator), []))
    )
    return len(fields) == width > 1 and not _is_comment(below) and [*numbers] == [False, True]


def _parse(text: str, separator: str, width: int) -> pa.Table:
    names, quoted = list(map(str, range(width))), separator != "\t"
    return pa.csv.read_csv(
        pa.py_buffer(text.encode()),
        pa.csv.ReadOptions(column_names=names, block_size=1 << 24),
        pa.csv.ParseOptions(
            delimiter=separator,
            quote_char=quoted and '"',
            newlines_in_values=quoted,
            invalid_row_handler=lambda row: (
                "skip" if _is_blank(row.text) or row.text[0] in "#%" else "error"
            ),
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _is_blank(line: str) -> bool:
    return not line.strip(" \t\n,;") or _is_comment(line) or line.startswith("sep=")


def _is_comment(line: str) -> bool:
    return line.startswith(("# ", "% "))
