"""Reads a knowledge graph, and splits its edges so that no held-out edge is trained on."""

import array
import collections
import itertools
import logging
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ..errors import InputError, require_choice
from . import datasets, files, tables

Triples = files.Location | Iterable[Sequence[Any]] | Mapping[str, Any]
"""A path or data set; rows of (source, relation, destination[, weight]); or a dict of parts."""

Edges = Int[np.ndarray, "n 3"]

SPLITS = ("train", "valid", "test")
_PARTS = (*SPLITS, "entity_types", "entity_labels", "relation_labels")
_COLUMNS = {
    "source": ("source", "src", "head", "subject", "lhs", "from", "s", "h"),
    "relation": ("relation", "rel", "predicate", "type", "edge_type", "label", "r", "p"),
    "destination": ("destination", "dst", "tail", "object", "target", "rhs", "to", "d", "t", "o"),
    "weight": ("weight", "confidence", "score", "w"),
}
_ROLES = {alias: role for role, aliases in _COLUMNS.items() for alias in aliases}

log = logging.getLogger(__name__)


class Names(NamedTuple):
    entities: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    entity_labels: dict[str, str] = {}
    relation_labels: dict[str, str] = {}

    def label(self, name: str, position: int = 0) -> str:
        """The display name of what stands at that position of a triple."""
        return (self.relation_labels if position == 1 else self.entity_labels).get(name, name)


class Graph(NamedTuple):
    names: Names
    types: Int[np.ndarray, " entities"]
    train: Edges
    valid: Edges
    test: Edges
    weights: Float[np.ndarray, " edges"]
    """Of the edges of train, valid and test, in that order."""
    counts: dict[str, int]
    """What was read, and what was left out."""

    @property
    def edges(self) -> Edges:
        return np.concatenate([self.train, self.valid, self.test])


def read(
    data: Triples,
    *,
    seed: int = 0,
    known: Names = Names(),  # noqa: B008
    trained: Edges | None = None,
    extras: Mapping[str, Any] = {},
    **layout: Any,
) -> Graph:
    """`known` names keep their ids, and edges already `trained` on are never held out.

    `extras` add or replace parts; `layout` is for `rows`.
    """
    parts = {**_parts(data), **{name: part for name, part in extras.items() if part}}
    entities, relations = _numbering(known.entities), _numbering(known.relations)
    ids, weights, splits = array.array("i"), array.array("f"), array.array("b")
    weightless = 0
    for split, name in enumerate(SPLITS):
        for source, relation, destination, weight in rows(parts.get(name, ()), **layout):
            if not weight:
                weightless += 1
                continue
            ids.extend((entities[source], relations[relation], entities[destination]))
            weights.append(weight)
            splits.append(split)
    edges = np.frombuffer(ids, np.int32).reshape(-1, 3)
    edges, summed, part, counts = _distinct(edges, np.asarray(weights), np.asarray(splits))
    stale = np.zeros(len(edges), bool) if trained is None else contains(trained, edges)
    counts["overlap_between_splits"] += int(np.count_nonzero(part[stale]))
    part[stale] = 0
    _hold_out(part, np.flatnonzero((part == 0) & ~stale), seed)
    train, valid, test = (edges[part == i] for i in range(3))
    if not (len(train) and len(valid) and len(test)):
        sizes = f"{len(train)} to train on, {len(valid)} to validate and {len(test)} to test"
        raise InputError(f"There are too few distinct edges: {sizes}.")

    encoding = layout.get("encoding", "utf-8")
    kinds, *labels = (_mapping(parts.get(name, {}), encoding) for name in _PARTS[3:])
    names = Names(
        tuple(entities),
        tuple(relations),
        known.entity_labels | {k: v for k, v in labels[0].items() if k in entities},
        known.relation_labels | {k: v for k, v in labels[1].items() if k in relations},
    )
    seen = np.bincount(train[:, ::2].ravel(), minlength=len(entities)) > 0
    seen[: len(known.entities)] = True
    counts |= {
        "edges_of_weight_0": weightless,
        "self_loops": int((edges[:, 0] == edges[:, 2]).sum()),
        "test_edges_with_unseen_entities": int((~seen[test[:, ::2]]).any(1).sum()),
    }
    ordered = summed[np.argsort(part, kind="stable")]
    return Graph(names, _types(names.entities, kinds), train, valid, test, ordered, counts)


