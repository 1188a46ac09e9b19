"""Arrays on disk: `.npy`, `.npz`, SciPy's sparse `.npz` and idx."""

import io
import math
import os
import re
import zipfile
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ..errors import InputError
from . import files

_IDX_TYPES = {8: ">u1", 9: ">i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_LABELS = re.compile(r"(?i)(^|[^a-z])(y|labels?|targets?)([^a-z]|$)")


class Stored(NamedTuple):
    name: str
    """Of the file, or of the array within it."""
    values: Any

    @property
    def is_labels(self) -> bool:
        return self.values.shape[1:] in ((), (1,)) and bool(_LABELS.search(self.name))


def is_array(file: files.File) -> bool:
    return file.suffix in (".npy", ".npz") or bool(re.search(r"idx\d?\b|-ubyte", file.name))


def read(file: files.File) -> list[Stored]:
    """Every array in the file. A plain local `.npy` is mapped and not loaded."""
    try:
        if file.path.endswith(".npy") and os.path.isfile(file.label):
            return [Stored(file.name, np.lib.format.open_memmap(file.label, "r"))]
        with file.open() as stream:
            data = stream.read()
        if file.suffix not in (".npy", ".npz"):
            return [Stored(file.name, _idx(data))]
        loaded = np.load(io.BytesIO(data))
        if isinstance(loaded, np.ndarray):
            return [Stored(file.name, loaded)]
        if {"format", "shape", "data"} <= loaded.keys():
            matrix = scipy.sparse.csr_array(scipy.sparse.load_npz(io.BytesIO(data)))
            matrix.check_format()
            return [Stored(file.name, matrix)]
        return [Stored(f"{file.name} {key}", values) for key, values in loaded.items()]
    except InputError:
        raise
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        cause = "it holds pickled objects, or is no array" if "pickle" in str(error) else error
        raise InputError(f"{file} cannot be read: {cause}") from error


def _idx(data: bytes) -> np.ndarray:
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in _IDX_TYPES:
        raise ValueError("it is not an idx file")
    shape, dtype = np.frombuffer(data, ">u4", data[3], 4).tolist(), np.dtype(_IDX_TYPES[data[2]])
    values = np.frombuffer(data, dtype, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise ValueError(f"it has {values.size:,} numbers, but its header gives the shape {shape}")
    return values.reshape(shape).astype(dtype.newbyteorder("="), copy=False)
