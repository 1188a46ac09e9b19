"""word2vec's binary format: a line `count dim`, then each name, a space and its float32s."""

import re
from collections.abc import Iterable
from typing import IO

import numpy as np
from jaxtyping import Float

from ..errors import InputError
from . import files

Named = tuple[list[str], Float[np.ndarray, "names dim"]]

MAX_DIM = 100_000
HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\d{1,18})[ \t]++(\d{1,18})[ \t\r]*+\n")

_HEAD = 1 << 16
_FASTTEXT = (793712314).to_bytes(4, "little")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_NAME_BYTES = 1 << 16


def holds(file: files.File) -> bool:
    """Binary has a header, and then bytes where text would have rows of decimals."""
    with file.open() as stream:
        head = stream.read(_HEAD)
    if head.startswith(_FASTTEXT):
        raise InputError(f"{file} is a fastText model. Give the .vec file that goes with it.")
    if not (header := HEADER.match(head)):
        return False
    dim, body = int(header[2]), head[header.end() :].lstrip()
    lines = [line for line in body.split(b"\n", 2)[:2] if line.strip()]
    if len(head) == _HEAD and body.count(b"\n") < 2:  # Rows too long to be seen whole.
        return bool(_CONTROL.search(body))
    if all(_is_decimal(line, dim) for line in lines):
        return False
    first = body.partition(b" ")[2][: 4 * dim]
    is_plain = b"\0" not in body and not re.search(rb"[^\t\r\n -~]", first)
    is_named = re.search(r"(?i)\.bin(\.\w+)?$|\.bin\.zip/[^/]*$", file.label)
    return bool(is_named) or not (is_plain or _is_decimal(lines[0], max(dim, 3)))


def read(file: files.File, limit: int | None, encoding: str) -> Named:
    """Memory follows the bytes that are there, and not the header's word."""
    with file.open() as stream:
        head = stream.read(_HEAD)
        header = HEADER.match(head)
        assert header
        count, dim = int(header[1]), require_dim(file, int(header[2]))
        wanted = min(count, limit or count)
        names, numbers, rest = _records(stream, head[header.end() :], wanted, 4 * dim)
        if len(names) < wanted:
            raise InputError(f"{file} ends after {len(names)} of its {count} vectors.")
        if wanted == count and (rest + stream.read(_HEAD)).strip():
            raise InputError(f"{file} holds more than the {count} vectors that its header gives.")
    return _decoded(names, file, encoding), np.frombuffer(numbers, "<f4").reshape(-1, dim)


def spell(block: np.ndarray) -> Iterable[bytes]:
    return map(np.ndarray.tobytes, block)


def require_dim(file: files.File, dim: int, line: int = 1) -> int:
    if not 0 < dim <= MAX_DIM:
        raise InputError(
            f"{file}, line {line}: this is not a vector file. It must start with `count dim`, or "
            f"with a name and 1 to {MAX_DIM:,} numbers, separated by spaces or tabs."
        )
    return dim


def _is_decimal(line: bytes, dim: int) -> bool:
    fields = line.split()[1:]
    stray = re.search(rb"(?i)[^-+.,\denaifty]", b"".join(fields[-dim:]))
    return len(fields) >= dim and not stray and not _CONTROL.search(b"".join(fields))


def _records(
    stream: IO[bytes], data: bytes, wanted: int, size: int
) -> tuple[list[bytes], bytearray, bytes]:
    """Up to `wanted` names, their rows of `size` bytes, and what was read beyond them."""
    names: list[bytes] = []
    numbers = bytearray()
    while True:
        at, last, view = 0, len(data) - size, memoryview(data)
        for _ in range(wanted - len(names)):
            if not 0 <= (space := data.find(b" ", at)) < last:
                break
            names.append(data[at:space])
            at = space + 1 + size
            numbers += view[space + 1 : at]
        is_lost = len(data) - at > size + _NAME_BYTES
        if len(names) == wanted or is_lost or not (more := stream.read(1 << 18)):
            return names, numbers, data[at:]
        data = data[at:] + more


def _decoded(names: list[bytes], file: files.File, encoding: str) -> list[str]:
    """Some writers end a row with a line break, and some do not."""
    found: list[str] = []
    try:
        found.extend(name.lstrip(b"\r\n").decode(encoding) for name in names)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{file}, vector {len(found) + 1}: the name is not {encoding}; set `encoding`."
        ) from error
    if not all(found) or "\0" in (text := "".join(found)) or "\n" in text:
        row = next(i for i, name in enumerate(found) if not name or {"\0", "\n"} & set(name))
        raise InputError(f"{file}, vector {row + 1}: there is no name, so the file is damaged.")
    return found
