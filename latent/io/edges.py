"""Reads a plain graph, with any labels of its nodes."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ..errors import InputError
from . import datasets, files, links
from .links import labels as node_labels
from .links import sources
from .tables import roles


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


def read(data: Any, settings: Any, labels: Any = None, known: Sequence[str] = ()) -> Network:
    """From files, a data set, networkx, a matrix or rows of (source, destination[, weight]).

    `settings` give `directed` and the fields of `links.Options`. `known` nodes come first. The
    others follow in the order of their numbers if all have one, or else of their names.
    """
    layout: dict = {field: getattr(settings, field) for field in links.Options._fields[1:]}
    options = links.Options(roles.EDGE, **layout)
    is_path = isinstance(data, str | os.PathLike)
    listing = _in_files(data, options) if is_path else sources.of(data, options)
    if not (blocks := list(links.blocks(listing, options))):
        raise InputError("The graph has no edges.")
    ends = [
        pa.chunked_array(end)
        for end in zip(*((b.sources, b.destinations) for b in blocks), strict=True)
    ]
    weights = np.concatenate([block.weights for block in blocks])
    linked = {*pc.unique(pa.chunked_array(ends[0].chunks + ends[1].chunks)).to_pylist()}
    linked.update(node for node in listing.nodes if ":" in node or not blocks[0].kinds)
    links.report_spellings(linked)
    labels = listing.labels if labels is None else labels
    pairs = node_labels.read(labels, settings.encoding, linked, blocks[0].kinds)
    new = sorted(linked.union(node for node, _ in pairs).difference(known))
    names = (*known, *(sorted(new, key=len) if all(map(str.isdecimal, new)) else new))
    ids = pa.array(names, pa.string())
    edges = np.stack([pc.index_in(end, ids).to_numpy() for end in ends], 1).astype(np.int64)
    real = weights > 0
    if not real.any():
        raise InputError("The graph has no edges.")
    edges, weights, n = edges[real], weights[real], len(names)
    if settings.directed and listing.is_undirected:
        back = edges[:, 0] != edges[:, 1]
        edges, weights = np.vstack([edges, edges[back, ::-1]]), np.append(weights, weights[back])
    listed = 1 + int(np.count_nonzero(np.diff(np.sort(edges[:, 0] * n + edges[:, 1]))))
    edges = edges if settings.directed else np.sort(edges, 1)
    keys, group = np.unique(edges[:, 0] * n + edges[:, 1], return_inverse=True)
    edges = np.stack(np.divmod(keys, n), 1).astype(np.int32)
    counts = {
        "duplicates": len(group) - listed,
        "edges_listed_both_ways": listed - len(edges),
        "edges_of_weight_0": int((~real).sum()),
        "self_loops": int((edges[:, 0] == edges[:, 1]).sum()),
        "isolated_nodes": n - int(np.count_nonzero(np.bincount(edges.ravel()))),
    }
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


def _in_files(data: files.Location, options: links.Options) -> sources.Listing:
    found = datasets.find(data)
    labels = [f for f in found if len(found) > 1 and re.search("label|cmty", f.name.lower())]
    found = [file for file in found if file not in labels]
    found = [file for file in found if re.search(r"edge|^out\.", file.name.lower())] or found
    if not found or len(labels) > 1:
        raise InputError(f"{data} must hold one file of edges, and one of labels at most.")
    listing = sources.of(files.shards(found, data), options)
    return listing._replace(labels=labels[0]) if labels else listing
