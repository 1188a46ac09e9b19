"""Reads a knowledge graph, and splits its edges so that no held-out edge is trained on."""

import collections
import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from jaxtyping import Float, Int

from .. import splits as hold_out
from ..errors import InputError, require_choice
from . import datasets, files, links, tables
from .links import sources
from .tables import roles

Triples = files.Location | Iterable[Sequence[Any]] | Mapping[str, Any]
"""A path or data set; rows of (source, relation, destination[, weight]); or a dict of parts."""

Edges = Int[np.ndarray, "n 3"]

SPLITS = ("train", "valid", "test")
_PARTS = (*SPLITS, "entity_types", "entity_labels", "relation_labels")

log = logging.getLogger(__name__)


class Names(NamedTuple):
    entities: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    entity_labels: dict[str, str] = {}
    relation_labels: dict[str, str] = {}

    def label(self, name: str, position: int = 0) -> str:
        """The display name of what stands at that position of a triple."""
        return (self.relation_labels if position == 1 else self.entity_labels).get(name, name)


class KnowledgeGraph(NamedTuple):
    names: Names
    types: Int[np.ndarray, " entities"]
    train: Edges
    valid: Edges
    test: Edges
    weights: Float[np.ndarray, " edges"]
    """Of the edges of train, valid and test, in that order."""
    counts: dict[str, int]
    """What was read, and what was left out."""
    overlap: float | None = None
    """With a given test part, the share of it whose two ends an edge of another part joins."""

    @property
    def edges(self) -> Edges:
        return np.concatenate([self.train, self.valid, self.test])

    @property
    def sizes(self) -> dict[str, int]:
        edges = len(self.train), len(self.valid), len(self.test)
        return sizes(edges, len(self.types), len(self.names.relations))


def sizes(edges: Sequence[int], entities: int, relations: int) -> dict[str, int]:
    """Under their names in a run's results. `edges` has a count for each split."""
    counts = {f"{name}_edges": n for name, n in zip(SPLITS, edges, strict=True)}
    return counts | {"entities": entities, "relations": relations}


def read(
    data: Triples,
    *,
    seed: int = 0,
    known: Names = Names(),  # noqa: B008
    trained: Edges | None = None,
    held_out: float | None = None,
    by_pairs: bool = True,
    **layout: Any,
) -> KnowledgeGraph:
    """`known` names keep their ids, and edges already `trained` on are never held out.

    Without `trained`, any edge between two known entities may have been. With `by_pairs`, the edges
    between two entities stay together. `layout` is for `blocks`.
    """
    given = parts(data)
    entities, relations = numbering(known.entities), numbering(known.relations)
    edges, weights, splits, weightless, sides = _numbered(given, entities, relations, layout)
    edges, summed, part, counts = distinct(edges, weights, splits)
    stale = np.zeros(len(edges), bool) if trained is None else contains(trained, edges)
    counts["overlap_between_splits"] += int(np.count_nonzero(part[stale]))
    part[stale] = 0
    pairs, is_test = hold_out.pairs(edges), part == 2
    earlier = hold_out.pairs(edges[:0] if trained is None else trained)
    others = np.append(pairs[~is_test], earlier)
    overlap = float(np.isin(pairs[is_test], others).mean()) if is_test.any() else None
    is_old = edges[:, ::2].max(1) < len(known.entities)
    is_learned = is_old if trained is None else np.isin(pairs, earlier)
    groups = hold_out.copies(pairs) if by_pairs else np.arange(len(edges))
    part = hold_out.facts(groups, part, is_learned if by_pairs else stale, held_out, seed)
    train, valid, test = (edges[part == i] for i in range(3))
    require_training(len(train))
    names = known._replace(entities=tuple(entities), relations=tuple(relations))
    names, types = described(names, given, layout.get("encoding", "utf-8"), sides)
    links.report_spellings(entities)
    seen = np.bincount(train[:, ::2].ravel(), minlength=len(entities)) > 0
    seen[: len(known.entities)] = True
    counts |= {
        "edges_of_weight_0": weightless,
        "self_loops": int((edges[:, 0] == edges[:, 2]).sum()),
        "test_edges_with_unseen_entities": int((~seen[test[:, ::2]]).any(1).sum()),
    }
    ordered = summed[np.argsort(part, kind="stable")]
    return KnowledgeGraph(names, types, train, valid, test, ordered, counts, overlap)


