"""Each method's settings, with their defaults and meanings. Importing this does not load JAX.

A default of None is chosen from the data, unless its meaning says otherwise.
"""

from .align import Align
from .base import Settings, Training, kind, plain
from .biggraph import GRAPH_MODELS, BigGraph
from .counting import LSA, PMI
from .dense import PCA, Dense
from .graphs import NetMF, Node2Vec
from .neural import VAE, Autoencoder, Neural
from .word2vec import Word2Vec

__all__ = [
    "GRAPH_MODELS",
    "LSA",
    "PCA",
    "PMI",
    "VAE",
    "Align",
    "Autoencoder",
    "BigGraph",
    "Dense",
    "NetMF",
    "Neural",
    "Node2Vec",
    "Settings",
    "Training",
    "Word2Vec",
    "kind",
    "plain",
]
