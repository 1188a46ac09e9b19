"""Streams a knowledge graph to disk: its entities in parts, and a bucket of edges for each pair.

A name's part is a hash of it, so no table of all the names is ever needed. An edge within one part
goes to any one of that part's buckets. Entities are numbered part after part.
"""

import collections
import copy
import hashlib
import itertools
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .... import splits
from ....arrays import MAX_INT32
from ....biggraph.partitions import Pair
from ....errors import InputError
from ....io import runs, tables, triples, vector_folder, writing

EDGE = np.dtype([("ids", np.int32, 3), ("weight", np.float32), ("split", np.int8)])

_BLOCK = 1 << 21
"""Edges held at a time, before they are in buckets."""

_NAME_BYTES = 1 << 25

_SCRAMBLED = np.frombuffer(hashlib.shake_128(b"parts").digest(1 << 16), "<u4")
"""A random word for each byte, at each of 64 places."""


class Buckets:
    """What `write` left in a folder. Buckets hold only the edges to train on."""

    def __init__(self, folder: Path) -> None:
        self.folder, summary = folder, runs.read_json(folder / "graph.json")
        arrays = runs.read_model(folder)
        self.names, self.counts = triples.Names(**summary["names"]), summary["counts"]
        self.starts, self.loads = arrays["starts"], arrays["loads"]
        """The first id of each part, then the count of all; and the edges of each pair."""
        self.types, self.degrees = arrays["types"], arrays["degrees"]
        self.valid, self.test = arrays["valid"], arrays["test"]
        self.overlap: float | None = summary.get("overlap")
        """As a `KnowledgeGraph` has it."""
        self._weights = arrays.get("weights")
        self._added: dict[Pair, np.ndarray] = {}

    def including(self, count: int) -> Self:
        """With the first `count` edges of valid and test in their buckets too, in memory."""
        whole, edges, parts = copy.copy(self), np.zeros(count, EDGE), len(self.loads)
        edges["ids"] = np.concatenate([self.valid, self.test])[:count]
        edges["weight"] = np.asarray(self._weights)[:count]
        owners = self.starts.searchsorted(edges["ids"][:, ::2], "right") - 1
        whole._added = {pair: edges.take(places) for pair, places in _sorted(edges, owners, parts)}
        whole.loads = self.loads.copy()
        for pair, added in whole._added.items():
            whole.loads[pair] = whole.loads[pair[::-1]] = self.loads[pair] + len(added)
        whole.degrees = self.degrees + np.bincount(
            edges["ids"][:, ::2].ravel(), minlength=len(self.degrees)
        )
        return whole

    @property
    def sizes(self) -> dict[str, int]:
        edges = int(np.triu(self.loads).sum()), len(self.valid), len(self.test)
        return triples.sizes(edges, len(self.types), len(self.names.relations))

    def bucket(self, pair: Pair) -> np.ndarray:
        found = _read(_bucket(self.folder, pair))
        if (added := self._added.get((min(pair), max(pair)))) is not None:
            found = np.append(found, added)
        if len(found) != self.loads[pair]:
            raise InputError(f"{_bucket(self.folder, pair)} is damaged. Choose another workdir.")
        return found

    def edges(self) -> Iterator[triples.Edges]:
        """Those of train, a bucket at a time; then those of valid and of test."""
        yield from (self.bucket(pair)["ids"] for pair in _pairs(len(self.loads)))
        yield from (self.valid, self.test)


def write(
    parts: Mapping[str, Any],
    folder: Path,
    count: int,
    seed: int,
    admit: Callable[[float], None],
    held_out: float | None = None,
    **layout: Any,
) -> None:
    """Fills a new `folder` with `count` parts. Repeats and splits are as in `triples.read`.

    `admit` is told the edges in the largest bucket before any is loaded, and may refuse them.
    """
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    relations, weightless, sides = _spill(parts, folder, count, layout)
    starts = _number(folder, count)
    _deal(folder, starts)
    admit(max((p.stat().st_size for p in folder.glob("edges-*")), default=0) / EDGE.itemsize)
    counts, loads, held = _clean(folder, count)
    degrees, held, overlap = _hold_out(folder, loads, held, starts[-1], held_out, seed)
    valid, test = (held["ids"][held["split"] == split] for split in (1, 2))
    triples.require_training(int(np.triu(loads).sum()))
    counts |= {
        "edges_of_weight_0": weightless,
        "test_edges_with_unseen_entities": int((degrees[test[:, ::2]] == 0).any(1).sum()),
    }
    names, types = triples.Names((), relations), np.zeros(starts[-1], np.int32)
    if sides or parts.keys() - {*triples.SPLITS}:  # Types and labels are held in memory, by name.
        entities = tuple((folder / "names.txt").read_bytes().decode().split("\n")[:-1])
        encoding = layout.get("encoding", "utf-8")
        names, types = triples.described(triples.Names(entities, relations), parts, encoding, sides)
    runs.write_model(
        folder,
        starts=starts,
        loads=loads,
        types=types,
        degrees=degrees,
        valid=valid,
        test=test,
        weights=held["weight"],
    )
    runs.write_json(
        folder / "graph.json",
        {"names": names._replace(entities=())._asdict(), "counts": counts, "overlap": overlap},
    )
    for path in folder.iterdir():
        writing.make_lasting(path)


