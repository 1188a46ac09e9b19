"""Quantised latents in a file, entropy-coded by LZMA's range coder.

The file is "LTZ1", the model's 8-byte id, the step as float32, the count and dim as uint32, and
an xz stream. That holds the CRC-32 of those 24 bytes; round(z / step), zigzag-coded, as four planes
of bytes with a latent's values together; and any names, one a line.
"""

import lzma
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from ..errors import InputError

SUFFIX = ".ltz"

_MAGIC, _HEADER = b"LTZ1", struct.Struct("<4s8sfII")
_FILTERS = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 16, "lc": 0, "pb": 0, "depth": 2}]
_NAME_BYTES = 4096


def pack(
    z: Float[np.ndarray, "n dim"], step: float, model: bytes = b"", names: Sequence[str] = ()
) -> bytes:
    if not (least := max(1e-30, float(abs(z).max(initial=0)) / 2**30)) < step < 1e30:
        raise InputError(f"The step is {step}; these latents need one from {least:.2g} to 1e30.")
    if not np.isfinite(z).all() or any("\n" in name for name in names):
        raise InputError("Latents to compress must be finite, and their names one line each.")
    levels = np.rint(z.T / np.float32(step)).astype("<i4", order="C")
    planes = (levels << 1 ^ levels >> 31).reshape(-1, 1).view(np.uint8).T
    header = _HEADER.pack(_MAGIC, model, step, *z.shape)
    body = _checksum(header) + planes.tobytes() + "\n".join(names).encode()
    return header + lzma.compress(body, check=lzma.CHECK_CRC32, filters=_FILTERS)


def unpack(data: bytes, model: bytes = b"") -> tuple[Float[np.ndarray, "n dim"], list[str]]:
    """The quantised latents, and their names if they have any."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise InputError("This is not a file of compressed latents.")
    _, maker, step, n, dim = _HEADER.unpack_from(data)
    if maker != model.ljust(8, b"\0"):
        raise InputError("These latents were compressed by another model.")
    try:
        stream, size = lzma.LZMADecompressor(memlimit=1 << 26), 4 * n * dim
        if stream.decompress(data[_HEADER.size :], 4) != _checksum(data[: _HEADER.size]):
            raise ValueError("its header does not fit")
        body = stream.decompress(b"", min(size + n * _NAME_BYTES + 1, 1 << 62))
        names = body[size:].decode().split("\n") if body[size:] else []
        if not stream.eof or len(body) < size or len(names) not in (0, n):
            raise ValueError("it is cut short")
    except (lzma.LZMAError, ValueError, EOFError) as error:
        raise InputError(f"The file of compressed latents is damaged: {error}.") from error
    codes = np.frombuffer(body, np.uint8, size).reshape(4, -1).T.copy().view("<i4")
    levels = (codes >> 1 ^ -(codes & 1)).reshape(dim, n).T
    return levels.astype(np.float32) * np.float32(step), names


def _checksum(header: bytes) -> bytes:
    return zlib.crc32(header).to_bytes(4, "little")
