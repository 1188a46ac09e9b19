"""One call a method, from data to a trained model."""

from typing import TYPE_CHECKING

from .. import _lazy

if TYPE_CHECKING:
    from .graph_model import GraphModel as GraphModel
    from .graphs import biggraph as biggraph
    from .word_model import WordModel as WordModel
    from .words import word2vec as word2vec

_HOMES = {
    "GraphModel": "graph_model",
    "WordModel": "word_model",
    "biggraph": "graphs",
    "word2vec": "words",
}
__all__ = [*_HOMES]  # noqa: PLE0604
__getattr__ = _lazy.exports(__name__, _HOMES)
