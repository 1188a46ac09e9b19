"""Reads a plain graph, with any labels of its nodes."""

import itertools
import logging
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ..errors import InputError
from . import array_files, datasets, files, numerals, parquet, roles, sheets, tables

_LABEL = re.compile(r"(?i)label|class|group|categor|communit|tag")
_NODE = re.compile(r"(?i)node|\bid|name|vertex")

log = logging.getLogger(__name__)


class Network(NamedTuple):
    names: tuple[str, ...]
    edges: np.ndarray
    """Distinct rows of source and destination. In an undirected graph the lower id is first."""
    weights: np.ndarray
    labels: scipy.sparse.csr_array
    """Nodes x classes, true where a node has that label."""
    classes: tuple[str, ...]
    counts: dict[str, int]
    """What was read, and what was left out."""


class _Raw(NamedTuple):
    ends: tuple[pa.ChunkedArray, pa.ChunkedArray]
    weights: np.ndarray
    nodes: Sequence[str] = ()
    """Those that are there even with no edge."""
    labels: Any = ()


def read(data: Any, settings: Any, labels: Any = None, known: Sequence[str] = ()) -> Network:
    """From files, a data set, a matrix or rows of (source, destination[, weight]).

    `settings` give `directed`, `columns`, `header` and `encoding`. `known` nodes come
    first. The others follow in the order of their numbers if all have one, or else of their names.
    """
    raw = (
        _in_files(data, settings)
        if isinstance(data, str | os.PathLike)
        else _in_memory(data, settings)
    )
    present = pc.unique(pa.chunked_array([*raw.ends[0].chunks, *raw.ends[1].chunks], pa.string()))
    linked = {*present.to_pylist(), *raw.nodes}
    pairs = _labels(raw.labels if labels is None else labels, settings.encoding, linked)
    new = sorted(linked.union(node for node, _ in pairs).difference(known))
    names = (*known, *(sorted(new, key=len) if all(map(str.isdecimal, new)) else new))
    ids = pa.array(names, pa.string())
    edges = np.stack([pc.index_in(end, ids).to_numpy() for end in raw.ends], 1).astype(np.int64)
    real = raw.weights > 0
    if not real.any():
        raise InputError("The graph has no edges.")
    edges, weights, n = edges[real], raw.weights[real], len(names)
    listed = len(np.unique(edges[:, 0] * n + edges[:, 1]))
    edges = edges if settings.directed else np.sort(edges, 1)
    keys, group = np.unique(edges[:, 0] * n + edges[:, 1], return_inverse=True)
    edges = np.stack(np.divmod(keys, n), 1).astype(np.int32)
    counts = {
        "duplicates": len(group) - listed,
        "edges_listed_both_ways": listed - len(edges),
        "edges_of_weight_0": int((~real).sum()),
        "self_loops": int((edges[:, 0] == edges[:, 1]).sum()),
        "isolated_nodes": n - len(np.unique(edges)),
    }
    if isinstance(data, str) and data in datasets.PLAIN_GRAPHS and not os.path.exists(data):
        due = datasets.PLAIN_GRAPHS[data][1]
        if not settings.directed and len(edges) - counts["self_loops"] != due:
            raise InputError(f"{datasets.root() / data} should have {due:,} edges. Delete it.")
    classes, of_pair = np.unique(np.array([label for _, label in pairs], str), return_inverse=True)
    rows = pc.index_in(pa.array([node for node, _ in pairs], pa.string()), ids).to_numpy()
    marks = scipy.sparse.csr_array((np.ones(len(rows), bool), (rows, of_pair)), (n, len(classes)))
    means = np.bincount(group, weights) / np.bincount(group)
    return Network(
        names,
        edges,
        (means / means.max()).clip(1e-20).astype(np.float32),
        marks,
        tuple(classes.tolist()),
        counts,
    )


def _in_files(data: files.Location, settings: Any) -> _Raw:
    found = datasets.find(data)
    labels = [file for file in found if len(found) > 1 and "label" in file.name.lower()]
    found = [file for file in found if file not in labels]
    found = [file for file in found if "edge" in file.name.lower()] or found
    if len(found) != 1 or len(labels) > 1:
        raise InputError(f"{data} must hold one file of edges, and one of labels at most.")
    file = found[0]
    if file.suffix == ".mtx":
        raise InputError(f"{file} is in Matrix Market's format. Save it as SciPy's sparse .npz.")
    if file.suffix in (".mat", ".npz", ".npy"):
        with files.decoding(file):
            raw = _stored(file, settings)
    elif file.suffix == ".parquet":
        raw = _framed(file, settings, f"{file}, row")
    else:
        raw = _listed(file, settings)
    return raw._replace(labels=labels[0]) if labels else raw


