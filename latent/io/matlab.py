"""The real matrices in a MATLAB file of version 4 to 7.

From version 5, SciPy's reader is compiled code that trusts the file's tags, and can crash the
process on a damaged one.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_MATRIX, _COMPRESSED = 14, 15
_SPARSE, _NUMERIC = 5, range(6, 16)
_LOGICAL, _COMPLEX = 0x200, 0x800


def arrays(data: bytes) -> dict[str, Any]:
    """By name. Cells, structures, text and complex numbers are passed over."""
    if 0 in data[:4]:  # Version 4 starts with a small number, and later ones with text.
        loaded = scipy.io.loadmat(io.BytesIO(data))
        return {name: x for name, x in loaded.items() if x.dtype.kind in "biuf"}
    order = {b"\0\1IM": "<", b"\1\0MI": ">"}.get(data[124:128])
    if not order:
        raise ValueError("it is no MATLAB file of version 4 to 7. Save it with -v7")
    found: dict[str, Any] = {}
    for kind, body in _elements(memoryview(data)[128:], order):
        if kind == _COMPRESSED:
            kind, body = next(_elements(memoryview(zlib.decompress(body)), order))
        if kind != _MATRIX:
            raise ValueError("it is damaged")
        found |= _matrix(body, order)
    return found


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(order + "II", data, at)
        start, end = at + 8, at + 8 + size + -size % 8 * (kind != _COMPRESSED)
        if kind >> 16:  # Up to four bytes share the tag's eight.
            kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        if start + size > min(end, len(data)):
            raise ValueError("it is cut short or damaged")
        yield kind, data[start : start + size]
        at = end


def _matrix(body: memoryview, order: str) -> dict[str, Any]:
    elements = _elements(body, order)

    def numbers() -> np.ndarray:
        kind, data = next(elements, (0, b""))
        if kind not in _TYPES:
            raise ValueError("it is damaged")
        return np.frombuffer(data, order + _TYPES[kind]).astype(_TYPES[kind])

    flags = int(numbers()[0])
    if flags & _COMPLEX or (flags & 0xFF) not in (_SPARSE, *_NUMERIC):
        return {}
    shape, name = tuple(numbers().tolist()), bytes(next(elements)[1]).decode()
    if flags & 0xFF != _SPARSE:
        return {name: numbers().reshape(shape, order="F")} if name else {}
    rows, starts = numbers(), numbers()
    values = np.ones(len(rows), bool) if flags & _LOGICAL else numbers()
    return {name: scipy.sparse.csc_array((values[: starts[-1]], rows[: starts[-1]], starts), shape)}