def _spill(parts: Mapping[str, Any], folder: Path, count: int, layout: dict) -> tuple:
    """Lists the edges with their ends' parts for ids, and each part's names as they come.

    It gives the relations, the count of edges of weight 0, and any two sides of the graph.
    """
    relations, weightless = triples.numbering(()), 0
    sides: tuple[str, ...] = ()
    for split, block, left_out in triples.all_blocks(parts, layout):
        weightless, sides = weightless + left_out, block.kinds
        if not len(block.weights):
            continue
        names = tables.interleaved([block.sources, block.destinations])
        ends = pc.binary_join_element_wise(names, "", "\n")
        owners, edges = _owners(ends, count), np.empty(len(block.weights), EDGE)
        edges["ids"][:, ::2] = owners.reshape(-1, 2)
        edges["ids"][:, 1] = triples.ids(block.relations, relations)
        edges["weight"], edges["split"] = block.weights, split
        _append(folder / "listed", edges)
        for part, places in _grouped(owners):
            _append(folder / f"ends-{part}", _text(ends.take(places))[0])
    return tuple(relations), weightless, sides


def _owners(names: pa.StringArray, count: int) -> np.ndarray:
    text, offsets = _text(names)
    places = np.arange(len(text), dtype=np.int32) - np.repeat(offsets[:-1], np.diff(offsets))
    hashes = np.add.reduceat(
        _SCRAMBLED.take((places & 63) << 8 | text), offsets[:-1], dtype=np.uint32
    )
    return (hashes % count).astype(np.uint16)


def _number(folder: Path, count: int) -> np.ndarray:
    """Writes the distinct names, and turns each part's list of names into one of ids."""
    starts = [0]
    for part in range(count):
        text = np.zeros(0, np.uint8)  # The distinct names so far, whose ids their order fixes.
        with (folder / f"ends-{part}").open("a+b") as stream:
            stream.seek(0)
            # Blocks grow with those names, so that going over them again stays a small cost.
            while block := stream.read(max(_NAME_BYTES, 2 * len(text))) + stream.readline():
                known = len(_lines(text))
                encoded = _lines(
                    np.append(text, np.frombuffer(block, np.uint8))
                ).dictionary_encode()
                text = _text(encoded.dictionary, np.int64)[0]
                if starts[-1] + len(encoded.dictionary) >= 1 << 31:
                    raise InputError(f"A graph may have {(1 << 31) - 1:,} entities.")
                _append(folder / f"ids-{part}", encoded.indices.to_numpy()[known:] + starts[-1])
        (folder / f"ends-{part}").unlink()
        if re.search(rb"[\r\0]|\xef\xbb\xbf", text.data):
            vector_folder.require_storable(text.tobytes().decode().split("\n")[:-1])
        _append(folder / "names.txt", text)
        starts.append(starts[-1] + len(_lines(text)))
    pa.default_memory_pool().release_unused()
    return np.array(starts)


def _deal(folder: Path, starts: np.ndarray) -> None:
    """Gives the listed edges their ids, and puts each in its bucket."""
    count, taken = len(starts) - 1, collections.Counter[int]()
    for first in itertools.count(0, _BLOCK):
        edges = _read(folder / "listed", EDGE, first, _BLOCK)
        if not len(edges):
            break
        owners = edges["ids"][:, ::2].astype(np.uint16)
        ids = np.empty(owners.size, np.int32)
        for part, places in _grouped(owners.ravel()):
            ids[places] = _read(folder / f"ids-{part}", np.int32, taken[part], len(places))
            taken[part] += len(places)
        edges["ids"][:, ::2] = ids.reshape(-1, 2)
        for pair, places in _sorted(edges, owners, count):
            _append(_bucket(folder, pair), edges.take(places))
    for path in (folder / "listed", *folder.glob("ids-*")):
        path.unlink(missing_ok=True)


