"""One call a method, from data to a trained model."""

from typing import TYPE_CHECKING

from .. import _lazy

if TYPE_CHECKING:
    from .words import WordModel, word2vec

__all__ = ["WordModel", "word2vec"]
__getattr__ = _lazy.exports(__name__, dict.fromkeys(__all__, "words"))
