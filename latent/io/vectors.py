"""Named vectors on disk: a run's folder, word2vec text and binary, GloVe and fastText `.vec`."""

import collections
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from .. import mapped
from ..errors import InputError, require_choice
from . import files, runs, vector_binary, vector_folder, writing
from .vector_binary import HEADER, Named

FORMATS = ("text", "binary", "npy")

log = logging.getLogger(__name__)


def read(
    location: files.Location | files.File,
    limit: int | None = None,
    encoding: str = "utf-8",
    unread: bool = False,
) -> Named:
    """The first `limit` names and rows. A repeated name keeps its first row.

    A folder's large table comes mapped; with `unread`, the caller must check it, by a pass over
    `vector_folder.checked_blocks`. Any other is checked to be finite.
    """
    if limit is not None and limit < 1:
        raise InputError(f"limit is {limit}; it must be at least 1.")
    names, vectors = _read(location, limit, encoding)
    if not names:
        raise InputError(f"{location} holds no vectors.")
    if not isinstance(vectors, np.memmap) and not np.isfinite(vectors).all():
        name = names[np.isfinite(vectors).all(1).argmin()]
        raise InputError(f"{location}: the vector of {name!r} is not finite.")
    if not unread:
        collections.deque(vector_folder.checked_blocks(vectors), 0)
    if repeated := repeats(names):
        log.warning("%s: left out %d rows with repeated names.", location, len(repeated))
        rows = np.delete(np.arange(len(names)), repeated)
        return [names[row] for row in rows.tolist()], vectors[rows]
    return names, vectors


def repeats(names: Sequence[str]) -> list[int]:
    """The rows whose name an earlier row has. Sorted hashes need far less memory than a set."""
    hashes = np.fromiter(map(hash, names), np.int64, len(names))
    ordered = np.sort(hashes)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.flatnonzero(np.isin(hashes, shared)).tolist() if len(shared) else []
    first: dict[str, int] = {}
    return [row for row in suspects if first.setdefault(names[row], row) != row]


def is_declared(file: files.File) -> bool:
    """Whether a file's name, or a header that its next line fits, says that it holds vectors."""
    with file.open() as stream:
        first, row = stream.readline(100), stream.readline(1 << 22)
    header = HEADER.match(first)
    is_glove = "glove" in file.name.lower()
    fits = header and len(row.split()) == int(header[2]) + 1 > 2
    fits = fits or vector_binary.is_biggraph([first.split(), row.split()])
    return file.suffix in (".bin", ".vec") or is_glove or bool(fits)


def write(
    location: files.Location, names: Sequence[str], vectors: np.ndarray, format: str | None = None
) -> None:
    """By default a name with `.bin` is binary, one with no extension a folder, any other text."""
    path = writing.local(location)
    _refuse_npy(path)
    suffixes = path.suffixes
    format = format or ("binary" if ".bin" in suffixes else "text" if suffixes else "npy")
    require_choice("format", format, FORMATS)
    if format == "npy":
        runs.require_none(path)
        return vector_folder.write(path, names, vectors)
    vector_folder.require_fit(names, r" \t-\r", "Rename it, or use the npy format.")
    spell = vector_binary.spell if format == "binary" else _text().spell
    with writing.atomic(path) as stream:
        stream.write(b"%d %d\n" % vectors.shape)
        for start, block in mapped.blocks(vectors):
            rows = spell(np.ascontiguousarray(block, "<f4"))
            pairs = zip(names[start : start + len(block)], rows, strict=True)
            stream.write(b"".join([b"%s %s\n" % (name.encode(), row) for name, row in pairs]))
    return None


def _read(location: files.Location | files.File, limit: int | None, encoding: str) -> Named:
    _refuse_npy(Path(str(location)))
    if isinstance(location, files.File):
        file = location
    elif table := vector_folder.find(location):
        return vector_folder.read(*table, limit, encoding)
    else:
        file = files.find_one(location)
    if not re.match(r"(?i)utf.?(16|32)", encoding) and vector_binary.holds(file):
        return vector_binary.read(file, limit, encoding)
    return _text().read(file, limit, encoding)


def _text() -> ModuleType:
    """The text format, which alone needs Arrow."""
    from . import vector_text  # noqa: PLC0415

    return vector_text


def _refuse_npy(path: Path) -> None:
    if path.suffix == ".npy":
        raise InputError(f"{path} has no place for names. Name a folder, which adds names.txt.")