def _sorted(edges: np.ndarray, owners: np.ndarray, count: int) -> Iterator[tuple[Pair, np.ndarray]]:
    """The places of each bucket's edges, from the parts of their ends."""
    a, b = owners.T.astype(int)
    b = np.where(a == b, (a + 1 + edges["ids"].sum(1) % (count - 1)) % count, b)
    keys = (np.minimum(a, b) * count + np.maximum(a, b)).astype(np.uint16)
    return ((divmod(key, count), places) for key, places in _grouped(keys))


def _clean(folder: Path, count: int) -> tuple[dict[str, int], np.ndarray, np.ndarray]:
    """Keeps each edge once, and takes out the held-out ones. All its copies are in one bucket."""
    counts, loads, held = collections.Counter[str](), np.zeros((count, count), np.int64), []
    for pair in _pairs(count):
        listed = _read(_bucket(folder, pair))
        ids, weights, parts, found = triples.distinct(
            listed["ids"], listed["weight"], listed["split"]
        )
        edges = np.empty(len(ids), EDGE)
        edges["ids"], edges["weight"], edges["split"] = ids, weights, parts
        counts.update(found, self_loops=int((ids[:, 0] == ids[:, 2]).sum()))
        _bucket(folder, pair).write_bytes(edges.compress(parts == 0).data)
        held.append(edges.compress(parts > 0))
        loads[pair] = loads[pair[::-1]] = len(edges) - len(held[-1])
    return dict(counts), loads, np.concatenate(held)


def _hold_out(
    folder: Path, loads: np.ndarray, held: np.ndarray, entities: int, share: float | None, seed: int
) -> tuple[np.ndarray, np.ndarray, float | None]:
    """Fills any split that has no edges from the buckets.

    It gives the degrees, the edges of valid and then test, and the overlap of a given test.
    """
    paths = {pair: _bucket(folder, pair) for pair in _pairs(len(loads))}
    empty = [split for split in (2, 1) if split not in held["split"]]
    size = splits.facts_held(int(np.triu(loads).sum()), share)
    limits = splits.limits(
        (splits.lots(_read(p)["ids"], seed) for p in paths.values()), size, len(empty)
    )
    fates = np.array([*empty[: len(limits)], 0], np.int8)
    valid, test = (splits.pairs(held["ids"][held["split"] == split]) for split in (1, 2))
    degrees, found, is_joined = np.zeros(entities, np.int64), [held], np.isin(test, valid)
    for pair, path in paths.items():
        edges = _read(path)
        is_joined |= np.isin(test, splits.pairs(edges["ids"])) if len(test) else False
        edges["split"] = fates[limits.searchsorted(splits.lots(edges["ids"], seed))]
        found.append(edges.compress(edges["split"] > 0))
        path.write_bytes((edges := edges.compress(edges["split"] == 0)).data)
        loads[pair] = loads[pair[::-1]] = len(edges)
        np.add.at(degrees, edges["ids"][:, ::2].ravel(), 1)
    held = np.concatenate(found)
    overlap = float(is_joined.mean()) if len(test) else None
    degrees = degrees.clip(max=MAX_INT32).astype(np.int32)
    return degrees, held[np.argsort(held["split"], kind="stable")], overlap


def _grouped(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each key that occurs, with its places in order."""
    sizes, order = np.bincount(keys), np.argsort(keys, kind="stable")
    ends = np.cumsum(sizes)
    return (
        (key, order[ends[key] - sizes[key] : ends[key]]) for key in np.flatnonzero(sizes).tolist()
    )


def _lines(text: np.ndarray) -> pa.Array:
    """Each with its newline."""
    offsets = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def _text(names: pa.Array, kind: Any = np.int32) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a new array of names, and where each begins."""
    offsets = np.frombuffer(names.buffers()[1], kind, len(names) + 1)
    return np.frombuffer(names.buffers()[2] or b"", np.uint8, offsets[-1]), offsets


def _pairs(count: int) -> Iterator[Pair]:
    return itertools.combinations(range(count), 2)


def _bucket(folder: Path, pair: Pair) -> Path:
    return folder / f"edges-{min(pair)}-{max(pair)}"


def _append(path: Path, values: np.ndarray) -> None:
    with path.open("ab") as stream:
        stream.write(values.data)


def _read(path: Path, kind: Any = EDGE, first: int = 0, count: int = -1) -> np.ndarray:
    """A file that nothing was appended to is empty."""
    if not path.exists():
        return np.zeros(0, kind)
    return np.fromfile(path, kind, count, offset=first * np.dtype(kind).itemsize)
