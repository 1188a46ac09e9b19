"""One call a method, from data to a trained model."""

from typing import TYPE_CHECKING

from .. import _lazy

if TYPE_CHECKING:
    from .aligning import align as align
    from .autoencoding import autoencoder as autoencoder
    from .closed_form import netmf as netmf
    from .components import PCAModel as PCAModel
    from .components import pca as pca
    from .counts import PMIModel as PMIModel
    from .counts import pmi as pmi
    from .documents import lsa as lsa
    from .graph_model import GraphModel as GraphModel
    from .graphs import biggraph as biggraph
    from .lsa_model import LSAModel as LSAModel
    from .neural_model import AutoencoderModel as AutoencoderModel
    from .neural_model import VAEModel as VAEModel
    from .nodes import NodeModel as NodeModel
    from .translation import AlignModel as AlignModel
    from .variational import vae as vae
    from .walking import node2vec as node2vec
    from .word_model import WordModel as WordModel
    from .words import word2vec as word2vec

_HOMES = {
    "AlignModel": "translation",
    "AutoencoderModel": "neural_model",
    "GraphModel": "graph_model",
    "LSAModel": "lsa_model",
    "NodeModel": "nodes",
    "PCAModel": "components",
    "PMIModel": "counts",
    "VAEModel": "neural_model",
    "WordModel": "word_model",
    "align": "aligning",
    "autoencoder": "autoencoding",
    "biggraph": "graphs",
    "lsa": "documents",
    "netmf": "closed_form",
    "node2vec": "walking",
    "pca": "components",
    "pmi": "counts",
    "vae": "variational",
    "word2vec": "words",
}
__all__ = [*_HOMES]  # noqa: PLE0604
__getattr__ = _lazy.exports(__name__, _HOMES)
