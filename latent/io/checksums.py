"""The sizes and checksums of a folder's files. A folder that lists none is trusted.

Each block of a file has its own sum, so that a reader checks no more than it reads.
"""

import json
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .. import mapped
from ..errors import InputError
from . import writing

NAME = ".checksums.json"

BLOCK = 1 << 22
"""The bytes that one sum covers. It is part of the stored format."""


class Entry(NamedTuple):
    size: int
    sums: list[int]


class Summing:
    """Sums what is written to it, and passes that on to any `stream`."""

    def __init__(self, name: str, stream: IO[bytes] | None = None) -> None:
        self._name, self._stream = name, stream
        self._block, self._size = np.empty(BLOCK, np.uint8), 0
        self._sums: list[int] = []

    def write(self, data: Any) -> None:
        if self._stream:
            self._stream.write(data)
        rest = np.frombuffer(data, np.uint8)
        while len(rest):
            filled = self._size % BLOCK
            some, rest = np.split(rest, [BLOCK - filled])
            self._block[filled : filled + len(some)] = some
            self._size += len(some)
            if self._size % BLOCK == 0:
                self._sums.append(_sum(self._name, self._block))

    def entry(self) -> Entry:
        last = self._block[: self._size % BLOCK]
        return Entry(self._size, self._sums + ([_sum(self._name, last)] if len(last) else []))


def read(folder: Path) -> dict[str, Entry]:
    """By each file's path from `folder`."""
    try:
        stored = json.loads((folder / NAME).read_bytes())
        if stored["crc32"] != zlib.crc32(json.dumps(stored["files"]).encode()):
            raise ValueError
        return {name: Entry(*entry) for name, entry in stored["files"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        remedy = "Restore it, or delete it to read the folder unchecked."
        raise InputError(f"{folder / NAME} is damaged. {remedy}") from error


def write(folder: Path, entries: Mapping[str, Entry]) -> None:
    stored = {"files": entries, "crc32": zlib.crc32(json.dumps(entries).encode())}
    with writing.atomic(folder / NAME) as stream:
        stream.write(json.dumps(stored).encode())


def seal(folder: Path, paths: Iterable[Path]) -> None:
    """Lists those files that lie in `folder` or below. One that has its sums is not read."""
    folder = folder.resolve()
    entries = {
        path.relative_to(folder).as_posix(): read(path.parent).get(path.name) or _entry(path)
        for path in sorted(map(Path.resolve, paths))
        if path.name != NAME and path.is_relative_to(folder) and path.exists()
    }
    write(folder, entries)


def unseal(folder: Path) -> None:
    """Lets the listed files change, one by one."""
    for parent in {folder, *((folder / name).parent for name in read(folder))}:
        (parent / NAME).unlink(missing_ok=True)


def is_sound_at_ends(path: Path, entry: Entry) -> bool:
    """By its size, and its first and last blocks. That takes no longer for a large file."""
    if not path.is_file() or path.stat().st_size != entry.size:
        return False
    with path.open("rb") as stream:
        for number in {0, len(entry.sums) - 1} if entry.sums else ():
            stream.seek(number * BLOCK)
            if _sum(path.name, np.frombuffer(stream.read(BLOCK), np.uint8)) != entry.sums[number]:
                return False
    return True


def require(path: Path, size: int | None = None) -> None:
    """Checks a file, or its first `size` bytes, if its folder lists it."""
    if entry := read(path.parent).get(path.name):
        if not path.is_file() or path.stat().st_size != entry.size:
            raise fault(path.parent, path.name)
        for checked in walk(path, np.memmap(path, np.uint8, "r")) if entry.size else ():
            if size is not None and checked >= size:
                break


def walk(path: Path, data: np.ndarray) -> Iterator[int]:
    """Checks `data`, the bytes of that file, and after each block says how many are done."""
    entry = read(path.parent).get(path.name)
    if entry and entry.size != len(data):
        raise fault(path.parent, path.name)
    for start, block in mapped.blocks(data, BLOCK):
        if entry and _sum(path.name, block) != entry.sums[start // BLOCK]:
            raise fault(path.parent, path.name)
        yield start + len(block)


def fault(folder: Path, name: str) -> InputError:
    state = "is damaged, or was changed" if (folder / name).exists() else "is missing"
    return InputError(
        f"{folder / name} {state}. Restore it; or if that was meant, delete {folder / NAME}."
    )


def _entry(path: Path) -> Entry:
    summing = Summing(path.name)
    with path.open("rb") as stream:
        shutil.copyfileobj(stream, summing, BLOCK)
    return summing.entry()


def _sum(name: str, block: np.ndarray) -> int:
    """CRC-32. A table's is of the sums of its pages of 4 KiB, which takes a tenth as long."""
    if not name.endswith(".npy"):
        return zlib.crc32(block.data)
    pages, rest = np.split(block, [len(block) // 4096 * 4096])
    sums = pages.view("<u8").reshape(-1, 512).sum(1).astype("<u8")
    return zlib.crc32(rest.data, zlib.crc32(sums.data))
