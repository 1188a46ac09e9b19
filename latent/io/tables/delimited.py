"""The one reader of delimited text. It streams rows of opaque strings, a few MB at a time."""

import collections
import itertools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from .. import files
from . import numerals

OPENING = 60
"""How many lines are enough to tell a table's form."""

TITLE_LINES = 10

_QUOTED_OR_NUMBER = r'(?:"(?:[^"]|"")*+"|[-+.,\deE]++|NA|TRUE|FALSE)'
_LONGEST_CELL = 1 << 26

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """What a caller knows of the table that it wants."""

    holds: Literal["numbers", "names", "prose"] = "names"
    encoding: str = "utf-8"
    header: bool | None = None
    is_titles: Callable[[list[str]], bool] = lambda row: False
    """Whether a row has the titles that are looked for."""
    splits: int | None = None
    """How many fields spaces may split off. The rest of the line is the last field."""
    by_blanks: bool = False
    """Whether the format says that spaces and tabs alike separate."""


class Dialect(NamedTuple):
    separator: str
    quoted: bool
    """Whether quotes enclose fields, or are characters like any other."""

    @property
    def is_blanks(self) -> bool:
        """Whether any run of spaces and tabs separates."""
        return self == (" ", False)


_NONE = Dialect("\n", True)
"""For a single column of prose."""


class Block(NamedTuple):
    numbers: np.ndarray
    """Of the rows' first lines."""
    fields: pa.ListArray
    separator: str = ""

    @property
    def widths(self) -> np.ndarray:
        return np.diff(self.fields.offsets.to_numpy())

    @property
    def filled_widths(self) -> np.ndarray:
        """Without the empty cells that end a row."""
        ends = self.fields.offsets.to_numpy()
        filled = np.append(-1, np.flatnonzero(pc.binary_length(self.fields.values)))
        return (filled[filled.searchsorted(ends[1:]) - 1] + 1 - ends[:-1]).clip(0)

    def onward(self, row: int) -> "Block":
        return self._replace(numbers=self.numbers[row:], fields=self.fields[row:])

    def columns(self, width: int) -> list[pa.ChunkedArray]:
        """A short row gives empty cells."""
        places, rows = np.arange(width, dtype=np.int32)[:, None], len(self.numbers)
        order, cells = self.fields.offsets.to_numpy()[:-1] + places, self.fields.values
        if (self.widths < width).any():
            order[places >= self.widths] = len(cells)
            cells = pa.concat_arrays([cells, pa.array([""])])
        cells = pa.chunked_array([cells.take(order.ravel())])
        return [cells.slice(i * rows, rows) for i in range(width)]


def blocks(file: files.File, reading: Reading) -> Iterator[Block]:
    """The rows that are neither empty nor comments. No block is empty."""
    dialect, width = dialect_of(first_lines := opening(file, reading.encoding), reading)
    if reading.holds == "prose" and dialect.separator == "\t" and _quotes_as_needed(first_lines):
        dialect = dialect._replace(quoted=True)
    has_begun = False
    for first, text, held in _whole_rows(file, reading.encoding, dialect):
        lines = pc.split_pattern(pa.array([text], pa.string()), "\n").values[:-1]
        numbers = first + np.arange(len(lines))
        if "\r" in text:
            breaks = pc.count_substring(lines, "\r").to_numpy()
            numbers += breaks.cumsum() - breaks
        fields = _split(lines, text, held, dialect, reading.splits)
        block = Block(numbers, fields, dialect.separator)
        wanted = pc.binary_length(pc.ascii_trim(lines, dialect.separator + " \t")).to_numpy() > 0
        wanted[0] &= not (first == 1 and lines[0].as_py().startswith("sep="))  # Excel's.
        if "#" in text or "%" in text:
            wanted &= ~_comments(lines, block, width, reading.holds)
            start = -1 if has_begun else int(wanted.argmax())
            _report_comments(file, block, ~wanted & (np.arange(len(lines)) > start), width)
            if start > 0 and reading.holds == "numbers" and reading.header is not False:
                above, row = block.fields[start - 1 : start + 1].tolist()
                wanted[start - 1] = _heads(above, row, dialect)
        if wanted.any():
            has_begun = True
            yield block if wanted.all() else _filtered(block, wanted)