def _in_memory(data: Any, settings: Any) -> _Raw:
    if hasattr(data, "columns"):
        return _framed(data, settings, "Row")
    if scipy.sparse.issparse(data) or (
        hasattr(data, "shape") and data.shape[1:] == data.shape[:1] > (3,)
    ):
        return _adjacency(data)
    try:
        data = data if hasattr(data, "shape") else list(data)
        if isinstance(data, list) and any(isinstance(row, str) for row in data):
            raise TypeError("a row is one string")
        rows = np.asarray(data).T if hasattr(data, "shape") else zip(*data, strict=True)
        cells = [pa.chunked_array([pa.array(column)]) for column in rows]
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"Give rows of source, destination and perhaps weight: {error}") from error
    return _by_role(cells, [], settings, lambda row: f"Row {row + 1}")


def _framed(source: Any, settings: Any, where: str) -> _Raw:
    table = parquet.unindexed(parquet.table(source))
    return _by_role(table.columns, table.column_names, settings, lambda row: f"{where} {row + 1}")


def _listed(file: files.File, settings: Any) -> _Raw:
    cells, _, line = sheets.read(file, settings.encoding)
    top, rest = [column[0].as_py() for column in cells], [column[1:] for column in cells]
    has_header = settings.header
    is_indexed = not top[0] and len(top) > 2 and has_header is not False and not settings.columns
    is_indexed = is_indexed and pc.all(pc.utf8_is_decimal(rest[0])).as_py()
    if is_indexed and len(pc.unique(rest[0])) == len(rest[0]):  # As pandas and R save a frame.
        top, rest, has_header = top[1:], rest[1:], True
    if has_header is None:
        is_new = not any(pc.any(pc.is_in(column, pa.array(top[:2]))).as_py() for column in rest)
        is_numbered = pc.all(pc.utf8_is_decimal(rest[0][:100])).as_py() and not top[0].isdecimal()
        is_usual = roles.is_header(top, roles.EDGE)
        has_header = is_new and bool(is_usual or is_numbered)
        if is_new and not has_header and len(rest[0]) and not top[0].isdecimal():
            doubt = f"{line(0)}: {top!r:.60} may be a header or an edge."
            if len(rest[0]) > 20:
                raise InputError(f"{doubt} Set `header`.")
            log.warning(f"{doubt} It is read as an edge, unless `header` is set.")
    return _by_role(
        rest if has_header else cells,
        top * has_header,
        settings,
        lambda row: line(row + has_header),
    )


