"""Each method's settings, with their defaults and meanings. Importing this does not load JAX.

A default of None is chosen from the data, unless its meaning says otherwise.
"""

from .base import Settings, Training, kind, plain
from .biggraph import GRAPH_MODELS, BigGraph
from .word2vec import Word2Vec

__all__ = [
    "GRAPH_MODELS",
    "BigGraph",
    "Settings",
    "Training",
    "Word2Vec",
    "kind",
    "plain",
]
