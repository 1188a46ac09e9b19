"""Writes files so that each appears whole or not at all, and never beside old ones of its set."""

import contextlib
import contextvars
import filecmp
import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.utils import infer_compression

from ..errors import InputError
from .files import Location, missing


class NotWritten(OSError):
    """The message names the file. What was there before is as it was."""


def local(location: Location) -> Path:
    """The path of an output or a run. A URL is refused, even once `Path` has dropped a slash."""
    if url := re.match(r"(\w+::)*([A-Za-z][\w+.-]+):/+(.*)", os.fspath(location)):
        raise InputError(
            f"{url[2]}://{url[3]} is a URL, but runs and outputs need a local path. Mount the "
            "bucket, with gcsfuse or s3fs for example, and give a path under the mount."
        )
    return Path(location).expanduser()


def require_absent(path: Path) -> None:
    """A folder that holds nothing, or only what a killed write left, counts as absent."""
    if path.exists() and not (
        path.is_dir() and all(p.suffix == ".partial" for p in path.iterdir())
    ):
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")


_waiting = contextvars.ContextVar[tuple[list[Path], contextlib.ExitStack]]("waiting")
_written = contextvars.ContextVar[set[Path]]("written")


@contextlib.contextmanager
def atomic(location: Location) -> Iterator[IO[bytes]]:
    """A file to write, compressed as its name says, that appears only when it is complete.

    A killed write leaves a hidden piece, which the next write of that file takes over.
    """
    path = local(location)
    if not path.parent.is_dir():
        raise missing(path.parent)
    kind = infer_compression(path.name)
    # gzip's usual level of 9 takes eight times as long, to save 6%.
    options: Any = {"zip": {"filename": path.stem}, "gzip": {"compresslevel": 4}}.get(kind, {})
    compress = functools.partial(fsspec.compression.compr[kind], mode="w", **options)
    with together(), _writing(path):
        paths, pieces = _waiting.get()
        partial = pieces.enter_context(_piece(path))
        # Given a write-only file, NumPy writes through C, and can miss a full disk.
        with partial.open("w+b") as raw, compress(raw) as stream:
            yield stream
        make_lasting(partial)
        paths.append(path)
    _written.get(set()).add(path)


@contextlib.contextmanager
def together() -> Iterator[None]:
    """What `atomic` writes meanwhile, once each, appears at the end and never beside old files."""
    if _waiting.get(None):
        yield
        return
    paths: list[Path] = []
    with contextlib.ExitStack() as pieces:
        pieces.callback(_waiting.reset, _waiting.set((paths, pieces)))
        yield
        _put_in_place(paths)


@contextlib.contextmanager
def noting() -> Iterator[set[Path]]:
    """The paths that `atomic` writes meanwhile."""
    token = _written.set(set())
    try:
        yield _written.get()
    finally:
        _written.reset(token)


def _put_in_place(paths: list[Path]) -> None:
    """If several old files must change, all are first moved aside, and a failure restores them.

    So a kill leaves files of one age, though some may be missing.
    """
    old = [path for path in paths if path.is_file()]
    same = [path for path in old if old[1:] and filecmp.cmp(path, _partial(path), shallow=False)]
    stale = [path for path in old if path not in same]
    moves = [(path, _partial(path, ".old")) for path in stale if stale[1:]]
    moves += [(_partial(path), path) for path in stale + [p for p in paths if p not in old]]
    with contextlib.ExitStack() as undoing:
        for source, target in moves:
            with _writing(source if source in paths else target):
                source.replace(target)
            if len(stale) != 1:
                undoing.callback(target.replace, source)
        undoing.pop_all()
    for path in same:
        _partial(path).unlink()
    for path in paths if paths[1:] else ():
        _partial(path, ".old").unlink(missing_ok=True)


def _partial(path: Path, age: str = "") -> Path:
    return path.with_name(f".{path.name}{age}.partial")


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except NotWritten:
        raise
    except OSError as error:
        raise NotWritten(f"{path} cannot be written: {error.strerror or error}") from error


def make_lasting(path: Path) -> None:
    """Waits until a file is on the disk itself."""
    with path.open("ab") as stream:
        os.fsync(stream.fileno())


@contextlib.contextmanager
def _piece(path: Path) -> Iterator[Path]:
    """Where `path` is written first. Writers of one file take turns, and a failed one clears up."""
    partial = _partial(path)
    with _locked(partial):
        try:
            yield partial
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    if sys.platform == "win32":  # There a file that is open cannot be renamed.
        yield
        return
    import fcntl  # noqa: PLC0415

    while True:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb") as held:
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(held, fcntl.LOCK_EX)
            if _is_at(held, path):  # Or else the writer before renamed it.
                yield
                return


def _is_at(file: IO[bytes], path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False
