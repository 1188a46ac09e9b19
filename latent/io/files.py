"""Finds, reads and writes files, so that every reader takes the same forms."""

import contextlib
import glob
import io
import lzma
import os
import posixpath
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import fsspec
from fsspec.utils import infer_compression

from ..errors import InputError, suggest

Location = str | os.PathLike[str]

BLOCK = 1 << 22
"""Characters read at a time."""

_DAMAGE = EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile


class File(NamedTuple):
    """A local or remote file, or a member of a zip archive."""

    system: fsspec.AbstractFileSystem
    path: str
    label: str

    def __str__(self) -> str:
        return self.label

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        return suffix(self.path)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.system.open(self.path, "rb", compression="infer") as stream:
                yield stream
        except _DAMAGE as error:
            raise InputError(f"{self} cannot be read: {error}") from error


def suffix(name: str) -> str:
    """The extension under that of any compression."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if infer_compression(name) else path).suffix


def relative(found: Sequence[File]) -> tuple[str, ...]:
    """The files' paths from the folder that holds them all."""
    folder = posixpath.commonpath([posixpath.dirname(file.label) for file in found])
    return tuple(file.label.removeprefix(folder).lstrip("/") for file in found)


def find(location: Location) -> list[File]:
    """The files of a path, folder, glob or URL, in order of name.

    A zip archive counts as a folder. Hidden files and runs within a folder are left out.
    """
    if not os.fspath(location):
        raise InputError("A path is empty.")
    system, path = fsspec.url_to_fs(os.fspath(location))
    roots = [path] if system.exists(path) else sorted(system.glob(path))
    if not roots:
        raise missing(location)
    found = [file for root in roots for file in _walk(system, root, "")]
    if not found:
        raise InputError(f"{location} holds no files.")
    return found


def find_one(location: Location) -> File:
    found = find(location)
    if len(found) > 1:
        raise InputError(f"{location} holds {len(found)} files; name the one to read.")
    return found[0]


def missing(location: Location, others: Sequence[str] = ()) -> InputError:
    """The error for a path that does not exist, with the nearest that does, or one of `others`."""
    path = Path(location)
    while not os.path.exists(path.parent):
        path = path.parent
    beside = [Path(p).name for p in glob.glob(os.path.join(glob.escape(str(path.parent)), "*"))]
    hint = suggest(os.fspath(location), others) or suggest(path.name, beside)
    return InputError(f"{location} does not exist.{hint}")


def _walk(system: fsspec.AbstractFileSystem, root: str, archive: str) -> Iterator[File]:
    if not root or system.isdir(root):
        for path in sorted(system.ls(root, detail=False)):
            hidden = PurePosixPath(path).name.startswith((".", "__MACOSX")) or path == root
            if not (hidden or (system.isdir(path) and system.exists(f"{path}/.latent-run"))):
                yield from _walk(system, path, archive)
    elif infer_compression(root) == "zip":
        try:
            inside = fsspec.filesystem("zip", fo=system.open(root), skip_instance_cache=True)
        except _DAMAGE as error:
            raise InputError(f"{archive}{root} cannot be read: {error}") from error
        yield from _walk(inside, "", f"{archive}{root}/")
    else:
        yield File(system, root, archive + root)


def blocks(file: File, encoding: str = "utf-8", whole: str = "\n") -> Iterator[tuple[int, str]]:
    """The text in blocks, each with the number of its first line, and with "\\n" for line ends.

    A block ends after one of the characters in `whole` if it has any, and the last ends a line.
    """
    line, rest = 1, ""
    with file.open() as stream, ThreadPoolExecutor(1) as ahead:  # Decompresses meanwhile.
        try:
            reader = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
            coming = ahead.submit(reader.read, BLOCK)
            while text := coming.result():
                coming = ahead.submit(reader.read, BLOCK)
                text = rest + text.replace("\ufeff", "")
                _require_text(text, file, line, encoding)
                cut = max(map(text.rfind, whole)) + 1 or len(text)
                text, rest = text[:cut], text[cut:]
                yield line, text
                line += text.count("\n")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{file} cannot be read with encoding={encoding}: {error}") from error
    yield line, rest + "\n"


def _require_text(text: str, file: File, line: int, encoding: str) -> None:
    fault = text.find("\0")
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError as error:
        fault = error.start
    if fault >= 0:
        line += text.count("\n", 0, fault)
        raise InputError(
            f"{file}, line {line}: this is not {encoding} text. If it is text in another "
            "encoding, set `encoding`, to cp1252 or utf-16 for example."
        )


def whole_lines(file: File, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """As `blocks`, but no line is cut however long it is, and a small file is one block."""
    first = 1
    pieces: list[str] = []
    for line, text in blocks(file, encoding):
        if pieces and pieces[-1].endswith("\n") and sum(map(len, pieces)) >= BLOCK // 2:
            yield first, "".join(pieces)
            first, pieces = line, []
        pieces.append(text)
    yield first, "".join(pieces)


def lines(file: File, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    for first, text in whole_lines(file, encoding):
        yield from ((n, line) for n, line in enumerate(text.split("\n"), first) if line.strip())


@contextlib.contextmanager
def atomic(location: Location) -> Iterator[IO[bytes]]:
    """A file to write, compressed as its name says, that appears only when it is complete."""
    path = Path(location)
    if not path.parent.is_dir():
        raise missing(path.parent)
    partial = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        compress = fsspec.compression.compr[infer_compression(path.name)]
        with partial.open("wb") as raw, compress(raw, mode="w") as stream:
            yield stream
        with partial.open("ab") as raw:
            os.fsync(raw.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