def _by_role(cells: list, header: list[str], settings: Any, where: Any) -> _Raw:
    layout = roles.of(settings.columns.split(",") if settings.columns else header, roles.EDGE)
    if not roles.are_complete(layout, roles.EDGE):
        if settings.columns or len(cells) not in (2, 3):
            raise InputError(
                f"{where(0)} has {len(cells)} fields. Set `columns` to their roles in order, as in "
                "source,destination,_,weight."
            )
        layout = list(roles.EDGE)
    elif len(layout) > len(cells):
        raise InputError(f"columns names {len(layout)} fields, but {where(0)} has {len(cells)}.")
    elif header and not settings.columns:
        roles.report_unused(header, layout)
    by_role = dict(zip(layout, cells, strict=False))
    ends = [_names(by_role[role]) for role in ("source", "destination")]
    weights = np.ones(len(ends[0]))
    if "weight" in by_role:
        weights = numerals.values(by_role["weight"])
    unnamed = np.any([pc.match_substring_regex(end, r"^$|[\n\r]").to_numpy() for end in ends], 0)
    faults = {
        "a node has no name, or one of several lines": unnamed,
        "the weight is not a number from 0": ~(weights >= 0) | np.isinf(weights),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{where(int(rows.argmax()))}: {fault}. See `columns` and `header`.")
    return _Raw((ends[0], ends[1]), weights)


def _names(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids that are stored as reals, as in an array with weights, are whole numbers."""
    try:
        column = column.cast(pa.int64()) if pa.types.is_floating(column.type) else column
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException as error:
        raise InputError(f"A node is a string or a whole number: {error}") from error


def _stored(file: files.File, settings: Any) -> _Raw:
    """A matrix or an array of edges; DeepWalk's `.mat`; or the `.npz` of gnn-benchmark."""
    arrays = {stored.name.split()[-1]: stored.values for stored in array_files.read(file)}
    if "adj_indptr" in arrays:
        parts = tuple(arrays[f"adj_{part}"] for part in ("data", "indices", "indptr"))
        raw = _adjacency(
            array_files.checked(scipy.sparse.csr_array(parts, tuple(arrays["adj_shape"])))
        )
        return raw._replace(labels=dict(enumerate(arrays.get("labels", ()))))
    square = [
        x for x in arrays.values() if len(arrays) == 1 or x.shape == x.shape[:1] * 2 != (1, 1)
    ]
    if len(square) != 1:
        raise InputError(f"{file} must hold one square matrix; it has {', '.join(arrays)}.")
    groups = zip(*arrays["group"].nonzero(), strict=True) if "group" in arrays else ()
    return _in_memory(square[0], settings)._replace(labels=list(groups))


def _adjacency(matrix: Any) -> _Raw:
    a = scipy.sparse.coo_array(matrix, dtype=float)
    if a.shape[0] != a.shape[1] or not (np.isfinite(a.data) & (a.data >= 0)).all():
        raise InputError(f"An adjacency matrix is square, and finite from 0; this is {a.shape}.")
    a = a.tocsr().tocoo()
    source, destination = (pa.chunked_array([ids]).cast(pa.string()) for ids in a.coords)
    return _Raw((source, destination), a.data, list(map(str, range(a.shape[0]))))


def _labels(source: Any, encoding: str, linked: set[str]) -> list[tuple[str, str]]:
    """A node may have several rows, several labels in one, or a 0 or 1 under each label."""
    source = files.find_one(source) if isinstance(source, str | os.PathLike) else source
    is_file = isinstance(source, files.File)
    header, rows = (
        _labels_in_file(source, encoding, linked) if is_file else _labels_in_memory(source)
    )
    where = f"{source}: " * is_file
    if len(header) > 2 and all({*row[1:]} <= {"0", "1", ""} for row in rows):
        rows = [[row[0], *itertools.compress(header[1:], map("1".__eq__, row[1:]))] for row in rows]
    elif len(header) > 2:
        is_label = [bool(_LABEL.search(title)) for title in header[1:]]
        if not any(is_label):
            raise InputError(f"{where}Of the columns {header!r:.60}, call one `label`.")
        rows = [[row[0], *itertools.compress(row[1:], is_label)] for row in rows]
    pairs = [(row[0], label) for row in rows for label in row[1:] if label]
    if rows and not pairs:
        raise InputError(f"{where}Labels are rows of a node and its labels, not {rows[0]!r:.60}.")
    if pairs and linked.isdisjoint(node for node, _ in pairs):
        raise InputError(f"{where}No labelled node, such as {pairs[0][0]!r}, is in the graph.")
    return pairs


def _labels_in_file(
    file: files.File, encoding: str, linked: set[str]
) -> tuple[list[str], list[list[str]]]:
    """Any header, and the rows below it, with the nodes' column first."""
    rows = [row for _, row in tables.rows(file, 2, encoding)]
    strangers = itertools.takewhile(lambda row: row[0] not in linked, rows[:5])
    for top, row in enumerate(strangers):
        named = (
            i for i, title in enumerate(row) if _NODE.search(title) and not _LABEL.search(title)
        )
        place = next(named, 0) if _LABEL.search(row[0]) else 0
        is_usual = _NODE.search(row[place]) and (not top or any(map(_LABEL.search, row)))
        if len(row) > 1 and is_usual:
            rows = [r[place : place + 1] + r[:place] + r[place + 1 :] for r in rows[top:]]
            return rows[0], rows[1:]
    if rows and rows[0][0] not in linked and not rows[0][0].isdecimal():
        is_new = {cell for row in rows[1:] for cell in row[1:]}.isdisjoint(rows[0][1:])
        return (rows[0], rows[1:]) if is_new else ([], rows)
    return [], rows


def _labels_in_memory(source: Any) -> tuple[list[str], list[list[str]]]:
    """Any header, and the rows as a file would have them."""
    header: list[str] = []
    if hasattr(source, "columns"):
        table = parquet.unindexed(parquet.table(source))
        header, rows = table.column_names, zip(*table.to_pydict().values(), strict=True)
    elif hasattr(source, "items"):
        rows = source.items()
    elif scipy.sparse.issparse(source) or (
        getattr(source, "ndim", 0) == 2 and np.isin(source, (0, 1)).all()
    ):
        rows = zip(*source.nonzero(), strict=True)
    else:
        source = list(source)
        rows = source if source and _is_several(source[0]) else enumerate(source)  # type: ignore[assignment]

    def cells(x: Any) -> list[str]:
        if _is_several(x):
            return [cell for part in x for cell in cells(part)]
        is_missing = not isinstance(x, str) and str(x) in ("None", "nan", "<NA>")
        return ["" if is_missing else str(x)]

    return header, list(map(cells, rows))


def _is_several(x: Any) -> bool:
    return np.iterable(x) and not isinstance(x, str)
