"""Turns whatever holds a graph into tables of its edges."""

import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse

from ...errors import InputError
from .. import array_files, files, formats, tables
from ..tables import Reading, Table
from . import networks, rdf
from .layouts import Options

_ENDS = ["source", "destination"]


class Listing(NamedTuple):
    tables: Iterable[Table]
    nodes: Sequence[str] = ()
    """Those that are there even with no edge."""
    labels: Any = ()
    kinds: tuple[str, ...] = ()
    """Of the two ends, if the format says that they differ."""
    is_undirected: bool = False
    """Whether the format says that each edge goes both ways."""


def of(data: Any, options: Options) -> Listing:
    """From a path, files, a networkx object, a matrix, a data frame or rows."""
    data = files.find_shards(data) if isinstance(data, str | os.PathLike) else data
    if isinstance(data, files.Shards):
        each = [_in_file(file, options) for file in data]
        return each[0]._replace(tables=itertools.chain.from_iterable(x.tables for x in each))
    if networks.is_graph(data):
        return _network(data, options)
    if isinstance(data, Mapping) and not hasattr(data, "isdisjoint"):  # networkx's edges are both.
        raise InputError("A dict is no list of edges. Pass rows, or networkx.Graph(neighbours).")
    is_square = hasattr(data, "shape") and data.shape[1:] == data.shape[:1] > (3,)
    is_dense = is_square and not hasattr(data, "columns") and "relation" not in options.usual
    if scipy.sparse.issparse(data) or is_dense:
        return _adjacency(data, options, "Entry")
    return Listing(tables.stream(networks.without_keys(data), Reading(header=options.header)))


def _in_file(file: files.File, options: Options) -> Listing:
    kind, encoding = formats.of(file), options.encoding
    untitled = functools.partial(tables.stream, file, Reading("names", encoding, header=False))
    if kind in formats.ARRAYS:
        with files.decoding(file):
            return _stored(file, options)
    if kind in networks.FORMATS:
        with networks.uncollected():
            found = _network(networks.read(file, kind, encoding), options)
            return found._replace(tables=list(found.tables))
    if kind == "networkx edge list":
        return _rows(networks.edge_list(file, encoding), [*_ENDS, "weight"], file)
    if kind == "RDF":
        return _rows(rdf.facts(file), ["source", "relation", "destination"], file)
    if kind == "adjacency list":
        nodes, rows = networks.adjacency_list(file, encoding)
        return _rows(rows, [*_ENDS, "weight"], file)._replace(nodes=nodes)
    if kind == "OpenKE":
        return Listing(_titled(untitled(), [*_ENDS, "relation"]))
    if kind == "KONECT":
        shape = next(files.lines(file, encoding))[1].strip("% ").split()[0]
        found = Listing(_titled(untitled(), [*_ENDS, "weight", "time"]))
        return found._replace(kinds=tuple(_ENDS * (shape == "bip")), is_undirected=shape == "sym")
    found = Listing(
        tables.stream(file, Reading("names", encoding, options.header, options.is_titles))
    )
    if re.match(r"ratings\.dat|u\.data|u[1-5ab]\.(base|test)", file.name):  # MovieLens.
        titles = ["userId", "movieId", "rating", "timestamp"]
        return Listing(
            t._replace(titles=t.titles or titles * (len(t.columns) == 4)) for t in found.tables
        )
    return found


def _titled(parts: Iterable[Table], titles: list[str]) -> Iterator[Table]:
    for part in parts:
        padded = titles + ["_"] * len(part.columns)
        yield part._replace(titles=padded[: len(part.columns)])


def _rows(rows: Iterable, titles: list[str], source: object) -> Listing:
    parts = _titled(tables.stream(rows, Reading()), titles)
    return Listing(part._replace(place=f"{source}, edge") for part in parts)


def _network(graph: Any, options: Options) -> Listing:
    if options.bipartite:
        raise InputError("This graph already tells all its nodes apart. Leave `bipartite` unset.")
    names, titles, rows = networks.edges(graph, options.usual)
    found = _rows(rows, [*_ENDS, *titles], "The graph")
    return found._replace(nodes=names, is_undirected=not graph.is_directed())


def _stored(file: files.File, options: Options) -> Listing:
    """A matrix or an array of edges; DeepWalk's `.mat`; or the `.npz` of gnn-benchmark."""
    arrays = array_files.by_name(file)
    if "adj_indptr" in arrays:
        found = _adjacency(array_files.adjacency(arrays), options, f"{file}, entry")
        return found._replace(labels=dict(enumerate(arrays.get("labels", ()))))
    square = [
        x for x in arrays.values() if len(arrays) == 1 or x.shape == x.shape[:1] * 2 != (1, 1)
    ]
    if len(square) != 1:
        raise InputError(f"{file} has {', '.join(arrays)}. Save the graph's matrix alone.")
    groups = zip(*arrays["group"].nonzero(), strict=True) if "group" in arrays else ()
    return of(square[0], options)._replace(labels=list(groups))


def _adjacency(matrix: Any, options: Options, place: str) -> Listing:
    """The rows and columns of a matrix that is not square are two kinds of node."""
    a = scipy.sparse.coo_array(matrix, dtype=float).tocsr().tocoo()
    is_square = a.shape[0] == a.shape[1]
    if options.bipartite is False and not is_square:
        raise InputError(f"A matrix of shape {a.shape} joins two kinds of node. Set `bipartite`.")
    kinds = ("row", "column") if options.bipartite or not is_square else ()
    nodes = [f"{kind}:{i}" for kind, n in zip(kinds, a.shape, strict=False) for i in range(n)]
    columns = [pa.chunked_array([x]) for x in (*a.coords, a.data)]
    table = Table([*_ENDS, "weight"], columns, np.arange(a.nnz) + 1, place)
    return Listing([table] * bool(a.nnz), nodes or list(map(str, range(a.shape[0]))), kinds=kinds)
