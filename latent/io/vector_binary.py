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
_CUT = re.compile(
    r"(?m)^([^\s\udc80-\udcff]{12,})(?:[\udcc2-\udcf4][\udc80-\udcbf]{0,2})(?=[ \t]|$)"
)
_MORE = 200
"""The bytes of a name that may follow its first space."""
_WORDS = re.compile(rb"(?:[ -~]|[\xc2-\xf4][\x80-\xbf]{1,3})* ")
_UNFIT = re.compile(r"[\0\n\udc80-\udcff]")


def holds(file: files.File) -> bool:
    """Binary has a header, and then bytes where text would have rows of decimals."""
    with file.open() as stream:
        head = stream.read(_HEAD)
    if head.startswith(_FASTTEXT):
        raise InputError(
            f"{file} is a fastText model. Give the .vec file that goes with it, or load it in "
            "Python: `x = gensim.models.fasttext.load_facebook_vectors(path)`, "
            "`Embedding(x.index_to_key, x.vectors)`."
        )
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
    for has_spaces in (False, True):
        with file.open() as stream:
            head = stream.read(_HEAD)
            header = HEADER.match(head)
            assert header
            count, dim = int(header[1]), require_dim(file, int(header[2]))
            wanted = min(count, limit or count)
            names, numbers, rest = _records(stream, head[header.end() :], wanted, dim, has_spaces)
            rest += stream.read(_HEAD)
        vectors = np.frombuffer(numbers, "<f4").reshape(-1, dim)
        doubtful = np.unique(np.flatnonzero(_are_wild(vectors[:, :8])) // min(dim, 8))
        if not any(_WORDS.match(vectors[row].tobytes() + b" ") for row in doubtful):
            break
    if len(names) < wanted:
        raise InputError(
            f"{file} ends after {len(names)} of its {count} vectors. Copy it again, or set `limit`."
        )
    found = _decoded(names, file, encoding)
    if wanted == count and rest.strip():
        raise InputError(f"{file} holds more than the {count} vectors that its header gives.")
    return found, vectors


def is_biggraph(rows: list[list[bytes]]) -> bool:
    """Whether the first row counts entities, relations and dimensions, and the next one fits."""
    if len(rows) < 2 or len(rows[0]) != 3 or not re.fullmatch(rb"\d{3,40}", b"".join(rows[0])):
        return False
    return len(rows[1]) == int(rows[0][2]) + 1 and (len(rows[1]) > 3 or not rows[1][0].isdigit())


def uncut(text: str) -> str:
    """word2vec cuts a long name at a byte. Any half of a character that ends one is dropped."""
    return _CUT.sub(lambda match: match[1] if len(match[1].encode()) > 40 else match[0], text)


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
    stream: IO[bytes], data: bytes, wanted: int, dim: int, has_spaces: bool
) -> tuple[list[bytes], bytearray, bytes]:
    """Up to `wanted` names, their rows, and what was read beyond them."""
    names: list[bytes] = []
    numbers, size, is_over = bytearray(), 4 * dim, False
    while True:
        at, last, view = 0, len(data) - size, memoryview(data)
        last -= _MORE * (has_spaces and not is_over)
        for _ in range(wanted - len(names)):
            if not 0 <= (space := data.find(b" ", at)) < last:
                break
            if has_spaces:
                space = _name_end(data, at, space, dim)
            names.append(data[at:space])
            at = space + 1 + size
            numbers += view[space + 1 : at]
        is_lost = len(data) - at > size + _NAME_BYTES
        if len(names) == wanted or is_lost or is_over:
            return names, numbers, data[at:]
        more = stream.read(1 << 18)
        data, is_over = data[at:] + more, not more


def _name_end(data: bytes, start: int, space: int, dim: int) -> int:
    """The first `space`, unless more words follow it and only then come likely numbers."""
    is_framed = data[start] == ord("\n") and data.startswith(b"\n", space + 1 + 4 * dim)
    if is_framed or not (words := _WORDS.match(data, space + 1, space + 1 + _MORE)):
        return space
    for end in range(space, min(words.end(), len(data) - 4 * dim)):
        if data[end] == ord(" ") and not _are_wild(np.frombuffer(data, "<f4", dim, end + 1)).any():
            return end
    return space


def _are_wild(vectors: np.ndarray) -> np.ndarray:
    """The numbers, but 0, below 5e-10 or above 8192, as text and shifted bytes give."""
    bits = vectors.view("<u4") & 0x7FFFFFFF
    return np.asarray((bits != 0) & (bits - 0x30000000 >= 0x16000000))


def _decoded(names: list[bytes], file: files.File, encoding: str) -> list[str]:
    with files.decoding(file):
        # Some writers end a row with a line break, and some do not.
        found = [name.lstrip(b"\r\n").decode(encoding, "surrogateescape") for name in names]
    if all(found) and "".join(found).isprintable():
        return found
    found = list(map(uncut, found))
    if unfit := [row for row, name in enumerate(found) if not name or _UNFIT.search(name)]:
        raise InputError(
            f"{file}, vector {unfit[0] + 1}: the name is not {encoding}, or the file is damaged. "
            "Set `encoding`, or save it as text."
        )
    return found
