"""Tables with named columns, as people and spreadsheets save them. Every cell is read as text."""

import codecs
import collections
import csv
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike

from .. import mapped
from ..errors import InputError
from . import files, separators

_FORMULA = r"'*([=+\-@]|[#%] )"
"""What a spreadsheet would run, or a reader take for a comment."""
_NUMBER = re.compile(r"\s*-?[\d.,]+([eE][-+]?\d+)?\s*")

log = logging.getLogger(__name__)


class Sheet(NamedTuple):
    """The cells below any title. The first row may be a header."""

    cells: list[pa.ChunkedArray]
    separator: str
    where: Callable[[int], str]
    """Names the file and line of a row."""


def read(file: files.File, encoding: str = "utf-8", marked_header: bool = False) -> Sheet:
    """Empty rows, empty columns and comments are left out, and some cell remains.

    With `marked_header`, a line such as `# of rooms,price` right above numbers is no comment.
    """
    text = "".join(block for _, block in files.blocks(file, encoding))
    opening = itertools.islice(itertools.filterfalse(_is_blank, _lines(text)), separators.OPENING)
    dialect, width = separators.find(list(opening))
    if dialect.is_blanks:
        text = re.sub(r"[ \t]+", "\t", re.sub(r"(?m)^[#%] .*|^[ \t]+|[ \t]+$", "", text))
        dialect = separators.TABS
    text, skipped = _below_title(text, dialect, width, file, marked_header)

    def line_of(is_wanted: Callable[[int, list[str]], bool]) -> str:
        reader = dialect.reader(_lines(text))
        records = (row for row in reader if any(map(str.strip, row)) and not _is_comment(row[0]))
        any(itertools.starmap(is_wanted, enumerate(records)))
        return f"{file}, line {skipped + reader.line_num}"

    def require_closed_quotes() -> None:
        collections.deque(dialect.numbered(_lines(text), file, skipped), 0)

    try:
        table = _parse(text, dialect, width)
    except pa.ArrowInvalid as error:
        require_closed_quotes()
        where = line_of(lambda _, row: len(row) != width)
        raise InputError(f"{where}: expected {width} fields, as on the other lines.") from error
    if '"' in text and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in table):
        require_closed_quotes()  # Arrow would take the rest of the file for one cell.
    cells = _filled(table, file)
    if not cells:
        raise InputError(f"{file} holds no rows.")
    return Sheet(cells, dialect.separator, lambda row: line_of(lambda number, _: number == row))


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n", text))


def _below_title(
    text: str, dialect: separators.Dialect, width: int, file: files.File, marked_header: bool
) -> tuple[str, int]:
    """The text from the first row on, and how many lines stood above it."""
    start = 0
    for skipped, (line, below) in enumerate(
        itertools.pairwise(itertools.chain(_lines(text), [""]))
    ):
        fields = dialect.split(line)
        if marked_header and _is_comment(line) and _heads(fields, below, dialect, width):
            return "'" + text[start:], skipped
        is_lone = sum(map(bool, fields)) == 1 and fields[0] and not _NUMBER.fullmatch(fields[0])
        is_title = is_lone and skipped < 5 and (width > 2 or (width == 2 and _is_blank(below)))
        if not (_is_blank(line) or is_title or (len(fields) < width - 1 + (width == 2))):
            # A header that is one short leaves out the column of row names.
            gap = '""' * dialect.quoted + dialect.separator
            return gap * (len(fields) == width - 1) + text[start:], skipped
        start += len(line)
        if not _is_blank(line):
            log.info(f"{file}, line {skipped + 1}: left out as a title: {line.strip()!r:.60}")
    return "\n", 0


def _filled(table: pa.Table, file: files.File) -> list[pa.ChunkedArray]:
    """The trimmed cells, without comments and without empty rows and columns."""
    cells = [pc.utf8_trim_whitespace(column) for column in table]
    filled = np.any([pc.not_equal(column, "").to_numpy() for column in cells], 0)
    if (comments := pc.match_substring_regex(cells[0], "^[#%] ").to_numpy()).any():
        first = cells[0][int(comments.argmax())].as_py()
        log.warning(f"{file}: left out {comments.sum()} rows as comments, such as {first!r:.40}.")
    filled &= ~comments
    cells = cells if filled.all() else [column.filter(filled) for column in cells]
    return [column for column in cells if pc.any(pc.not_equal(column, "")).as_py()]


def write(
    stream: IO[bytes], names: Sequence[str], columns: Sequence[str], values: ArrayLike, tabs: bool
) -> None:
    """A header and a named row each."""
    ids = next(name for name in ("id", "_id", "row_id") if name not in columns)
    cells = itertools.chain.from_iterable(
        decimals(x.ravel()) for _, x in mapped.blocks(np.asarray(values))
    )
    rows = ([guarded(name), *itertools.islice(cells, len(columns))] for name in names)
    write_rows(stream, itertools.chain([list(map(guarded, (ids, *columns)))], rows), tabs)


def write_rows(stream: IO[bytes], rows: Iterable[Sequence[str]], tabs: bool) -> None:
    dialect = separators.TABS if tabs else separators.COMMAS
    writer = csv.writer(codecs.getwriter("utf-8")(stream), **dialect.options, lineterminator="\n")
    for row in rows:
        try:
            writer.writerow(row)
        except csv.Error as error:
            raise InputError(f"A tab-separated file cannot hold {row!r:.60}. Use .csv.") from error


def decimals(values: np.ndarray) -> list[str]:
    """In the fewest digits that read back to the same bits."""
    return pa.array(values).cast(pa.string()).to_pylist()


def unguarded(cell: str) -> str:
    """A name as it was before `write`."""
    return re.sub(f"^'(?={_FORMULA})", "", cell)


def guarded(name: str) -> str:
    """Text that a spreadsheet would run gets a leading quote."""
    return "'" + name if re.match(_FORMULA, name) else name


def copied(cell: str) -> str:
    """A cell that was read, to be written again. A negative number is no formula."""
    return cell if _NUMBER.fullmatch(cell) else guarded(unguarded(cell))


def _heads(fields: list[str], below: str, dialect: separators.Dialect, width: int) -> bool:
    """Whether `fields` are a full row of words, above a row that has a number."""
    numbers = [any(map(_NUMBER.fullmatch, row)) for row in (fields, dialect.split(below))]
    return len(fields) == width > 1 and not _is_comment(below) and numbers == [False, True]


def _parse(text: str, dialect: separators.Dialect, width: int) -> pa.Table:
    names = list(map(str, range(width)))
    if dialect.quoted and dialect.separator + ' "' in text:  # Arrow wants a quote to come first.
        opening = f'("[^"]*")|(?<=[{dialect.separator}]) +(?=")'
        text = re.sub(opening, lambda match: match[1] or "", text)
    # Arrow's threads outlive a failed read, so they are given nothing of Python's to hold.
    return pa.csv.read_csv(
        pa.scalar(text, pa.large_string()).as_buffer(),
        pa.csv.ReadOptions(column_names=names, block_size=1 << 24, use_threads=False),
        pa.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quoted and '"',
            newlines_in_values=dialect.quoted,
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
