"""Arrays on disk: `.npy`, `.npz`, SciPy's sparse `.npz`, idx, `.mat`, Matrix Market and libsvm."""

import io
import logging
import math
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from . import files, formats, matlab

_IDX_TYPES = {8: ">u1", 9: ">i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_LABELS = re.compile(r"(?i)(^|[^a-z])(y|labels?|targets?)([^a-z]|$)")

log = logging.getLogger(__name__)


class Stored(NamedTuple):
    name: str
    """Of the file, or of the array within it."""
    values: Any

    @property
    def is_labels(self) -> bool:
        return self.values.shape[1:] in ((), (1,)) and bool(_LABELS.search(self.name))


def is_array(file: files.File) -> bool:
    return formats.of(file) in formats.ARRAYS


def read(file: files.File) -> list[Stored]:
    """Every array in the file. A plain local `.npy` is mapped and not loaded.

    No size that a file states is believed before its bytes are seen.
    """
    with file.open() as stream:
        if file.path.lower().endswith(".npy") and os.path.isfile(file.label):
            _npy_header(io.BytesIO(stream.read(1 << 16)), os.path.getsize(file.label))
            return [Stored(file.name, np.lib.format.open_memmap(file.label, "r"))]
        data = stream.read()
        if (kind := formats.of(file)) == "Matrix Market":
            return [Stored(file.name, checked(_matrix_market(data)))]
        if kind == "MATLAB":
            arrays = {key: checked(x) for key, x in matlab.arrays(data).items()}
        elif kind == "idx":
            return [Stored(file.name, _idx(data))]
        elif not data.startswith(b"PK"):
            return [Stored(file.name, _npy(data))]
        elif {"format", "shape", "data"} <= (arrays := _npz(data)).keys():
            return [Stored(file.name, scipy.sparse.csr_array(checked(_sparse(arrays))))]
        return [Stored(f"{file.name} {key}", values) for key, values in arrays.items()]


def by_name(file: files.File) -> dict[str, Any]:
    return {stored.name.split()[-1]: stored.values for stored in read(file)}


def libsvm(found: Sequence[files.File], titles: Sequence[str]) -> tuple[list[Stored], tuple]:
    """Each file's rows and labels, and the features' numbers as titles, which may be given.

    The numbers start at 1, unless a file has a feature 0.
    """
    from sklearn.datasets import load_svmlight_file  # noqa: PLC0415

    parts = []
    for file in found:
        with file.open() as stream:
            text = io.BytesIO(stream.read().removeprefix(b"\xef\xbb\xbf"))
            x, y = load_svmlight_file(text, zero_based=True)
            parts.append(
                (checked(scipy.sparse.csr_array(x)), y if (y % 1).any() else y.astype(int))
            )
    if not (titles and titles[0] in ("0", "1") and titles[-1].isdecimal()):
        first = min(x.indices.min(initial=1) for x, _ in parts)
        titles = tuple(map(str, range(first, max(x.shape[1] for x, _ in parts))))
    stored = []
    for file, (x, y) in zip(found, parts, strict=True):
        count, first = x.nnz, int(titles[0]) if titles else 0
        x.resize(x.shape[0], first + len(titles))
        if (x := x[:, first:]).nnz < count:
            log.warning(f"{file}: left out {count - x.nnz:,} numbers of features that are new.")
        stored += [Stored(file.name, x), Stored(f"{file.name} labels", y)]
    return stored, tuple(titles)


def adjacency(arrays: Mapping[str, np.ndarray]) -> Any:
    """The matrix in a graph's `.npz` from gnn-benchmark."""
    parts = tuple(arrays[f"adj_{part}"] for part in ("data", "indices", "indptr"))
    return checked(scipy.sparse.csr_array(parts, tuple(arrays["adj_shape"])))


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


def _matrix_market(data: bytes) -> Any:
    from scipy.io import mminfo, mmread  # noqa: PLC0415

    data = data.removeprefix(b"\xef\xbb\xbf") + b"\n"
    if (count := mminfo(io.BytesIO(data))[2]) > len(data):
        raise ValueError(f"it has {len(data):,} bytes, but its header gives {count:,} numbers")
    x = mmread(io.BytesIO(data))
    return scipy.sparse.coo_array(x) if scipy.sparse.issparse(x) else x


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
