"""Arrays on disk: `.npy`, `.npz`, SciPy's sparse `.npz`, idx and MATLAB's `.mat`."""

import io
import math
import os
import re
import zipfile
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from . import files, matlab

_IDX_TYPES = {8: ">u1", 9: ">i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_TABLES = (".csv", ".tsv", ".txt", ".parquet")
_LABELS = re.compile(r"(?i)(^|[^a-z])(y|labels?|targets?)([^a-z]|$)")


class Stored(NamedTuple):
    name: str
    """Of the file, or of the array within it."""
    values: Any

    @property
    def is_labels(self) -> bool:
        return self.values.shape[1:] in ((), (1,)) and bool(_LABELS.search(self.name))


def is_array(file: files.File) -> bool:
    is_idx = re.search(r"idx\d?\b|-ubyte", file.name) and file.suffix not in _TABLES
    return file.suffix in (".npy", ".npz", ".mat") or bool(is_idx)


def read(file: files.File) -> list[Stored]:
    """Every array in the file. A plain local `.npy` is mapped and not loaded.

    No size that a file states is believed before its bytes are seen.
    """
    with file.open() as stream:
        if file.path.lower().endswith(".npy") and os.path.isfile(file.label):
            _npy_header(io.BytesIO(stream.read(1 << 16)), os.path.getsize(file.label))
            return [Stored(file.name, np.lib.format.open_memmap(file.label, "r"))]
        data = stream.read()
        if file.suffix == ".mat":
            arrays = {key: checked(x) for key, x in matlab.arrays(data).items()}
        elif file.suffix not in (".npy", ".npz"):
            return [Stored(file.name, _idx(data))]
        elif not data.startswith(b"PK"):
            return [Stored(file.name, _npy(data))]
        elif {"format", "shape", "data"} <= (arrays := _npz(data)).keys():
            return [Stored(file.name, scipy.sparse.csr_array(checked(_sparse(arrays))))]
        return [Stored(f"{file.name} {key}", values) for key, values in arrays.items()]


def checked(x: Any) -> Any:
    """A sparse matrix with an index out of range would crash SciPy's compiled code."""
    if not scipy.sparse.issparse(x):
        return x
    if hasattr(x, "check_format"):
        x.check_format()
        if (np.diff(x.indptr) < 0).any():
            raise ValueError("its rows are out of order")
    count = x.data.size
    if x.shape[0] > max(1 << 20, 100 * count) or x.shape[-1] > max(1 << 26, 100 * count):
        raise ValueError(f"it claims the shape {x.shape} for only {count:,} numbers")
    return x


def _npz(data: bytes) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): _npy(archive.read(name)) for name in names}


def _npy(data: bytes) -> np.ndarray:
    shape, is_fortran, dtype = _npy_header(stream := io.BytesIO(data), len(data))
    values = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    return values.reshape(shape, order="F" if is_fortran else "C")


def _npy_header(stream: io.BytesIO, size: int) -> tuple[tuple[int, ...], bool, np.dtype]:
    form = np.lib.format
    is_first = form.read_magic(stream) == (1, 0)
    read_header = form.read_array_header_1_0 if is_first else form.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects. Save it with a type such as float32")
    needed, left = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if not 0 <= needed <= left or (not needed and max(shape, default=0) > 1 << 26):
        raise ValueError(f"it has {left:,} bytes, but its header gives {dtype} {shape}")
    return shape, is_fortran, dtype


def _sparse(arrays: Mapping[str, np.ndarray]) -> Any:
    """The matrix that `scipy.sparse.save_npz` stored as these."""
    kind, values = str(arrays["format"].astype(str)), arrays["data"]
    if kind == "coo":
        parts: tuple = (arrays["coords"] if "coords" in arrays else (arrays["row"], arrays["col"]),)
    else:
        parts = (arrays["offsets"],) if kind == "dia" else (arrays["indices"], arrays["indptr"])
    make = getattr(scipy.sparse, f"{kind}_array")
    return make((values, *parts), shape=tuple(arrays["shape"].tolist()), copy=True)


def _idx(data: bytes) -> np.ndarray:
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in _IDX_TYPES:
        raise ValueError("it is not an idx file")
    shape, dtype = np.frombuffer(data, ">u4", data[3], 4).tolist(), np.dtype(_IDX_TYPES[data[2]])
    values = np.frombuffer(data, dtype, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise ValueError(f"it has {values.size:,} numbers, but its header gives the shape {shape}")
    return values.reshape(shape).astype(dtype.newbyteorder("="), copy=False)
