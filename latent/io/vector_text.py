"""Vectors as text, a name and its numbers a line: word2vec, fastText, GloVe and PyTorch-BigGraph.

Arrow's arrays are made from buffers and read through DLPack, since its other ways import pandas.
"""

import collections
import itertools
import logging
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import files
from .vector_binary import HEADER, Named, is_biggraph, require_dim, uncut

Lines = list[tuple[int, str]]

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?|(?i:[-+]?(?:nan|inf|infinity))"
_is_number = re.compile(_NUMBER.encode()).fullmatch
_SAMPLE = 100
"""The lines that settle the width of a file with no header."""

log = logging.getLogger(__name__)


def read(file: files.File, limit: int | None, encoding: str) -> Named:
    lines = files.lines(file, encoding, mend=uncut)
    first = list(itertools.islice(lines, _SAMPLE))
    number, text = first[0] if first else (1, "")
    rows = [text.encode().split() or [b""] for _, text in first]
    if header := HEADER.match(text.encode() + b"\n"):
        count, dim, first = int(header[1]), int(header[2]), first[1:]
    elif is_biggraph(rows):
        (count, _, dim), first = map(int, rows[0]), first[1:]
        limit = min(count, limit or count)
        log.info(f"{file}: the relations' vectors, after the {count:,} entities', are left out.")
    elif _has_no_names(rows):
        count, dim = None, len(rows[0])
        numbered = enumerate(itertools.chain(first, lines))
        first, lines = [], ((number, f"{row} {text}") for row, (number, text) in numbered)
        log.info(f"{file} has no names, so its rows are called 0, 1 and so on.")
    else:
        count, dim = None, _width(rows)
    require_dim(file, dim, number)
    names, numbers = [], bytearray()
    for block in _blocks(itertools.islice(itertools.chain(first, lines), limit)):
        block_names, vectors = _parse(block, dim, file)
        names += block_names
        numbers += vectors.data
    if count is not None and len(names) != min(count, limit or count):
        raise InputError(f"{file} has {len(names)} vectors, but its header gives {count}.")
    return names, np.frombuffer(numbers, np.float32).reshape(-1, dim)


def spell(block: np.ndarray) -> list[bytes]:
    """Each row in the fewest digits that read back to the same bits."""
    numbers = pa.Array.from_buffers(pa.float32(), block.size, [None, pa.py_buffer(block.ravel())])
    rows = pa.FixedSizeListArray.from_arrays(numbers.cast(pa.large_string()), block.shape[1])
    rows = rows.cast(pa.list_(pa.large_string()))
    return pc.binary_join(rows, _strings([" "])[0]).cast(pa.large_binary()).to_pylist()


def _has_no_names(rows: list[list[bytes]]) -> bool:
    """Whether all is numbers, and the first column cannot be ids: it has fractions, or repeats."""
    starts = [row[0] for row in rows]
    are_ids = all(map(bytes.isdigit, starts)) and 2 * len(set(starts)) > len(starts)
    return bool(rows) and not are_ids and all(map(_is_number, itertools.chain(*rows)))


def _width(rows: list[list[bytes]]) -> int:
    """The most numbers that leave each row a name of its own; failing that, the usual count."""
    tails = [[*itertools.takewhile(_is_number, row[:0:-1])] for row in rows]
    counts = collections.Counter(sorted(map(len, tails)))
    least = max(map(_surely_numbers, tails), default=0)
    for dim in range(min(counts, default=0), max(least, 1) - 1, -1):
        if len({b" ".join(row[:-dim]) for row in rows}) == len(rows):
            return dim
    return counts.most_common(1)[0][0] if rows else 0


def _surely_numbers(backwards: list[bytes]) -> int:
    """A whole number may end a name, as in `Apollo 11`, if no other in the row is whole."""
    wholes = [field.isdigit() for field in backwards]
    return len(wholes) - (len(wholes) > 1 and wholes[-1] and sum(wholes) == 1)


def _blocks(lines: Iterator[tuple[int, str]]) -> Iterator[Lines]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        if (size := size + len(line[1])) >= 1 << 20:
            yield block
            block, size = [], 0
    if block:
        yield block


def _parse(lines: Lines, dim: int, file: files.File) -> Named:
    """The last `dim` fields of a line are its numbers, so a name may hold spaces."""
    texts = pc.ascii_trim_whitespace(_strings([text for _, text in lines]))
    fields = pc.ascii_split_whitespace(texts, max_splits=dim, reverse=True)
    names, numbers = pc.list_slice(fields, 0, 1).flatten(), pc.list_slice(fields, 1).flatten()
    try:
        vectors = _floats(numbers).reshape(len(lines), dim)
        doubtful = pc.indices_nonzero(pc.match_substring_regex(names, rf"[ \t]({_NUMBER})$"))
        if all(_has_no_spare(lines[row][1], dim) for row in doubtful.to_pylist()):
            return names.to_pylist(), vectors
    except ValueError:
        pass
    if len(lines) == 1:
        number, text = lines[0]
        if (blank := re.match(r"([ \t]+)[ \t]", text)) and len(text.split()) == dim:
            return [blank[1]], _parse([(number, "_" + text)], dim, file)[1]  # The name is a space.
        raise InputError(f"{file}, line {lines[0][0]}: expected a name and {dim} numbers.")
    half = len(lines) // 2  # Halve the block to find the line at fault.
    (names, vectors), (later, more) = (
        _parse(lines[:half], dim, file),
        _parse(lines[half:], dim, file),
    )
    if not any(map(str.isspace, names + later)):
        raise InputError(
            f"{file}, near line {lines[half][0]}: decimal points and commas are mixed."
        )
    return names + later, np.concatenate([vectors, more])


def _has_no_spare(line: str, dim: int) -> bool:
    """Whether a name that ends in a number is that, and not a row with a number too many."""
    return _surely_numbers([*itertools.takewhile(_is_number, line.encode().split()[:0:-1])]) == dim


def _floats(numbers: pa.Array) -> np.ndarray:
    try:
        return np.from_dlpack(numbers.cast(pa.float32()))
    except ValueError:
        if pc.any(pc.match_substring(numbers, ".")).as_py():
            raise
        return np.from_dlpack(pc.replace_substring(numbers, ",", ".").cast(pa.float32()))


def _strings(texts: list[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)
