"""Offline pages about runs, built from their files alone, with no JAX."""

from typing import TYPE_CHECKING

from .. import _lazy

if TYPE_CHECKING:
    from .pages import compare, rebuild, write

__all__ = ["compare", "rebuild", "write"]
__getattr__, __dir__ = _lazy.exports(__name__, dict.fromkeys(__all__, "pages"))