def require_training(edges: int) -> None:
    if not edges:
        raise InputError("There are no edges to train on.")


def described(
    names: Names, given: Mapping[str, Any], encoding: str, sides: Sequence[str] = ()
) -> tuple[Names, np.ndarray]:
    """`names` with any labels that are `given`, and the number of each entity's type.

    With no types given, those of a bipartite graph are the `sides` that start its names.
    """
    kinds, *labels = (mapping(given.get(name, {}), encoding) for name in _PARTS[3:])
    if sides and not kinds:
        kinds = {name: name.partition(":")[0] for name in names.entities}
    merged = (
        old | {name: new[name] for name in present if name in new}
        for present, old, new in zip(names[:2], names[2:], labels, strict=True)
    )
    return Names(*names[:2], *merged), _types(names.entities, kinds)  # type: ignore[arg-type]


def contains(known: Edges, edges: Edges) -> np.ndarray:
    """Whether each of `edges` is among `known`."""
    near = known[np.isin(known[:, 0], edges[:, 0])]
    wanted, found = (np.ascontiguousarray(x, np.int32).view("V12").ravel() for x in (edges, near))
    return np.isin(wanted, found)


def blocks(part: Any, **layout: Any) -> Iterator[links.Block]:
    """Of files or rows. `layout` has the fields of `links.Options`."""
    options = links.Options(roles.TRIPLE, **layout)
    for block in links.blocks(sources.of(part, options), options):
        yield block._replace(weights=block.weights.astype(np.float32))


def rows(part: Any, **layout: Any) -> Iterator[tuple[str, str, str, float]]:
    """The edges of `blocks`, one at a time."""
    for block in blocks(part, **layout):
        yield from zip(*(column.tolist() for column in block[:4]), strict=True)


def all_blocks(given: Mapping[str, Any], layout: dict) -> Iterator[tuple[int, links.Block, int]]:
    """Each split's number with its blocks, less their edges of weight 0, and the count of those."""
    sides = None
    for split, name in enumerate(SPLITS):
        for block in blocks(given.get(name, ()), **layout):
            if (sides := block.kinds if sides is None else sides) != block.kinds:
                raise InputError(f"The columns of {name} are not those of train. Title them alike.")
            real = block.weights > 0
            if not real.all():
                names = (column.filter(real) for column in block[:3])
                block = links.Block._make([*names, block.weights[real], sides])
            yield split, block, len(real) - len(block.weights)


def _numbered(
    given: Mapping[str, Any], entities: dict[str, int], relations: dict[str, int], layout: dict
) -> tuple[Edges, np.ndarray, np.ndarray, int, Sequence[str]]:
    """The edges as listed, their weights and splits, the count of weight 0, and any two sides."""
    found = [(np.zeros((0, 3), np.int32), np.zeros(0, np.float32), np.zeros(0, np.int8))]
    weightless = 0
    sides: Sequence[str] = ()
    for split, block, left_out in all_blocks(given, layout):
        weightless, sides = weightless + left_out, block.kinds
        ends = ids(tables.interleaved([block.sources, block.destinations]), entities).reshape(-1, 2)
        edges = np.stack([ends[:, 0], ids(block.relations, relations), ends[:, 1]], 1)
        found.append((edges, block.weights, np.full(len(edges), split, np.int8)))
    edges, weights, splits = map(np.concatenate, zip(*found, strict=True))
    return edges, weights, splits, weightless, sides


def ids(names: pa.StringArray, numbers: dict[str, int]) -> np.ndarray:
    encoded = names.dictionary_encode()
    found = map(numbers.__getitem__, encoded.dictionary.to_numpy(zero_copy_only=False))
    return np.fromiter(found, np.int32)[encoded.indices.to_numpy()]


