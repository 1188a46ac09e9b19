"""Bytes against peak signal-to-noise ratio, of latents in a file and of JPEG."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from ...io import codec
from ...io.images import picture


class Point(NamedTuple):
    bytes: float
    """For an example, with its share of the file's header."""
    psnr: float


def psnr(rebuilt: np.ndarray, x: np.ndarray, peak: float) -> float:
    """10 log10(peak^2 / mean squared error), in decibels, over the numbers that x has."""
    return float(10 * np.log10(peak**2 / max(np.nanmean(np.square(rebuilt - x)), 1e-20 * peak**2)))


def of_latents(
    z: np.ndarray,
    step: float,
    decode: Callable[[np.ndarray], np.ndarray],
    x: np.ndarray,
    peak: float,
) -> Point:
    """Through the real file format and back."""
    data = codec.pack(z, step)
    return Point(len(data) / len(z), psnr(decode(codec.unpack(data)[0]), x, peak))


def coarsest_step(
    z: np.ndarray, decode: Callable[[np.ndarray], np.ndarray], x: np.ndarray, loss: float = 0.5
) -> float:
    """About the largest step that costs no more than `loss` decibels."""
    floor, step = psnr(decode(z), x, 1) - loss, 2 * float(z.std(0).mean()) or 1.0
    for _ in range(32):
        if psnr(decode(np.rint(z / step) * step), x, 1) >= floor:
            break
        step /= 2**0.25
    return step


def jpeg(images: Float[np.ndarray, "n height width *colour"], quality: int) -> tuple[Point, float]:
    """A file an image, with optimised tables; and how many of an image's bytes are headers."""
    files = [io.BytesIO() for _ in images]
    for image, file in zip(images, files, strict=True):
        picture(image).save(file, "jpeg", quality=quality, optimize=True)
    rebuilt = np.stack([np.asarray(Image.open(file)) for file in files]).reshape(images.shape)
    sizes = [(len(file.getvalue()), file.getvalue().rindex(b"\xff\xda")) for file in files]
    total, headers = np.mean(sizes, 0).tolist()
    return Point(total, psnr(rebuilt / 255, images, 1)), headers
