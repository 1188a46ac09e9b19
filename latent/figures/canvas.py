"""A picture to draw on, by Pillow. Importing matplotlib takes a tenth of a short run."""

import functools
import importlib.util
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageDraw, ImageFont

INK, FAINT, GRID = "#1f2430", "#5d6675", "#e4e7ec"
TEXT_SIZE = 13

_FINE = 2
"""Everything is drawn this many times as large, then reduced, which smooths its edges."""

Point = Sequence[float] | np.ndarray


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def place(self, across: Any, up: Any) -> Float[np.ndarray, "*n 2"]:
        """The pixels at those shares of the width and the height."""
        x = self.left + np.asarray(across) * (self.right - self.left)
        y = self.bottom - np.asarray(up) * (self.bottom - self.top)
        return np.stack(np.broadcast_arrays(x, y), -1)

    def meets(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Figure:
    """Lengths are in pixels, from the top left. A notebook shows it, and `savefig` writes it."""

    def __init__(self, width: float, height: float, title: str = "") -> None:
        self.width, self.height = round(max(width, text_width(title, 15) + 20)), round(height)
        self._fine = Image.new("RGB", (self.width * _FINE, self.height * _FINE), "white")
        self._pen = ImageDraw.Draw(self._fine)
        self.text((self.width / 2, 18), title, "mm", 15)

    def text(
        self, at: Point, text: str, anchor: str, size: int = TEXT_SIZE, colour: str = INK
    ) -> None:
        """`anchor` is l, m or r for the side that lies `at`, then t, m or b."""
        self._pen.text(_fine(at), _one_line(text), colour, _font(size), anchor)

    def caption(self, at: Point, text: str, size: int) -> None:
        """Text from `at` rightwards, with a white edge to part it from what lies under it."""
        edge: Any = {"stroke_width": _FINE, "stroke_fill": "white"}
        self._pen.text(_fine(at), _one_line(text), INK, _font(size), "lm", **edge)

    def upright(self, at: Point, text: str, along: float, size: int = TEXT_SIZE) -> None:
        """Text that reads upwards, with the share `along` of it below `at`."""
        mask = Image.new("L", _fine((text_width(text, size) + 1, 1.4 * size)))
        ImageDraw.Draw(mask).text((0, mask.height / 2), _one_line(text), 255, _font(size), "lm")
        x, y = _fine(at)
        corner = x - mask.height // 2, y - round((1 - along) * mask.width)
        self._fine.paste(INK, corner, mask.transpose(Image.Transpose.ROTATE_90))

    def line(self, points: Any, colour: str, width: float = 1) -> None:
        if len(points := _finite(points)):
            self._pen.line(_fine(points.ravel()), colour, round(width * _FINE))

    def discs(self, points: Any, radius: float, colours: str | Sequence[str]) -> None:
        points = np.asarray(points, float).reshape(-1, 2)
        corners = _FINE * np.hstack([points - radius, points + radius - 1 / _FINE])
        drawn = np.isfinite(points).all(1)
        fills = np.broadcast_to(np.asarray(colours), len(points))[drawn]
        for box, fill in zip(corners[drawn].tolist(), fills.tolist(), strict=True):
            self._pen.ellipse(box, fill)

    def frame(self, box: Box) -> None:
        self._pen.rectangle(_fine(box), outline="#b9c0cb", width=_FINE)

    def cells(self, box: Box, colours: UInt8[np.ndarray, "rows columns 3"]) -> None:
        left, top, right, bottom = _fine(box)
        size = max(1, right - left), max(1, bottom - top)
        self._fine.paste(Image.fromarray(colours).resize(size, Image.Resampling.BOX), (left, top))

    def savefig(
        self, file: str | os.PathLike | IO[bytes], format: str | None = None, dpi: float = 110
    ) -> None:
        """Writes an image file. `dpi` is only noted in it."""
        self._fine.reduce(_FINE).save(file, format, dpi=(dpi, dpi), compress_level=2)

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), "png")
        return stream.getvalue()


def text_width(text: str, size: int = TEXT_SIZE) -> float:
    return _font(size).getlength(_one_line(text)) / _FINE


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's DejaVu Sans, which has many more scripts than Pillow's own font."""
    package: Any = importlib.util.find_spec("matplotlib")
    path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, size * _FINE)


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _fine(lengths: Point) -> Any:
    return tuple(round(_FINE * float(length)) for length in lengths)


def _finite(points: Any) -> np.ndarray:
    points = np.asarray(points, float)
    return points[np.isfinite(points).all(1)]
