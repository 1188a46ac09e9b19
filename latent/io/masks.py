"""A user's mask: which numbers of an example are hidden."""

import math
import os
from typing import Any

import numpy as np

from ..errors import InputError
from . import array_files, files, images


def read(mask: Any, shape: tuple[int, ...], count: int = 1, size: int | None = None) -> np.ndarray:
    """Flat rows, true where an image is light or an array is not 0: one row, or `count`."""
    if isinstance(mask, str | os.PathLike):
        file = files.find_one(mask)
        if file.suffix in images.SUFFIXES:
            pixels = images.read([file], size)[0]
            mask = pixels.reshape(*pixels.shape[:2], -1).max(-1) > 127
        elif array_files.is_array(file):
            mask = array_files.read(file)[0].values
        else:
            raise InputError(f"{file} is no image or array. In a table, leave hidden cells empty.")
    hidden = np.asarray(mask) != 0
    if len(shape) == 3 and hidden.shape in (shape[:2], (count, *shape[:2])):
        hidden = np.stack([hidden] * shape[2], -1)
    d = math.prod(shape)
    if hidden.shape not in (shape, (d,), (count, *shape), (count, d)):
        raise InputError(f"The mask has shape {np.shape(mask)}, but examples have {shape}.")
    if not hidden.any() or hidden.all():
        raise InputError("The mask must be white, or 1, in some places and not in others.")
    return hidden.reshape(-1, d)