def contains(known: Edges, edges: Edges) -> np.ndarray:
    """Whether each of `edges` is among `known`."""
    near = known[np.isin(known[:, 0], edges[:, 0])]
    wanted, found = (np.ascontiguousarray(x, np.int32).view("V12").ravel() for x in (edges, near))
    return np.isin(wanted, found)


def rows(
    part: Any, columns: str | None = None, header: bool | None = None, encoding: str = "utf-8"
) -> Iterator[tuple[str, str, str, float]]:
    """Source, relation, destination and weight, from a file or from rows in memory.

    `columns` names a file's columns in order, with `_` for one to leave out.
    """
    part = files.find_one(part) if isinstance(part, str | os.PathLike) else part
    if isinstance(part, files.File):
        where, (roles, numbered) = f"{part}, line", _table(part, columns, header, encoding)
    else:
        table = part.itertuples(index=False) if hasattr(part, "itertuples") else part
        where, roles = "Row", _layout(list(map(str, getattr(part, "columns", ()))), columns)
        numbered = enumerate(([_name(x) for x in row] for row in table), 1)
    width = len(roles) if roles else 0
    order = [roles.index(role) for role in _COLUMNS if role in roles] if roles else None
    for number, fields in numbered:
        width = width or min(4, max(3, len(fields)))
        order = order or list(range(width))
        chosen = [fields[i] for i in order] if max(order) < len(fields) <= width else [""]
        if not all(chosen):
            raise InputError(
                f"{where} {number}: expected {width} filled fields, found {fields!r:.80}."
            )
        weight = _weight(chosen[3], f"{where} {number}") if len(chosen) > 3 else 1.0
        yield chosen[0], chosen[1], chosen[2], weight


def _table(
    file: files.File, columns: str | None, header: bool | None, encoding: str
) -> tuple[list[str] | None, Iterator[tables.Row]]:
    """The columns' roles, if the user or a header gives them, and the rows below any header."""
    lines = tables.rows(file, 3, encoding)
    head = list(itertools.islice(lines, 1000))
    names: list[str] = []
    top = next((i for i, (_, fields) in enumerate(head[:3]) if len(fields) >= 3), 0)
    if head and header is not False:
        first = head[top][1]
        familiar = _is_complete(_roles(first)) and len(max(first, key=len)) > 1
        if familiar or header or file.suffix == ".parquet":
            names, head = first, head[top + 1 :]
        elif len(head) > 20 and _stands_alone(first, head[top + 1 :]):
            rest = itertools.islice(tables.rows(file, 3, encoding), top + 1, None)
            if _stands_alone(first, rest):
                raise InputError(
                    f"{file}, line {head[top][0]}: {first!r:.60} may be a header or an edge. "
                    "Set header to true or false."
                )
    return _layout(names, columns), itertools.chain(head, lines)


def _layout(names: list[str], columns: str | None) -> list[str] | None:
    """The role of each column, from `columns` or else a header's `names`; None for the usual."""
    roles = _roles(columns.split(",") if columns else names)
    if _is_complete(roles):
        if not columns and (unused := [n for n, r in zip(names, roles, strict=True) if r == "_"]):
            log.warning("Columns left out: %s", ", ".join(unused))
        return roles
    if columns:
        raise InputError(f"columns is {columns}; name source, relation and destination once.")
    if any(role not in ("_", usual) for role, usual in zip(roles, _COLUMNS, strict=False)):
        raise InputError(f"The header {names} does not give the columns' order. Set `columns`.")
    return None


def _stands_alone(fields: list[str], others: Iterable[tables.Row]) -> bool:
    return all(set(fields).isdisjoint(row) for _, row in others)


def _roles(names: Iterable[str]) -> list[str]:
    return [_ROLES.get(re.sub(r"^#|[ _]?(id|name)$", "", n.strip().lower()), "_") for n in names]


def _is_complete(roles: list[str]) -> bool:
    return all(roles.count(role) == 1 for role in ("source", "relation", "destination"))


