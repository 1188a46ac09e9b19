"""One call a method, from data to a trained model.

`settings` are the command's fields, which `latent NAME --help` describes. With `workdir` a call
keeps a run there, and the same call resumes it. `verbose` shows progress.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import _lazy
from ..methods import Method, registry

if TYPE_CHECKING:
    from ..io.files import Location
    from ..methods.align.model import AlignModel
    from ..methods.autoencoders.model import AutoencoderModel, VAEModel
    from ..methods.biggraph.model import GraphModel
    from ..methods.lsa.model import LSAModel
    from ..methods.nodes.model import NodeModel
    from ..methods.pca.model import PCAModel
    from ..methods.pmi.model import PMIModel
    from ..methods.word2vec.model import WordModel

_MODELS = {
    "AlignModel": ".methods.align.model",
    "AutoencoderModel": ".methods.autoencoders.model",
    "GraphModel": ".methods.biggraph.model",
    "LSAModel": ".methods.lsa.model",
    "NodeModel": ".methods.nodes.model",
    "PCAModel": ".methods.pca.model",
    "PMIModel": ".methods.pmi.model",
    "VAEModel": ".methods.autoencoders.model",
    "WordModel": ".methods.word2vec.model",
}
__getattr__, __dir__ = _lazy.exports(__name__, _MODELS)


def method(
    method: str | Method,
    data: object = None,
    *,
    workdir: Location | None = None,
    verbose: bool = False,
    **settings: object,
) -> Any:
    """Fits a method of your own, given as itself or as `module:NAME`; or a built-in one by name."""
    from ..methods import run  # noqa: PLC0415

    given = settings if data is None else {"data": data, **settings}
    return run.fit(registry.find(method), given, workdir, verbose)


def pca(
    data: object, *, workdir: Location | None = None, verbose: bool = False, **settings: object
) -> PCAModel:
    """Principal components of arrays, tables, images or vectors, in files or in memory."""
    return method("pca", data, workdir=workdir, verbose=verbose, **settings)


def lsa(
    data: object, *, workdir: Location | None = None, verbose: bool = False, **settings: object
) -> LSAModel:
    """Analyses files, a data set, or texts, token lists or records in a list or a dict by id."""
    return method("lsa", data, workdir=workdir, verbose=verbose, **settings)


def word2vec(
    data: object, *, workdir: Location | None = None, verbose: bool = False, **settings: object
) -> WordModel:
    """Learns word vectors from files, a data set, lines of text or lists of ready tokens."""
    return method("word2vec", data, workdir=workdir, verbose=verbose, **settings)


def pmi(
    data: object,
    *,
    names: Sequence[str] | None = None,
    workdir: Location | None = None,
    verbose: bool = False,
    **settings: object,
) -> PMIModel:
    """Factorises the co-occurrences in a text, or a square matrix whose rows have `names`."""
    return method("pmi", data, names=names, workdir=workdir, verbose=verbose, **settings)


def node2vec(
    data: object,
    *,
    labels: object = None,
    workdir: Location | None = None,
    verbose: bool = False,
    **settings: object,
) -> NodeModel:
    """Embeds a graph from files, a data set, an adjacency matrix or rows of edges.

    `labels` is a file, or a dict from nodes to their labels.
    """
    return method("node2vec", data, labels=labels, workdir=workdir, verbose=verbose, **settings)


def netmf(
    data: object,
    *,
    labels: object = None,
    workdir: Location | None = None,
    verbose: bool = False,
    **settings: object,
) -> NodeModel:
    """Embeds a graph in any form that `node2vec` takes, and scores it in the same way."""
    return method("netmf", data, labels=labels, workdir=workdir, verbose=verbose, **settings)


def align(
    source: object,
    target: object,
    *,
    train_dictionary: object = None,
    test_dictionary: object = None,
    workdir: Location | None = None,
    verbose: bool = False,
    **settings: object,
) -> AlignModel:
    """Aligns two `Embedding`s, runs, vector files or data sets. It raises `NotAligned` if it fails.

    A dictionary is a file, a dict or pairs of names.
    """
    return method(
        "align",
        source=source,
        target=target,
        train_dictionary=train_dictionary,
        test_dictionary=test_dictionary,
        workdir=workdir,
        verbose=verbose,
        **settings,
    )


def biggraph(
    data: object, *, workdir: Location | None = None, verbose: bool = False, **settings: object
) -> GraphModel:
    """Embeds a knowledge graph from files, a data set, rows of triples or a dict of splits."""
    return method("biggraph", data, workdir=workdir, verbose=verbose, **settings)


def autoencoder(
    data: object, *, workdir: Location | None = None, verbose: bool = False, **settings: object
) -> AutoencoderModel:
    """Trains on anything that `pca` reads, and measures each use on held-out rows."""
    return method("autoencoder", data, workdir=workdir, verbose=verbose, **settings)


def vae(
    data: object, *, workdir: Location | None = None, verbose: bool = False, **settings: object
) -> VAEModel:
    """Trains on anything that `pca` reads, and gives the likelihood of held-out rows."""
    return method("vae", data, workdir=workdir, verbose=verbose, **settings)