def parts(data: Triples) -> Mapping[str, Any]:
    """The file or rows of each split, and of any types and labels, by name."""
    if isinstance(data, Mapping):
        for name in data:
            require_choice("part", name, _PARTS)
        return data
    if not isinstance(data, str | os.PathLike):
        return {"train": data}
    found = datasets.find(data)
    is_openke = any(file.name.startswith("train2id") for file in found)
    named: dict[str, list[files.File]] = {}
    for file, path in zip(found, files.relative(found), strict=True):
        stem = (path if files.SHARD.search(file.name) else file.name).lower()
        stem = re.sub(r"(?<![a-z])(validation|val|dev)(?![a-z])", "valid", stem)
        stem = re.sub(r"(train|valid|test)(ing|2id)", r"\1", stem)
        stem = re.sub(r"^(entity|relation)2id", r"\1_labels", stem) if is_openke else stem
        if match := re.search(rf"(?<![a-z])({'|'.join(_PARTS)})(?![a-z0-9])", stem):
            named.setdefault(match[1], []).append(file)
    unused = sorted({*found}.difference(*named.values()), key=str)
    if len(found) == 1 or (not named and all(files.SHARD.search(file.name) for file in found)):
        return {"train": files.Shards(found)}
    if "train" not in named:
        raise InputError(
            f"{data} has {len(found)} files, and none is called train. Name the one to read."
        )
    if unused:
        log.warning("Not read: %s", ", ".join(file.name for file in unused))
    return {name: files.shards(some, f"The part {name}") for name, some in named.items()}


def numbering(names: Sequence[str]) -> dict[str, int]:
    numbers = {name: i for i, name in enumerate(names)}
    return collections.defaultdict(itertools.count(len(names)).__next__, numbers)


def distinct(edges: Edges, weights: np.ndarray, splits: np.ndarray) -> tuple[Any, ...]:
    """Each edge once, in the last split that has it, with the mean weight of its repeats."""
    s, r, d = edges.T.astype(np.int64)
    order = np.lexsort((d << 2 | splits, s << 32 | r))
    edges, weights, splits = edges[order], weights[order], splits[order]
    repeat = (edges[1:] == edges[:-1]).all(1)
    last = np.append(~repeat, True)[: len(edges)]
    group = np.cumsum(np.append(0, ~repeat))[: len(edges)]
    overlap = int((repeat & (splits[1:] != splits[:-1])).sum())
    means = (np.bincount(group, weights) / np.bincount(group)).astype(np.float32)
    counts = {"duplicates": int(repeat.sum()) - overlap, "overlap_between_splits": overlap}
    return edges[last], means, splits[last], counts


def mapping(part: Any, encoding: str = "utf-8") -> Mapping[str, str]:
    """A table's second column by its first."""
    part = files.find_shards(part) if isinstance(part, str | os.PathLike) else part
    if not isinstance(part, files.Shards):
        return _paired(enumerate(part.items() if isinstance(part, Mapping) else part, 1), "Row")
    found: dict[str, str] = {}
    for file in part:
        listed = tables.arranged(file, roles.PROPERTY, encoding, splits=1)
        step = -1 if "2id." in file.name else 1  # OpenKE has each name before its id.
        pairs = ((n, row[:2][::step]) for n, row in listed if len(row) > 1 and row[0] and row[1])
        found |= _paired(pairs, f"{file}, line")
    return found


def _paired(rows: Iterable[tuple[int, Any]], place: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for number, (name, value, *_) in rows:
        if (first := found.setdefault(str(name), str(value))) != str(value):
            raise InputError(
                f"{place} {number}: {name!r} is given as both {first!r} and {value!r}. Keep one."
            )
    return found


def _types(entities: Sequence[str], kinds: Mapping[str, str]) -> np.ndarray:
    if kinds and (absent := next((name for name in entities if name not in kinds), None)):
        raise InputError(f"The entity {absent!r} has no type. Give every entity one, or none.")
    numbers = numbering(())
    return np.array([numbers[kinds.get(name, "")] for name in entities], np.int32)