def opening(file: files.File, encoding: str) -> list[str]:
    """The first lines that can show a table's form."""
    lines = (
        match[0]
        for _, text in files.whole_lines(file, encoding, size=1 << 13)
        for match in re.finditer(r"(?m)^(?![#%] |sep=|[ \t,;]*$).+", text)
    )
    return list(itertools.islice(lines, OPENING))


def titled(lines: Sequence[str], reading: Reading) -> tuple[Dialect, int] | None:
    """The dialect in which an opening line has the titles that are looked for, and its width."""
    for line in lines[:TITLE_LINES]:
        each = ((dialect, _rows([line], dialect)) for dialect in _dialects([line])[0])
        if found := [(d, len(row)) for d, rows in each for row in rows if reading.is_titles(row)]:
            dialect, width = max(found, key=lambda pair: pair[1])
            return dialect if width > 1 else _NONE, width
    return None


def dialect_of(lines: Sequence[str], reading: Reading) -> tuple[Dialect, int]:
    """With the number of fields that it gives the most `lines`. It must split half of them.

    Of tab, semicolon and comma, that which splits them most evenly is taken; failing those,
    space, bar or `::`; failing that, the table has one column.
    """
    if reading.by_blanks:
        return Dialect(" ", False), 2
    if reading.holds == "prose" and (found := titled(lines, reading)):
        return found
    marks, rarer = _dialects(lines)
    share, dialect, width = max((_vote(lines, d) for d in marks), key=lambda vote: vote[0])
    if share and (dialect, width) != (marks[-1], 2):
        return dialect, width
    rarer = rarer[1:] if reading.holds == "prose" else rarer
    other = max((_vote(lines, d) for d in rarer), key=lambda vote: vote[0])
    if not share:
        return other[1:] if other[0] else (_NONE if reading.holds == "prose" else marks[-1], 1)
    # Single commas may only stand within fields, as in `a b 1,5`.
    is_decimal = not any(re.search(r"\D,|,\D", line) for line in lines)
    is_stray = other[2] > 2 and (other[0] > share or (other[0] == share and is_decimal))
    return other[1:] if is_stray else (dialect, width)


def _dialects(lines: Sequence[str]) -> tuple[list[Dialect], list[Dialect]]:
    tabs, spaces = (Dialect(mark, _quotes_all_text(lines, mark)) for mark in "\t ")
    usual = [tabs, Dialect(";", True), Dialect(",", True)]
    return usual, [spaces, Dialect("|", True), Dialect("::", False)]


def _quotes_all_text(lines: Sequence[str], separator: str) -> bool:
    """As R saves a table. Otherwise a quote between tabs or spaces is part of a name."""
    row = re.compile(rf"{_QUOTED_OR_NUMBER}(?:{separator}{_QUOTED_OR_NUMBER})*+\s*")
    return any('"' in line for line in lines) and all(map(row.fullmatch, lines))


def _quotes_as_needed(lines: Sequence[str]) -> bool:
    """As pandas saves prose between tabs: only whole fields, and those that could not go bare."""
    text, inner = "".join(line + "\n" for line in lines), r'(?:[^"]|"")*+'
    is_regular = re.fullmatch(rf'(?:(?:"{inner}"|[^"\t\n]*+)[\t\n])*+(?:"{inner})?', text)
    quoted = re.findall(rf'"({inner})"', text) if is_regular else []
    return any(re.search(r'["\t\n]', field) for field in quoted)


def _vote(lines: Sequence[str], dialect: Dialect) -> tuple[float, Dialect, int]:
    """The share of the rows that have the commonest width, and that width."""
    widths = [len(row) for row in _rows(lines, dialect)]
    split = collections.Counter(width for width in reversed(widths) if width > 1)
    if not 2 * split.total() >= len(widths) > 0:
        return 0, dialect, 1
    width, count = split.most_common(1)[0]
    return count / len(widths), dialect, width


def _rows(lines: Sequence[str], dialect: Dialect) -> list[list[str]]:
    text = _unquoted("".join(line + "\n" for line in lines), dialect)[0]
    separator = None if dialect.is_blanks else dialect.separator
    return [line.split(separator) for line in text.split("\n")[:-1]]


