"""Finds what separates the fields of a table."""

import collections
import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any

OPENING = 60
"""How many lines are enough to tell."""


def find(lines: Sequence[str], least: int = 2) -> tuple[str, int]:
    """The separator, and the number of fields that it gives the most `lines`.

    It must give half of them `least` fields. Of tab, semicolon and comma, that which splits them
    most evenly is taken; failing those, space; failing that, the table has one column.
    """
    for candidates in ("\t;,", " "):
        votes = []
        for separator in candidates:
            widths = [len(row) for row in reader(lines, separator)]
            if 2 * sum(width >= least for width in widths) >= len(widths) > 0:
                full = collections.Counter(w for w in reversed(widths) if w >= least)
                width, count = full.most_common(1)[0]
                votes.append((count / len(widths), separator, width))
        if votes:
            return max(votes, key=lambda vote: vote[0])[1:]
    return ",", 1


def reader(lines: Iterable[str], separator: str) -> Any:
    """The rows. Quotes count only with semicolons and commas; a run of blanks is one space."""
    if separator == " ":
        lines, separator = (re.sub(r"[ \t]+", "\t", line.strip(" \t\n")) for line in lines), "\t"
    csv.field_size_limit(2**31 - 1)  # Under the wrong separator, a wide row is one field.
    return csv.reader(lines, **dialect(separator), skipinitialspace=True)


def dialect(separator: str) -> dict:
    plain = {"quoting": csv.QUOTE_NONE, "quotechar": None} if separator == "\t" else {}
    return {"delimiter": separator, **plain}
