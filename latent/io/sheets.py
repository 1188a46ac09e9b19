"""Writes tables that a spreadsheet can open safely, and that read back as they were."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from .. import mapped
from ..errors import InputError
from .tables import numerals

_FORMULA = r"'*([=+\-@]|[#%] )"
"""What a spreadsheet would run, or a reader take for a comment."""
_TABS: dict[str, Any] = {"delimiter": "\t", "quoting": csv.QUOTE_NONE, "quotechar": None}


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
    options = _TABS if tabs else {}
    writer = csv.writer(codecs.getwriter("utf-8")(stream), **options, lineterminator="\n")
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
    return cell if numerals.NUMBER.fullmatch(cell) else guarded(unguarded(cell))
