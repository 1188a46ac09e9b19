"""Streams the edges of a knowledge graph from one table, checked, in blocks of a few MB."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from ..errors import InputError
from . import files, numerals, parquet, roles, tables

log = logging.getLogger(__name__)


class Block(NamedTuple):
    sources: pa.StringArray
    relations: pa.StringArray
    destinations: pa.StringArray
    weights: Float[np.ndarray, " edges"]
    """float32: ones if the table has none. Edges of weight 0 are still here."""


def blocks(
    part: Any, columns: str | None = None, header: bool | None = None, encoding: str = "utf-8"
) -> Iterator[Block]:
    """From a file or from rows in memory. No block is empty.

    `columns` names the columns in order, with `_` for one to leave out. A first row that may be a
    header is refused only after the last block, since any later row can show it to be an edge.
    """
    part = files.find_one(part) if isinstance(part, str | os.PathLike) else part
    if isinstance(part, files.File):
        where = f"{part}, {'row' if part.suffix == '.parquet' else 'line'}"
        titles, table = _below_header(part, header, encoding)
    else:
        titles = list(map(str, getattr(part, "column_names", getattr(part, "columns", ()))))
        where, table = "Row", _in_memory(part)
    layout = _layout(titles, columns)
    for rows in table:
        if len(rows.numbers):
            layout = layout or list(roles.TRIPLE)[: max(3, rows.widths[0])]
            yield _block(rows, layout, where)


def _in_memory(part: Any) -> Iterator[tables.Rows]:
    if hasattr(part, "itertuples"):  # Arrow would refuse a column of both strings and numbers.
        part = part.itertuples(index=False)
    elif hasattr(part, "columns"):
        part = zip(*parquet.table(part).to_pydict().values(), strict=True)
    rows = iter(part)
    for first in itertools.count(1, parquet.BATCH):
        some = [_fields(row) for row in itertools.islice(rows, parquet.BATCH)]
        if not some:
            return
        yield tables.Rows.of(some, first)


def _fields(row: Any) -> list[str]:
    values = [row] if isinstance(row, str) or not isinstance(row, Iterable) else row
    return ["" if x is None or str(x) == "<NA>" or x != x else str(x) for x in values]


def _below_header(
    file: files.File, header: bool | None, encoding: str
) -> tuple[list[str], Iterator[tables.Rows]]:
    """Any header's titles, and the rows below it."""
    table = tables.blocks(file, 3, encoding)
    if (head := next(table, None)) is None:
        return [], table
    top = int(np.argmax(head.widths[:3] >= 3))
    first, line, body = head.fields[top].as_py(), head.numbers[top], head.below(top)
    if file.suffix == ".parquet":
        return first * (header is not False), table
    if header or (header is None and roles.is_header(first, roles.TRIPLE)):
        return [""] * _has_row_names(body, first) + first, itertools.chain([body], table)
    if top and all(len(row) == 1 and not row[0].isdecimal() for row in head.fields[:top].tolist()):
        log.info(f"{file}, line {head.numbers[0]}: left out as a title.")
        head = head.below(top - 1)
    whole = itertools.chain([head], table)
    return [], whole if header is False else _doubting(whole, file, line, first)


def _has_row_names(body: tables.Rows, titles: list[str]) -> bool:
    """R numbers the rows in a first column, which has no title."""
    is_wider = len(body.numbers) and (body.widths == len(titles) + 1).all()
    return bool(is_wider and pc.all(pc.utf8_is_decimal(body.column(0))).as_py())


def _doubting(
    table: Iterable[tables.Rows], file: files.File, line: int, first: list[str]
) -> Iterator[tables.Rows]:
    """Passes the rows on, and then refuses a `first` row that shared no name with the others."""
    names, count, stands_alone = pa.array(first), 0, True
    for rows in table:
        if stands_alone:
            others = rows.below(int(rows.numbers.searchsorted(line, "right")) - 1).fields
            stands_alone = not pc.any(pc.is_in(others.flatten(), names)).as_py()
            count += len(others)
        yield rows
    if stands_alone and count >= 20:
        raise InputError(
            f"{file}, line {line}: {first!r:.60} may be a header or an edge. "
            "Set header to true or false."
        )


def _layout(titles: list[str], columns: str | None) -> list[str]:
    """The role of each column, from `columns` or else a header's `titles`; none for the usual."""
    found = roles.of(columns.split(",") if columns else titles, roles.TRIPLE)
    if roles.are_complete(found, roles.TRIPLE):
        if not columns:
            roles.report_unused(titles, found)
        return found
    if columns:
        raise InputError(f"columns is {columns}; name source, relation and destination once.")
    if any(role not in ("_", usual) for role, usual in zip(found, roles.TRIPLE, strict=False)):
        raise InputError(f"The header {titles} does not give the columns' order. Set `columns`.")
    return []


def _block(rows: tables.Rows, layout: list[str], where: str) -> Block:
    def require(fine: np.ndarray) -> None:
        if not fine.all():
            row = int(fine.argmin())
            raise InputError(
                f"{where} {rows.numbers[row]}: expected {len(layout)} filled fields, "
                f"found {rows.fields[row].as_py()!r:.80}."
            )

    order = [layout.index(role) for role in roles.TRIPLE if role in layout]
    require((max(order) < rows.widths) & (rows.widths <= len(layout)))
    chosen = [rows.column(position) for position in order]
    require(np.all([_is_filled(column) for column in chosen], 0))
    if len(chosen) == 3:
        return Block._make([*chosen, np.ones(len(rows.numbers), np.float32)])
    weights = numerals.values(pa.chunked_array(chosen[3:]))
    if not (plain := (weights >= 0) & (weights < 1e30)).all():
        row = int(plain.argmin())
        raise InputError(
            f"{where} {rows.numbers[row]}: the weight {chosen[3][row].as_py()!r:.40} is not a "
            "plain number from 0. See `columns` and `header`."
        )
    return Block._make([*chosen[:3], weights.astype(np.float32)])


def _is_filled(names: pa.StringArray) -> np.ndarray:
    """Which names are not empty, and fit on a line."""
    filled = pc.binary_length(names).to_numpy() > 0
    if b"\n" in names.buffers()[2].to_pybytes():
        filled &= ~pc.match_substring(names, "\n").to_numpy(zero_copy_only=False)
    return filled
