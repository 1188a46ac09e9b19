"""The folder in which commands keep compiled code: where it is, its bound, and its repair."""

import contextlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

VARIABLE = "JAX_COMPILATION_CACHE_DIR"

MAX_BYTES = 1 << 29

_UNREADABLE = r"Error reading persistent compilation cache entry for '(.*?)'"


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Has JAX, which must not be loaded yet, use the cache. A user's own folder is not trimmed."""
    own = platformdirs.user_cache_path("latent") / ".compiled"
    folder, show = Path(os.environ.setdefault(VARIABLE, str(own))), warnings.showwarning
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")

    def mend(message: Warning | str, *details: Any, **more: Any) -> None:
        """JAX warns of an entry that a kill cut short, compiles, and stores only where none is."""
        if found := re.match(_UNREADABLE, str(message)):
            _remove(entry for entry in _entries(folder) if entry.name.startswith(f"{found[1]}-"))
        else:
            show(message, *details, **more)

    warnings.filterwarnings("always", _UNREADABLE)
    warnings.showwarning = mend
    try:
        yield
    finally:
        warnings.showwarning = show
        if folder == own and "jax" in sys.modules:
            trim(own)


def trim(folder: Path) -> None:
    """Keeps the entries that were used last. JAX's own bound rescans the folder at every write."""
    with contextlib.suppress(OSError):  # Another command may be trimming too.
        entries = sorted(_entries(folder), key=lambda entry: -entry.stat().st_atime)
        total = 0
        _remove(entry for entry in entries if (total := total + entry.stat().st_size) > MAX_BYTES)


def _entries(folder: Path) -> list[os.DirEntry]:
    found = os.scandir(folder) if folder.is_dir() else ()
    return [entry for entry in found if entry.name.endswith("-cache")]


def _remove(entries: Iterator[os.DirEntry]) -> None:
    for entry in entries:
        with contextlib.suppress(OSError):
            os.unlink(entry)
