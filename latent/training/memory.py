"""Refuses a job that cannot fit, before the kernel or a device kills it."""

import math
import os
from pathlib import Path
from typing import Any

import jax
import psutil

from ..errors import InputError
from . import devices

VARIABLE = "LATENT_MEMORY_GB"
"""Stands for the memory that this process may use, in place of what the system reports."""

_PAIR_BYTES = 50
"""What counting, weighing and factorising take for each pair of words or nodes that meets."""

_GROUPS = Path("/proc/self/cgroup")
_LIMITS = Path("/sys/fs/cgroup")


class TooLarge(InputError):
    """A job would not fit. The message says what to change."""


def free() -> float:
    """The bytes that this process can still take: of the machine, and of its container or job."""
    held = psutil.Process().memory_info()
    used = held.rss - getattr(held, "shared", 0)  # Pages of files can be given back.
    if given := os.environ.get(VARIABLE):
        try:
            return max(0, float(given) * 1e9 - used)
        except ValueError as error:
            raise InputError(f"{VARIABLE} is {given!r}; it must be a number.") from error
    return max(0, min(psutil.virtual_memory().available, _group_limit() - used))


def free_on_device() -> float:
    """The same for one device. CPU devices divide the machine's memory between them."""
    own = devices.mesh().local_devices
    if stats := own[0].memory_stats():
        return stats["bytes_limit"] - stats["bytes_in_use"]
    return free() / len(own)


def require(needed: float, what: str, remedy: str, on_device: bool = False) -> None:
    """`needed` is in bytes, beyond what is held already."""
    available = free_on_device() if on_device else free()
    if needed > available:
        where = " on each device" if on_device and devices.count() > 1 else ""
        raise TooLarge(
            f"{what} needs about {needed / 1e9:,.3g} GB{where}, and {available / 1e9:,.3g} GB is "
            f"free. {remedy}"
        )


def require_for_svd(
    shape: tuple[int, int], k: int, pairs: float = 0, more: float = 0, remedy: str = ""
) -> None:
    """For the solver's basis, the vectors, a sparse matrix of so many `pairs`, and `more` bytes."""
    solver = 4 * ((4 * k + 500) * min(shape) + 3 * k * max(shape))
    what = f"Factorising {shape[0]:,} by {shape[1]:,} at dim={k}"
    require(solver + _PAIR_BYTES * pairs + more, what, f"Lower dim{remedy}.")


def size(arrays: Any) -> int:
    """The bytes of a pytree of arrays, or of their shapes."""
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in jax.tree.leaves(arrays))


def _group_limit() -> float:
    """The tightest limit of the Linux control groups that hold this process, in either version."""
    limits = [math.inf]
    for line in _GROUPS.read_text().splitlines() if _GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            file = _LIMITS / controller / str(folder).lstrip("/") / name
            if os.access(file, os.R_OK) and (text := file.read_text().strip()).isdecimal():
                limits.append(int(text))
    return min(limits)
