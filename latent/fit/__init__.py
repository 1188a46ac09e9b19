"""One call a method, from data to a trained model.

A function in this folder is a fitting call if it takes `workdir` and `**settings`, and its return
annotation names a model. Both are then exported from here, and `latent.load` opens its runs.
The sources are searched as text, because importing them would load JAX.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from .. import _lazy

if TYPE_CHECKING:  # For editors and mypy alone. A method works without a line here.
    from ..methods.pca.model import PCAModel as PCAModel
    from .autoencoding import autoencoder as autoencoder
    from .neural_model import AutoencoderModel as AutoencoderModel
    from .neural_model import VAEModel as VAEModel
    from .variational import vae as vae

_ANY = r"(?:[^()]|\([^()]*\))*"
"""Other parameters, whose defaults may have brackets."""
_CALL = re.compile(rf"\ndef ([a-z]\w*)\({_ANY}\bworkdir\b{_ANY}\*\*settings{_ANY}\) -> (\w+):")


def _survey() -> tuple[dict[str, str], dict[str, str]]:
    """The model of each fitting call; and the module of each call and model."""
    paths = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    sources = {path.stem: path.read_text("utf-8") for path in paths}
    classes = {
        c: home for home, text in sources.items() for c in re.findall(r"\nclass (\w+)", text)
    }
    models: dict[str, str] = {}
    homes: dict[str, str] = {}
    for home, text in sources.items():
        for call, model in _CALL.findall(text):
            if model in classes:
                models[call] = model
                homes |= {call: home, model: classes[model]}
    return models, homes


MODELS, _HOMES = _survey()
_HOMES |= {
    "biggraph": "calls",
    "GraphModel": ".methods.biggraph.model",
    "align": "calls",
    "AlignModel": ".methods.align.model",
    "netmf": "calls",
    "node2vec": "calls",
    "NodeModel": ".methods.nodes.model",
    "pmi": "calls",
    "PMIModel": ".methods.pmi.model",
    "word2vec": "calls",
    "WordModel": ".methods.word2vec.model",
    "lsa": "calls",
    "LSAModel": ".methods.lsa.model",
    "pca": "calls",
    "method": "calls",
    "PCAModel": ".methods.pca.model",
}
__all__ = [*sorted(_HOMES)]  # noqa: PLE0604
__getattr__, __dir__ = _lazy.exports(__name__, _HOMES)
