"""Representations of unlabelled data, in JAX."""

from typing import TYPE_CHECKING

from . import _lazy, fit
from .errors import Diverged, InputError, NotAligned

if TYPE_CHECKING:
    from .embedding import Embedding
    from .methods.model import load
    from .svd import truncated_svd

__all__ = ["Diverged", "Embedding", "InputError", "NotAligned", "fit", "load", "truncated_svd"]
__getattr__, __dir__ = _lazy.exports(
    __name__, {"Embedding": "embedding", "load": "methods.model", "truncated_svd": "svd"}
)
