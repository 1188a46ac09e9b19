"""Writes NumPy's `.npy` format, for an array that may never be whole in memory."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np


class Blocks(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any
    rows: Iterable[np.ndarray]


class Writable(Protocol):
    def write(self, data: Any, /) -> object: ...


def write(stream: Writable, array: Any) -> None:
    """An array, or `Blocks` of one."""
    if not isinstance(array, Blocks):
        np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)
        return
    header = {"descr": np.dtype(array.dtype).str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(stream, header)
    for block in array.rows:
        stream.write(np.ascontiguousarray(block, array.dtype).reshape(-1).view(np.uint8).data)
