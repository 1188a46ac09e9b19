"""Folders of PNG and JPEG files."""

import io
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError
from . import files, writing

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
MAX_PIXELS = 1 << 20

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF", "GIF")


def read(found: Sequence[files.File], size: int | None = None) -> np.ndarray:
    """uint8, of shape (n, height, width), or with 3 channels if any image has colour.

    `size` crops each to a square and scales it to that side. What is transparent becomes white.
    """
    images: list[np.ndarray] = []
    for file in found:
        images.append(_pixels(file, size))
        (h, w), first = images[-1].shape[:2], images[0].shape[:2]
        if (h, w) != first:
            raise InputError(
                f"{file} is {w} x {h}, but {found[0]} is {first[1]} x {first[0]}. Set image_size."
            )
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    return np.stack(images)


def write(folder: Path, names: Sequence[str], images: np.ndarray) -> None:
    """A PNG for each image of values from 0 to 1. Names cannot lead out of `folder`."""
    paths = [folder.joinpath(*_safe_parts(name)) for name in names]
    if len(set(paths)) < len(paths):
        raise InputError("Two of these names would share a PNG file. Write a .npy file.")
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_one(path, image)


def write_one(path: Path, image: np.ndarray) -> None:
    with writing.atomic(path) as stream:
        picture(image).save(stream, "png")


def picture(image: np.ndarray) -> Image.Image:
    """From values between 0 and 1."""
    pixels = np.rint(image.clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def strip(images: np.ndarray, width: int = 16) -> np.ndarray:
    """The images side by side, in rows of `width` at most."""
    width = min(width, len(images))
    padded = np.concatenate([images, np.zeros((-len(images) % width, *images.shape[1:]))])
    return np.vstack([np.hstack(list(row)) for row in padded.reshape(-1, width, *images.shape[1:])])


def _safe_parts(name: str) -> list[str]:
    *folders, last = [p for p in name.replace("\\", "/").split("/") if p.strip(". ")] or ["_"]
    stem = os.path.splitext(last)[0] if PurePosixPath(last).suffix.lower() in SUFFIXES else last
    return [part.replace(":", "_") for part in (*folders, stem + ".png")]


def _pixels(file: files.File, size: int | None) -> np.ndarray:
    with file.open() as stream:
        try:  # From a file, a damaged length would be set aside before it is read.
            image = Image.open(io.BytesIO(stream.read()), formats=_FORMATS)
        except Image.UnidentifiedImageError as error:
            raise ValueError("it is damaged, or no image") from error
        if not size and image.width * image.height > MAX_PIXELS:
            raise InputError(f"{file} has over {MAX_PIXELS:,} pixels. Set image_size.")
        return _plain(ImageOps.exif_transpose(image), file, size)


def _plain(image: Image.Image, file: files.File, size: int | None) -> np.ndarray:
    if image.mode == "F":
        if not 0 <= (reals := np.asarray(image)).min() <= reals.max() <= 1:
            raise InputError(f"{file} holds reals outside 0 to 1. Save the images as a .npy file.")
        image = picture(reals)
    if image.mode.startswith("I"):  # 16 bits, which Pillow would clip.
        image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    pixels = np.asarray(ImageOps.fit(image, (size, size)) if size else image)
    return pixels[..., 0].copy() if (pixels == pixels[..., :1]).all() else pixels
