"""Finds and reads files, so that every reader takes the same forms."""

import contextlib
import functools
import glob
import hashlib
import io
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import fsspec
from fsspec.utils import infer_compression

from ..errors import InputError, suggest
from . import formats

Location = str | os.PathLike[str]

BLOCK = 1 << 22
"""Characters read at a time."""

SHARD = re.compile(
    r"(?i)(^|[-_.])(part|shard)[-_.]?([mr]-)?\d+|\d+-of-\d+|^\d+\.part\b|^[\da-f]{32}-\d+\."
)
"""In the names that Spark, Dask, Arrow and Hugging Face give to the pieces of one table."""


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
        """Whatever goes wrong while it is open is put down to the file."""
        with decoding(self), self.system.open(self.path, "rb", compression="infer") as stream:
            yield stream


class Shards(tuple[File, ...]):
    """The files that hold one table between them."""


@contextlib.contextmanager
def decoding(what: object) -> Iterator[None]:
    """Puts a decoder's fault in one line. Given damaged bytes, decoders raise any kind."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        message = f"{what} cannot be read: {str(error) or type(error).__name__:.300}"
        raise InputError(" ".join(message.splitlines())) from error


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
    with decoding(location):
        system, path = fsspec.url_to_fs(os.fspath(location))
        roots = [path] if system.exists(path) else sorted(system.glob(path))
        if not roots:
            raise missing(location)
        found = [file for root in roots for file in _walk(system, root, "")]
    if not found:
        raise InputError(f"{location} holds no files.")
    if all(SHARD.search(file.name) for file in found):  # So that part.9 comes before part.10.
        found.sort(key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.label))
    return found


def find_one(location: Location) -> File:
    found = find(location)
    if len(found) > 1:
        raise InputError(f"{location} holds {len(found)} files; name the one to read.")
    return found[0]


def find_shards(location: Location) -> Shards:
    return shards(find(location), location)


def shards(found: Sequence[File], what: object) -> Shards:
    """One file, or several that are named as the pieces of a table are."""
    if len(found) > 1 and not all(SHARD.search(file.name) for file in found):
        raise InputError(
            f"{what} has {len(found)} files, such as {found[0]} and {found[1]}. Name the one to "
            "read, or call the pieces of one table part-0, part-1 and so on."
        )
    return Shards(found)


def missing(location: Location, others: Sequence[str] = ()) -> InputError:
    """The error for a path that does not exist, with the nearest that does, or one of `others`."""
    path = Path(location)
    while not os.path.exists(path.parent):
        path = path.parent
    beside = [Path(p).name for p in glob.glob(os.path.join(glob.escape(str(path.parent)), "*"))]
    hint = suggest(os.fspath(location), others) or suggest(path.name, beside)
    return InputError(f"{location} does not exist.{hint}")


def _walk(system: fsspec.AbstractFileSystem, root: str, archive: str) -> Iterator[File]:
    if system.isdir(root):
        for path in sorted(system.ls(root, detail=False)):
            hidden = _is_hidden(PurePosixPath(path).name) or path == root
            if not (hidden or (system.isdir(path) and system.exists(f"{path}/.latent-run"))):
                yield from _walk(system, path, archive)
    elif infer_compression(root) == "zip":
        yield from _members(system, root, archive + root)
    else:
        yield File(system, root, archive + root)


def _members(system: fsspec.AbstractFileSystem, path: str, label: str) -> Iterator[File]:
    """Members are read where they lie. Their paths still name rows, so none may lead outside."""
    with decoding(label):
        inside = fsspec.filesystem("zip", fo=system.open(path), skip_instance_cache=True)
    members = [name for name in inside.zip.namelist() if not name.endswith("/")]
    runs = tuple(n.removesuffix(".latent-run") for n in members if n.endswith("/.latent-run"))
    for name in sorted(members, key=lambda name: name.split("/")):
        parts = name.replace("\\", "/").split("/")
        if ".." in parts or not parts[0]:
            raise InputError(f"{label} has the path {name!r:.60}, which leads out of it.")
        if not (any(_is_hidden(part) for part in parts if part != ".") or name.startswith(runs)):
            yield from _walk(inside, name, f"{label}/")


def _is_hidden(name: str) -> bool:
    """Or left by a file manager, an open office document or Spark."""
    is_marker = re.fullmatch(r"_(SUCCESS|(common_)?metadata|(committed|started)_\d+)", name)
    is_desktop = name in ("Thumbs.db", "desktop.ini")
    return name.startswith((".", "__MACOSX", "~$")) or is_desktop or bool(is_marker)


def blocks(
    file: File,
    encoding: str = "utf-8",
    whole: str = "\n",
    size: int | None = None,
    mend: Callable[[str], str] = str,
) -> Iterator[tuple[int, str]]:
    """The text in blocks, each with the number of its first line, and with "\\n" for line ends.

    A block ends after one of the characters in `whole` if it has any, and the last ends a line.
    `mend` is given a block with bytes that do not decode, as surrogates, before it is refused.
    """
    if (kind := formats.by_name(file)) in formats.BINARY:
        formats.refuse(file, str(kind))
    line, rest = 1, ""
    with file.open() as stream, ThreadPoolExecutor(1) as ahead:  # Decompresses meanwhile.
        try:
            reader = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
            read: Callable[[], str] = functools.partial(reader.read, size or BLOCK)
            coming = read  # A small file, or a look at a large one, needs no thread.
            while text := coming():
                coming = ahead.submit(read).result if len(text) == BLOCK else read
                text = rest + text.replace("\ufeff", "")
                cut = max(map(text.rfind, whole)) + 1 or len(text)
                text, rest = text[:cut], text[cut:]
                yield line, _checked(text, file, line, encoding, mend)
                line += text.count("\n")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{file} cannot be read with encoding={encoding}: {error}") from error
    yield line, _checked(rest + "\n", file, line, encoding, mend)


def _checked(text: str, file: File, line: int, encoding: str, mend: Callable[[str], str]) -> str:
    if _fault(text) < 0 or (fault := _fault(text := mend(text))) < 0:
        return text
    if (kind := formats.of(file)) in (*formats.BINARY, *formats.ARRAYS, "Parquet", "workbook"):
        formats.refuse(file, kind)
    line += text.count("\n", 0, fault)
    raise InputError(
        f"{file}, line {line}: this is not {encoding} text. If it is text in another "
        "encoding, set `encoding`, to cp1252 or utf-16 for example."
    )


def _fault(text: str) -> int:
    """The place of a character that text does not hold, or -1."""
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError as error:
        return error.start
    return text.find("\0")


def whole_lines(
    file: File, encoding: str = "utf-8", size: int | None = None, mend: Callable[[str], str] = str
) -> Iterator[tuple[int, str]]:
    """As `blocks`, but no line is cut however long it is, and a small file is one block."""
    first, enough = 1, (size or BLOCK) // 2
    pieces: list[str] = []
    for line, text in blocks(file, encoding, size=size, mend=mend):
        if pieces and pieces[-1].endswith("\n") and sum(map(len, pieces)) >= enough:
            yield first, "".join(pieces)
            first, pieces = line, []
        pieces.append(text)
    yield first, "".join(pieces)


def lines(file: File, encoding: str = "utf-8", **options: Any) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    for first, text in whole_lines(file, encoding, **options):
        yield from ((n, line) for n, line in enumerate(text.split("\n"), first) if line.strip())


def digest(file: File) -> str:
    """The SHA-256 of its contents, under any compression."""
    total = hashlib.sha256()
    with file.open() as stream:
        while block := stream.read(BLOCK):
            total.update(block)
    return total.hexdigest()