def _name(value: Any) -> str:
    return "" if value is None or value != value or "\n" in str(value) else str(value)


def _weight(field: str, where: str) -> float:
    try:
        weight = float(
            field if re.fullmatch(r"[1-9]\d{0,2},\d{3}", field) else field.replace(",", ".")
        )
    except ValueError:
        weight = math.nan
    if not 0 <= weight < 1e30:
        raise InputError(
            f"{where}: the weight {field!r} is not a plain number from 0. See `columns`."
        )
    return weight


def _parts(data: Triples) -> Mapping[str, Any]:
    if isinstance(data, Mapping):
        for name in data:
            require_choice("part", name, _PARTS)
        return data
    if not isinstance(data, str | os.PathLike):
        return {"train": data}
    found = datasets.find(data)
    parts: dict[str, files.File] = {}
    for file in found:
        stem = re.sub(
            r"(?<![a-z])(validation|val|dev)(?![a-z])",
            "valid",
            file.name.lower(),
        )
        stem = re.sub(r"(train|test)ing", r"\1", stem)
        if match := re.search(rf"(?<![a-z])({'|'.join(_PARTS)})(?![a-z0-9])", stem):
            if match[1] in parts:
                raise InputError(f"Both {parts[match[1]]} and {file} look like {match[1]}.")
            parts[match[1]] = file
    if len(found) > 1 and "train" not in parts:
        raise InputError(f"{data} has {len(found)} files, and none is called train.")
    if len(found) > 1 and (unused := [file for file in found if file not in parts.values()]):
        log.warning("Not read: %s", ", ".join(file.name for file in unused))
    return parts if len(found) > 1 else {"train": found[0]}


def _numbering(names: Sequence[str]) -> dict[str, int]:
    numbers = {name: i for i, name in enumerate(names)}
    return collections.defaultdict(itertools.count(len(names)).__next__, numbers)


def _distinct(edges: Edges, weights: np.ndarray, splits: np.ndarray) -> tuple[Any, ...]:
    """Each edge once, in the last split that has it, with the mean weight of its repeats."""
    order = np.lexsort((splits, *edges.T[::-1]))
    edges, weights, splits = edges[order], weights[order], splits[order]
    repeat = (edges[1:] == edges[:-1]).all(1)
    last, group = (
        np.append(~repeat, True)[: len(edges)],
        np.cumsum(np.append(0, ~repeat))[: len(edges)],
    )
    overlap = int((repeat & (splits[1:] != splits[:-1])).sum())
    means = (np.bincount(group, weights) / np.bincount(group)).astype(np.float32)
    counts = {"duplicates": int(repeat.sum()) - overlap, "overlap_between_splits": overlap}
    return edges[last], means, splits[last], counts


def _hold_out(part: np.ndarray, pool: np.ndarray, seed: int) -> None:
    """Moves 5% of the edges in `pool`, and 20,000 at most, to each split that has none."""
    pool = np.random.default_rng(seed).permutation(pool)
    size = min(20_000, math.ceil(len(pool) / 20))
    for i, split in enumerate([split for split in (2, 1) if split not in part]):
        part[pool[i * size : (i + 1) * size]] = split


def _mapping(part: Any, encoding: str) -> Mapping[str, str]:
    """A table's second column by its first."""
    part = files.find_one(part) if isinstance(part, str | os.PathLike) else part
    if isinstance(part, files.File):
        part = (row for _, row in tables.rows(part, 2, encoding, whole_tail=True) if len(row) > 1)
    found: dict[str, str] = {}
    for name, value, *_ in part.items() if isinstance(part, Mapping) else part:
        if found.setdefault(str(name), str(value)) != str(value):
            raise InputError(f"{name!r} is given as both {found[str(name)]!r} and {value!r}.")
    return found


def _types(entities: Sequence[str], kinds: Mapping[str, str]) -> np.ndarray:
    if kinds and (absent := next((name for name in entities if name not in kinds), None)):
        raise InputError(f"The entity {absent!r} has no type. Give every entity one, or none.")
    numbers = _numbering(())
    return np.array([numbers[kinds.get(name, "")] for name in entities], np.int32)
