"""The `latent` command. It imports JAX only once there is work to do."""

import importlib
import sys

from latent.errors import require_choice

from . import command

EXPERIMENTS = {
    "pca": "Find the directions in which rows of numbers vary most.",
    "autoencoder": "Learn to compress, denoise and inpaint rows or images.",
    "vae": "Learn to generate rows or images, and to score them.",
    "lsa": "Embed documents, to search them by meaning.",
    "pmi": "Learn word vectors by factorising co-occurrence counts.",
    "word2vec": "Learn word vectors from text.",
    "align": "Translate between two embeddings, by rotating one into the other.",
    "node2vec": "Embed a graph's nodes by skip-gram on random walks.",
    "netmf": "Embed a graph's nodes by factorising the limit of those walks.",
    "biggraph": "Embed a knowledge graph, and predict its missing facts.",
}
COMMANDS = {
    **EXPERIMENTS,
    "sweep": "Run an experiment over a grid or random draws of its settings.",
    "query": "Ask a run or a vector file for neighbours, analogies, documents and facts.",
    "encode": "Turn new rows into latents, and latents into rows.",
    "export": "Write a run's vectors in the word2vec text or binary format.",
}


def dispatch(argv: list[str]) -> None:
    if not argv or argv[0] in command.HELP:
        listing = "\n".join(f"  {name:13}{summary}" for name, summary in COMMANDS.items())
        print(f"Usage: latent COMMAND [--help]\n\n{listing}")
        return
    require_choice("command", argv[0], COMMANDS)
    importlib.import_module(f".{argv[0]}", __package__).main(argv[1:])


def main() -> None:
    command.execute(dispatch, sys.argv[1:])
