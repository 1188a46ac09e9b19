"""The data of a page's maps. It includes the vectors, so that the browser can find neighbours."""

import base64
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..figures import commonest, project
from ..io import checksums
from ..methods.method import Map
from .stored import StoredRun

MAX_POINTS = 10_000
MAX_NUMBERS = 3_000_000
"""In all of a page's vectors. Wide ones make for fewer points."""
MAX_FINE_NUMBERS = 1_000_000
"""Up to this many take 16 bits each, and more take 8."""
MAX_NAME = 200


class Table(NamedTuple):
    """The first rows of an embedding."""

    names: list[str]
    vectors: np.ndarray
    total: int


def of(run: StoredRun) -> list[dict[str, Any]]:
    wanted = run.method.maps if run.method else [Map()]
    is_stored = (run.folder / "embeddings.npy").exists()
    return [_map(run, each, len(wanted)) for each in wanted if is_stored]


def _first(folder: Path, tables: int, maps: int) -> Table:
    """Reads one table's share of a map, and one map's share of the page; and no more."""
    path = folder / "embeddings.npy"
    try:
        vectors = np.load(path, mmap_mode="r")
        total, dim = vectors.shape
        count = min(total, MAX_POINTS // tables, max(1, MAX_NUMBERS // (tables * maps * dim)))
        with (folder / "names.txt").open(encoding="utf-8", newline="\n") as lines:
            names = [line.removesuffix("\n") for line in itertools.islice(lines, count)]
    except (OSError, ValueError, EOFError, ZeroDivisionError) as error:
        raise InputError(f"{path} or names.txt cannot be read: {error}") from error
    checksums.require(path, vectors.offset + vectors[:count].nbytes)
    checksums.require(folder / "names.txt", len("\n".join(names).encode()))
    rows = np.array(vectors[:count], np.float32)
    if not 0 < len(names) == count or not np.isfinite(rows).all():
        raise InputError(f"{path} is damaged: it needs a finite row for each line of names.txt.")
    return Table(names, rows, total)


def _map(run: StoredRun, wanted: Map, maps: int) -> dict[str, Any]:
    """Points are placed by direction alone, as neighbours are found, unless they are latents."""
    parts = [_first(run.folder / path, len(wanted.tables), maps) for path in wanted.tables.values()]
    names, vectors, totals = zip(*parts, strict=True)
    table = Table([*itertools.chain(*names)], np.vstack(vectors), sum(totals))
    sides = np.repeat([*wanted.tables], [*map(len, names)])
    groups, notes = sides if parts[1:] else run.array(wanted.groups), wanted.notes(run, table.names)
    count, dim = table.vectors.shape
    scaled = table.vectors / abs(table.vectors).max(1, keepdims=True).clip(1e-37)
    lengths = np.sqrt(np.einsum("nd,nd->n", scaled, scaled))[:, None].clip(1)
    points = project(table.vectors if run.is_dense else scaled / lengths)
    kind: Any = np.dtype("<i2" if scaled.size <= MAX_FINE_NUMBERS else "i1")
    keys, colours = _colours(groups, count)
    return {
        "title": wanted.title,
        "total": table.total,
        "dim": dim,
        "names": [name[:MAX_NAME] for name in table.names],
        "notes": [note[:MAX_NAME] for note in notes[:count]],
        "keys": keys,
        "colours": _packed(colours, "i1"),
        "points": _packed(points / (abs(points).max() or 1), "<f4"),
        "bits": 8 * kind.itemsize,
        "vectors": _packed(np.rint(scaled * np.iinfo(kind).max), kind),
    }


def _colours(groups: np.ndarray | None, count: int) -> tuple[list[str], np.ndarray]:
    """The legend, and each row's place in it: -1 for a rare group, or for no label."""
    if groups is None or len(groups) < count or (groups[:count] == groups[0]).all():
        return [], np.zeros(count)
    groups = groups[:count]
    if groups.dtype.kind != "U":
        return commonest(groups)
    colours = np.full(count, -1)
    keys, colours[groups != ""] = commonest(groups[groups != ""])
    return keys, colours


def _packed(values: np.ndarray, kind: Any) -> str:
    return base64.b64encode(values.astype(kind).tobytes()).decode()