def _whole_rows(
    file: files.File, encoding: str, dialect: Dialect
) -> Iterator[tuple[int, str, list[str]]]:
    """Blocks of `_unquoted` text and fields, each with the number of its first line."""
    rest = ""
    for first, text in files.whole_lines(file, encoding):
        line = first - rest.count("\n")
        whole, held, rest = _unquoted(rest + text, dialect)
        if whole:
            yield line, whole, held
        if len(rest) > _LONGEST_CELL:
            break
    if rest:
        line += whole.count("\n") + whole.count("\r")
        raise InputError(f"{file}, line {line}: a quote is not closed. Close it, or double it.")


def _unquoted(text: str, dialect: Dialect) -> tuple[str, list[str], str]:
    """The rows, one to a line; the fields held back; and the text from a row with an open quote.

    A field with a separator or a line end is held back. In its place stand a NUL, and a CR for
    each line end: `files` passes neither.
    """
    if not (dialect.quoted and '"' in text):
        return text, [], ""
    mark = f"\\x{ord(dialect.separator):02x}"
    lead = "" if dialect.separator == " " else " "  # A quoted field never starts a comment.
    plain = rf'[^"{mark}\n]*'
    if pc.match_substring_regex(text, rf'^(?:(?:"{plain}"|{plain})[{mark}\n])*$').as_py():
        return text.replace('"', lead), [], ""
    import regex  # noqa: PLC0415

    closed, left_open = rf'((?:[^"]++|"")*+)"(?= *[{mark}\n])', r'(?:[^"\n]++|"")*+(\n(?s:.*))'
    parts = regex.split(rf'"(?<=(?:^|[{mark}\n]) *")(?:{closed}|{left_open})', text)
    if unclosed := parts[1:] and parts[-2]:
        del parts[-3:]
    del parts[2::3]
    held = []
    for i in range(1, len(parts), 2):
        cell = parts[i].replace('""', '"')
        if dialect.separator in cell or "\n" in cell:
            held.append(cell)
            cell = "\0" + "\r" * cell.count("\n")
        parts[i] = lead + cell
    if not unclosed:
        return "".join(parts), held, ""
    whole, end, begun = "".join(parts).rpartition("\n")
    before = text.rsplit("\n", begun.count("\r") + unclosed.count("\n") + 1)[0]
    return whole + end, held[: whole.count("\0")], text[len(before) + 1 :] if end else text


def _split(
    lines: pa.Array, text: str, held: list[str], dialect: Dialect, splits: int | None
) -> pa.ListArray:
    """One field at least for each line. A step is passed over if the `text` has no need of it."""
    if dialect.is_blanks:
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines), max_splits=splits)
    fields = pc.split_pattern(lines, dialect.separator)
    cells = fields.values
    if held:
        cells = pc.replace_with_mask(cells, pc.match_substring(cells, "\0"), pa.array(held))
    if held or " " in text or not text.isascii() or (dialect.separator != "\t" and "\t" in text):
        cells = pc.utf8_trim_whitespace(cells)
    return pa.ListArray.from_arrays(fields.offsets, cells)


def _comments(lines: pa.Array, block: Block, width: int, holds: str) -> np.ndarray:
    """A name may start with # or %, so a row is a comment only with a space after the sign.

    Prose may start so too, and then a full row is none.
    """
    marked, spaced = (
        np.any([pc.starts_with(lines, sign + space) for sign in "#%"], 0) for space in ("", " ")
    )
    if holds == "prose":
        return spaced & (block.widths < width)
    is_no_row = block.widths != width if holds == "numbers" else block.widths < min(2, width)
    return spaced | (marked & is_no_row)


def _report_comments(file: files.File, block: Block, left_out: np.ndarray, width: int) -> None:
    """Those that could be rows."""
    if left_out.any() and len(rows := np.flatnonzero(left_out & (block.filled_widths == width))):
        first = block.fields[rows[0]][0].as_py()
        log.warning(f"{file}: left out {len(rows)} rows as comments, such as {first!r:.40}.")


def _heads(row: list[str], below: list[str], dialect: Dialect) -> bool:
    """Whether a line such as `# of rooms,price` is a full row of words, right above a number."""
    numbers = [any(map(numerals.NUMBER.fullmatch, cells)) for cells in (row, below)]
    is_full = len(row) == len(below) > 1 and row[0].startswith(("# ", "% "))
    return is_full and numbers == [False, True] and not dialect.is_blanks


def _filtered(block: Block, wanted: np.ndarray) -> Block:
    return block._replace(numbers=block.numbers[wanted], fields=block.fields.filter(wanted))
