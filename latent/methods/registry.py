"""The built-in methods by name, and a user's own by `module:NAME`. It loads no JAX."""

from collections.abc import Iterator

from ..errors import InputError, require_choice
from . import custom
from .method import Method

BUILT_IN = {
    "pca": "latent.methods.pca:METHOD",
    "autoencoder": "latent.methods.autoencoders:AUTOENCODER",
    "vae": "latent.methods.autoencoders:VAE",
    "lsa": "latent.methods.lsa:METHOD",
    "pmi": "latent.methods.pmi:METHOD",
    "word2vec": "latent.methods.word2vec:METHOD",
    "align": "latent.methods.align:METHOD",
    "node2vec": "latent.methods.nodes:NODE2VEC",
    "netmf": "latent.methods.nodes:NETMF",
    "biggraph": "latent.methods.biggraph:METHOD",
}


def find(choice: str | Method) -> Method:
    """The method that the user names."""
    if isinstance(choice, str) and ":" not in choice:
        require_choice("experiment", choice, BUILT_IN)
        return custom.imported(BUILT_IN[choice])
    if not isinstance(method := custom.imported(choice), Method):
        raise InputError(f"{choice} is not a latent.methods.Method.")
    if not method.name.isidentifier():
        raise InputError(f"A method's name is one word, not {method.name!r}.")
    if method.name in BUILT_IN:
        if method is not find(method.name):
            raise InputError(f"{method.name} is a built-in method's name. Give yours another.")
        return method
    return method._replace(origin=choice) if isinstance(choice, str) else method


def of_run(name: str | None, given: str | Method | None = None) -> Method | None:
    """The method of a run, by the name that it stores. Only the user's word imports their code."""
    if name in BUILT_IN:
        return find(name)
    return method if given and (method := find(given)).name == name else None


def built_in() -> Iterator[Method]:
    return map(find, BUILT_IN)
