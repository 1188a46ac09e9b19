"""The wiring of each method, a folder each, and what they share."""

from typing import TYPE_CHECKING

from .. import _lazy
from .method import Method, Score

if TYPE_CHECKING:
    from .model import EmbeddingModel
    from .run import Stages

__all__ = ["EmbeddingModel", "Method", "Score", "Stages"]
__getattr__, __dir__ = _lazy.exports(__name__, {"EmbeddingModel": "model", "Stages": "run"})
