"""Finds what separates the fields of a table."""

import collections
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..errors import InputError

OPENING = 60
"""How many lines are enough to tell."""

_QUOTED_OR_NUMBER = r'(?:"(?:[^"]|"")*+"|[-+.,\deE]++|NA|TRUE|FALSE)'


class Dialect(NamedTuple):
    separator: str
    quoted: bool
    """Whether quotes enclose fields, or are characters like any other."""

    @property
    def is_blanks(self) -> bool:
        """Whether any run of spaces and tabs separates."""
        return self == (" ", False)

    @property
    def options(self) -> dict:
        """For the csv module."""
        plain = {} if self.quoted else {"quoting": csv.QUOTE_NONE, "quotechar": None}
        return {"delimiter": self.separator, **plain}

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        if self.is_blanks:
            return TABS.reader(re.sub(r"[ \t]+", "\t", line.strip(" \t\n")) for line in lines)
        csv.field_size_limit(2**31 - 1)  # Under the wrong separator, a wide row is one field.
        return csv.reader(lines, **self.options, skipinitialspace=True, strict=strict)

    def numbered(
        self, lines: Iterable[str], file: object, above: int
    ) -> Iterator[tuple[int, list]]:
        """Rows with the numbers of their first lines. A quote that is left open is refused."""
        reader = self.reader(lines, strict=True)
        number = above + 1
        try:
            for row in reader:
                yield number, row
                number = above + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{file}, line {number}: a quote is not closed ({error}).") from error

    def split(self, line: str) -> list[str]:
        return next(self.reader([line]), [])


TABS, SEMICOLONS, COMMAS = Dialect("\t", False), Dialect(";", True), Dialect(",", True)


def find(lines: Sequence[str], least: int = 2) -> tuple[Dialect, int]:
    """The dialect, and the number of fields that it gives the most `lines`.

    It must give half of them `least` fields. Of tab, semicolon and comma, that which splits them
    most evenly is taken; failing those, space or bar; failing that, the table has one column.
    """
    tabs, spaces = (Dialect(mark, _quotes_all_text(lines, mark)) for mark in "\t ")
    for candidates in ((tabs, SEMICOLONS, COMMAS), (spaces, Dialect("|", True))):
        votes = []
        for dialect in candidates:
            widths = [len(row) for row in dialect.reader(lines)]
            full = collections.Counter(width for width in reversed(widths) if width >= least)
            if 2 * full.total() >= len(widths) > 0:
                width, count = full.most_common(1)[0]
                votes.append((count / len(widths), dialect, width))
        if votes:
            return max(votes, key=lambda vote: vote[0])[1:]
    return find(lines) if least > 2 else (COMMAS, 1)


def _quotes_all_text(lines: Sequence[str], separator: str) -> bool:
    """As R saves a table. Otherwise a quote between tabs or spaces is part of a name."""
    row = re.compile(rf"{_QUOTED_OR_NUMBER}(?:{separator}{_QUOTED_OR_NUMBER})*+\s*")
    return any('"' in line for line in lines) and all(map(row.fullmatch, lines))
