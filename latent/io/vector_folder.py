"""A folder of `embeddings.npy` and `names.txt`, as in a run; or a zip archive of one."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Literal

import numpy as np

from .. import mapped
from ..errors import InputError
from . import checksums, files, npy, writing
from .vector_binary import Named

MAPPED_BYTES = 1 << 28
"""A larger table stays in its file. A smaller one is copied, which frees the file to change."""

_TABLE, _NAMES = "embeddings.npy", "names.txt"
_NAMES_AT_ONCE = 1 << 16


def find(location: files.Location) -> tuple[files.File, files.File] | None:
    """The table and the names, if `location` is such a folder or archive."""
    folder = Path(location).expanduser()
    if (folder / _TABLE).exists():
        checksums.require(folder / _NAMES)
        checksums.require(folder / _TABLE, 1)
        return files.find_one(folder / _TABLE), files.find_one(folder / _NAMES)
    if folder.is_dir() and not any(folder.glob("*.vec*")):
        raise InputError(f"{folder} has no {_TABLE}: it is not a finished run.")
    if folder.suffix.lower() != ".zip":
        return None
    inside = {file.path: file for file in files.find(location)}
    tables = [path for path, file in inside.items() if file.name == _TABLE]
    table = min(tables, key=len, default="")  # A run's other tables lie deeper than its own.
    names = inside.get(table.removesuffix(_TABLE) + _NAMES)
    return (inside[table], names) if table and names else None


def read(table: files.File, listing: files.File, limit: int | None, encoding: str) -> Named:
    try:
        names, count = _names(listing, limit, "utf-8")  # Ours, whatever `encoding` is meant for.
    except InputError:
        names, count = _names(listing, limit, encoding)
    return names, _table(table, count, limit)


def write(folder: Path, names: Sequence[str], vectors: np.ndarray) -> None:
    """A block at a time, so `vectors` may be a mapped file of any size."""
    require_storable(names)
    folder.mkdir(parents=True, exist_ok=True)
    with writing.together():
        with writing.atomic(folder / _TABLE) as stream:
            table = checksums.Summing(_TABLE, stream)
            blocks = (block for _, block in mapped.blocks(vectors))
            npy.write(table, npy.Blocks(vectors.shape, "<f4", blocks))
        with writing.atomic(folder / _NAMES) as stream:
            listing = checksums.Summing(_NAMES, stream)
            for start in range(0, len(names), _NAMES_AT_ONCE):
                listing.write(("\n".join(names[start : start + _NAMES_AT_ONCE]) + "\n").encode())
        checksums.write(folder, {_TABLE: table.entry(), _NAMES: listing.entry()})


def checked_blocks(table: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """As `mapped.blocks`, for a table from `read`. A mapped one is checked on the way."""
    if not isinstance(table, np.memmap):
        yield from mapped.blocks(table)
        return
    data, start = mapped.whole(table), 0
    header = table.ctypes.data - data.ctypes.data
    for checked in checksums.walk(Path(str(table.filename)), data):
        end = (checked - header) // table[0].nbytes
        yield start, np.asarray(table[start:end])
        if (start := end) >= len(table):
            return


def require_storable(names: Sequence[str]) -> None:
    require_fit(names, r"\n\r", "Rename it.")


def require_fit(names: Sequence[str], separators: str, remedy: str) -> None:
    """Refuses a name that is empty, is not text, or has one of a character class."""
    unfit = re.compile(rf"[{separators}\0\ufeff\ud800-\udfff]").search
    for start in range(0, len(names), _NAMES_AT_ONCE):
        some = names[start : start + _NAMES_AT_ONCE]
        if not all(some) or unfit("".join(some)):
            name = next(name for name in some if not name or unfit(name))
            raise InputError(f"This format cannot hold the name {name!r}. {remedy}")


def _names(listing: files.File, limit: int | None, encoding: str) -> tuple[list[str], int]:
    """The first `limit` names, and the number of them all."""
    names: list[str] = []
    count = 0
    for _, text in files.whole_lines(listing, encoding):
        found = list(filter(None, text.split("\n")))
        names += found[: limit and limit - len(names)]
        count += len(found)
    return names, count


def _table(file: files.File, count: int, limit: int | None) -> np.ndarray:
    with file.open() as stream:
        shape, by_columns, dtype = _header(stream)
        if len(shape) != 2 or shape[0] != count or shape[1] < 1 or dtype.kind not in "fiub":
            raise InputError(f"{file} holds {dtype} of shape {shape}, for {count} names.")
        size = math.prod(shape) * dtype.itemsize
        order: Literal["C", "F"] = "F" if by_columns else "C"
        if os.path.isfile(file.label) and size:
            if os.path.getsize(file.label) < stream.tell() + size:
                raise ValueError(f"it is too short for the shape {shape}")
            numbers = np.memmap(file.label, np.uint8, "r")[stream.tell() :][:size]
            whole: np.ndarray = numbers.view(dtype).reshape(shape, order=order)
        else:
            data = bytearray()
            while len(data) < size and (more := stream.read(min(files.BLOCK, size - len(data)))):
                data += more
            whole = np.frombuffer(data, dtype).reshape(shape, order=order)
    rows = whole[:limit]
    if rows.nbytes > MAPPED_BYTES and dtype == np.float32 and not by_columns:
        return rows
    if isinstance(rows, np.memmap):
        checksums.require(Path(file.label), os.path.getsize(file.label) - size + rows.nbytes)
    with np.errstate(over="ignore"):  # The caller names a row that is not finite.
        return np.array(rows, np.float32, order="C")


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Only a table with thousands of named fields needs a later version than the first."""
    if (version := np.lib.format.read_magic(stream)) != (1, 0):
        raise ValueError(f"it is of version {version} of the format; save it with numpy.save")
    return np.lib.format.read_array_header_1_0(stream)
