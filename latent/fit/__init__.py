"""One call a method, from data to a trained model."""

from typing import TYPE_CHECKING

from .. import _lazy

if TYPE_CHECKING:
    from .graph_model import GraphModel
    from .graphs import biggraph
    from .word_model import WordModel
    from .words import word2vec

__all__ = ["GraphModel", "WordModel", "biggraph", "word2vec"]
__getattr__ = _lazy.exports(
    __name__, dict(zip(__all__, ["graph_model", "word_model", "graphs", "words"], strict=True))
)
