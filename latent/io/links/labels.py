"""The labels of a graph's nodes."""

import itertools
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse

from ...errors import InputError
from .. import files, parquet, tables
from ..tables import delimited, headers

_LABEL = re.compile(r"(?i)label|class|group|categor|communit|tag")
_NODE = re.compile(r"(?i)node|\bid|name|vertex")

_Titled = tuple[list[str], list[list[str]]]
"""Any header, and the rows below it, with the nodes' column first."""


def read(source: Any, encoding: str, linked: set[str], kinds: Sequence[str]) -> list[tuple]:
    """Pairs of node and label, from rows of a node and its labels, or of a 0 or 1 under each."""
    source = files.find_one(source) if isinstance(source, str | os.PathLike) else source
    is_file = isinstance(source, files.File)
    header, rows = _in_file(source, encoding, linked, kinds) if is_file else _in_memory(source)
    where = f"{source}: " if is_file else ""
    if len(header) > 2 and all({*row[1:]} <= {"0", "1", ""} for row in rows):
        rows = [[row[0], *itertools.compress(header[1:], map("1".__eq__, row[1:]))] for row in rows]
    elif len(header) > 2:
        is_label = [bool(_LABEL.search(title)) for title in header[1:]]
        if not any(is_label):
            raise InputError(f"{where}Of the columns {header!r:.60}, call one `label`.")
        rows = [[row[0], *itertools.compress(row[1:], is_label)] for row in rows]
    kind = f"{header[0]}:" if header and f"{header[0]}:" in kinds else ""
    pairs = [(kind + row[0], label) for row in rows for label in row[1:] if label]
    if rows and not pairs:
        raise InputError(f"{where}Labels are rows of a node and its labels, not {rows[0]!r:.60}.")
    if pairs and linked.isdisjoint(node for node, _ in pairs):
        raise InputError(
            f"{where}No labelled node, such as {pairs[0][0]!r}, is in the graph. "
            f"Name them as it does, such as {min(linked, default='')!r}."
        )
    return pairs


def _in_file(file: files.File, encoding: str, linked: set[str], kinds: Sequence[str]) -> _Titled:
    rows = [row for _, row in tables.rows(file, encoding)]
    if "cmty" in file.name.lower():  # SNAP's: the members of a community on each line.
        return [], [[node, str(number)] for number, row in enumerate(rows) for node in row]
    if not rows:
        return [], []

    def is_titles(row: list[str]) -> bool:
        is_usual = any(map(_NODE.search, row)) and any(map(_LABEL.search, row))
        is_id = row[0] and (headers.ID.fullmatch(row[0]) or f"{row[0]}:" in kinds)
        is_node = row[0] in linked or row[0][-1:].isdecimal()
        return len(row) > 1 and not is_node and bool(is_usual or is_id)

    top = headers.place(rows[: delimited.TITLE_LINES], is_titles)
    if top is None and rows[0][0] not in linked:
        below = delimited.Block(np.arange(len(rows)), pa.array(rows)).onward(1)
        is_header = headers.is_header(rows[0], below.columns(len(rows[0])), True, "")
        top = None if is_header is False else 0
    if top is None:
        _refuse_communities(file, rows, linked)
        return [], rows
    nodes = (
        i for i, title in enumerate(rows[top]) if _NODE.search(title) and not _LABEL.search(title)
    )
    if _LABEL.search(rows[top][0]) and (place := next(nodes, 0)):
        rows = [row[place : place + 1] + row[:place] + row[place + 1 :] for row in rows]
    return rows[top], rows[top + 1 :]


def _refuse_communities(file: files.File, rows: list[list[str]], linked: set[str]) -> None:
    """Labels recur, and are few. Those that are all nodes, and outnumber the rows, are not."""
    labels = {label for row in rows for label in row[1:]}
    if len(labels) > 1.5 * len(rows) and labels <= linked:
        raise InputError(
            f"{file}: a line may be a node and its labels, or a community's members. Add the "
            "header node,label for the first, or put cmty in the file's name for the second."
        )


def _in_memory(source: Any) -> _Titled:
    header: list[str] = []
    if hasattr(source, "columns"):
        table = parquet.unindexed(parquet.table(source))
        header, rows = table.column_names, zip(*table.to_pydict().values(), strict=True)
    elif hasattr(source, "items"):  # A key is one node, even if it is a tuple.
        rows = ((str(node), labels) for node, labels in source.items())  # type: ignore[assignment]
    elif scipy.sparse.issparse(source) or (
        getattr(source, "ndim", 0) == 2 and np.isin(source, (0, 1)).all()
    ):
        rows = zip(*source.nonzero(), strict=True)
    else:
        source = list(source)
        rows = source if source and _is_several(source[0]) else enumerate(source)  # type: ignore[assignment]
    return header, list(map(_cells, rows))


def _cells(x: Any) -> list[str]:
    return [cell for part in x for cell in _cells(part)] if _is_several(x) else [parquet.text(x)]


def _is_several(x: Any) -> bool:
    return np.iterable(x) and not isinstance(x, str)
