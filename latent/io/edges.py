"""Reads a plain graph, with any labels of its nodes."""

import io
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
from . import array_files, columns, datasets, files, sheets, tables

_ROLES = {
    "source": r"source|src|from|head|u|a|(node|vertex|id)[ _]?(1|a)",
    "destination": r"destination|dst|dest|target|to|tail|v|b|(node|vertex|id)[ _]?(2|b)",
    "weight": r"weight|w|count|value|score",
}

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
    pairs = _labels(raw.labels if labels is None else labels, settings.encoding)
    present = pc.unique(pa.chunked_array([*raw.ends[0].chunks, *raw.ends[1].chunks], pa.string()))
    linked = {*present.to_pylist(), *raw.nodes}
    if pairs and pairs[0][0] not in linked and re.search(r"(?i)node|\bid|name|vertex", pairs[0][0]):
        del pairs[0]  # A header.
    if pairs and linked.isdisjoint(node for node, _ in pairs):
        raise InputError(f"No labelled node, such as {pairs[0][0]!r}, is in the graph.")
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
        (means / means.max()).astype(np.float32),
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
    if file.suffix in (".mat", ".npz", ".npy"):
        raw = _stored(file, settings)
    elif file.suffix == ".parquet":
        raw = _framed(columns.arrow(file), settings)
    else:
        raw = _listed(file, settings)
    return raw._replace(labels=labels[0]) if labels else raw


def _in_memory(data: Any, settings: Any) -> _Raw:
    if hasattr(data, "columns"):
        return _framed(columns.arrow(data), settings)
    if scipy.sparse.issparse(data) or (
        hasattr(data, "shape") and data.shape[1:] == data.shape[:1] > (3,)
    ):
        return _adjacency(data)
    try:
        rows = np.asarray(data).T if hasattr(data, "shape") else zip(*data, strict=True)
        cells = [pa.chunked_array([pa.array(column)]) for column in rows]
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"Give rows of source, destination and perhaps weight: {error}") from error
    return _by_role(cells, [], settings, lambda row: f"Row {row + 1}")


def _framed(table: pa.Table, settings: Any) -> _Raw:
    table = table.select([name for name in table.column_names if name != "__index_level_0__"])
    return _by_role(table.columns, table.column_names, settings, lambda row: f"Row {row + 1}")


def _listed(file: files.File, settings: Any) -> _Raw:
    cells, _, line = sheets.read(file, settings.encoding)
    top, rest = [column[0].as_py() for column in cells], [column[1:] for column in cells]
    has_header = settings.header
    if has_header is None:
        is_new = not any(pc.any(pc.is_in(column, pa.array(top[:2]))).as_py() for column in rest)
        is_numbered = pc.all(pc.utf8_is_decimal(rest[0][:100])).as_py() and not top[0].isdecimal()
        is_usual = {"source", "destination"} <= set(map(_role, top)) and len(max(top, key=len)) > 1
        has_header = is_new and bool(is_usual or is_numbered)
        if is_new and not has_header and len(rest[0]) > 20 and not top[0].isdecimal():
            raise InputError(f"{line(0)}: {top!r:.60} may be a header or an edge. Set `header`.")
    return _by_role(
        rest if has_header else cells,
        top * has_header,
        settings,
        lambda row: line(row + has_header),
    )


def _by_role(cells: list, header: list[str], settings: Any, where: Any) -> _Raw:
    roles = list(map(_role, settings.columns.split(",") if settings.columns else header))
    if not all(roles.count(role) == 1 for role in ("source", "destination")):
        if settings.columns or len(cells) not in (2, 3):
            raise InputError(
                f"{where(0)} has {len(cells)} fields. Set `columns` to their roles in order, as in "
                "source,destination,_,weight."
            )
        roles = list(_ROLES)
    elif len(roles) > len(cells):
        raise InputError(f"columns names {len(roles)} fields, but {where(0)} has {len(cells)}.")
    elif header and not settings.columns and "_" in roles:
        log.warning(
            "Columns left out: %s",
            ", ".join(h for h, r in zip(header, roles, strict=True) if r == "_"),
        )
    by_role = dict(zip(roles, cells, strict=False))
    ends = [by_role[role].cast(pa.string()).fill_null("") for role in ("source", "destination")]
    weights = np.ones(len(ends[0]))
    if "weight" in by_role:
        weights = columns.numbers(by_role["weight"])
    unnamed = np.any([pc.match_substring_regex(end, r"^$|[\n\r]").to_numpy() for end in ends], 0)
    faults = {
        "a node has no name": unnamed,
        "the weight is not a number from 0": ~(weights >= 0) | np.isinf(weights),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{where(int(rows.argmax()))}: {fault}. See `columns` and `header`.")
    return _Raw((ends[0], ends[1]), weights)


def _stored(file: files.File, settings: Any) -> _Raw:
    """A matrix or an array of edges; DeepWalk's `.mat`; or the `.npz` of gnn-benchmark."""
    if file.suffix == ".mat":
        from scipy.io import matlab  # noqa: PLC0415

        with file.open() as stream:
            try:
                arrays = {
                    k: v
                    for k, v in matlab.loadmat(io.BytesIO(stream.read())).items()
                    if k[:2] != "__"
                }
            except Exception as error:  # It raises many kinds.
                raise InputError(f"{file} cannot be read: {error}") from error
    else:
        arrays = {stored.name.split()[-1]: stored.values for stored in array_files.read(file)}
    if "adj_indptr" in arrays:
        parts = tuple(arrays[f"adj_{part}"] for part in ("data", "indices", "indptr"))
        raw = _adjacency(scipy.sparse.csr_array(parts, tuple(arrays["adj_shape"])))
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


def _labels(source: Any, encoding: str) -> list[tuple[str, str]]:
    """A node may have several rows, or several labels in one."""
    source = files.find_one(source) if isinstance(source, str | os.PathLike) else source
    if isinstance(source, files.File):
        rows = (row for _, row in tables.rows(source, 2, encoding))
        return [(row[0], label) for row in rows for label in row[1:]]
    source = (
        enumerate(source)
        if getattr(source, "ndim", 0) == 1 and not hasattr(source, "items")
        else source
    )
    rows = source.items() if hasattr(source, "items") else source
    return [
        (str(node), str(label)) for node, labels in rows for label in np.atleast_1d(labels).tolist()
    ]


def _role(title: str) -> str:
    title = re.sub(r"^#|(?<=.)[ _]?(node)?[ _]?(id|name)?$", "", title.strip().lower())
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, title)), "_")
