"""The cells of a workbook's first sheet, as the text that saving it would give."""

import io
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from .. import files
from .delimited import Block

log = logging.getLogger(__name__)


def blocks(file: files.File) -> Iterator[Block]:
    from python_calamine import CalamineWorkbook  # noqa: PLC0415

    with file.open() as stream:
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        )
        if (sheet := next((sheet for sheet in sheets if sheet.height), None)) is None:
            return
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    if len(book.sheet_names) > 1:
        log.warning(f"{file}: only the sheet {sheet.name!r} is read. Move another first to use it.")
    if kept := [i for i, row in enumerate(rows) if any(row) and not row[0].startswith("# ")]:
        left = sheet.start[1] if sheet.start else 0
        yield Block(np.add(kept, 1), pa.array([rows[i][left:] for i in kept]))


def _text(cell: Any) -> str:
    """A workbook stores the id 7 as a real."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
