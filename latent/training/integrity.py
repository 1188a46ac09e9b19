"""What orbax leaves undone: it misses a wrong byte, and meets a full disk with tracebacks."""

import json
import os
import tempfile
import zlib
from pathlib import Path

from ..io import files, runs

_CHECKSUMS = "checksums.json"


def require_disk(folder: Path, size: int) -> None:
    """Sets that many bytes aside and frees them again, which heeds quotas too."""
    if hasattr(os, "posix_fallocate"):
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.posix_fallocate(probe.fileno(), 0, size + (1 << 16))


def seal(checkpoint: Path) -> None:
    runs.write_json(checkpoint / _CHECKSUMS, _checksums(checkpoint))


def require_sound(checkpoint: Path) -> None:
    """A run that was killed just before `seal` has no checksums, and is trusted."""
    path = checkpoint / _CHECKSUMS
    if path.exists() and json.loads(path.read_bytes()) != _checksums(checkpoint):
        raise ValueError(f"{checkpoint} does not match its checksums.")


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as stream:
        while block := stream.read(files.BLOCK):
            total = zlib.crc32(block, total)
    return total


def _checksums(checkpoint: Path) -> dict[str, int]:
    paths = filter(Path.is_file, checkpoint.glob("*/**/*"))
    return {path.relative_to(checkpoint).as_posix(): checksum(path) for path in paths}
