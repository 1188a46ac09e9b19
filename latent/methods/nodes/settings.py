"""The settings of the methods that embed a plain graph."""

import dataclasses
from collections.abc import Callable
from typing import ClassVar, Self

from ...errors import InputError
from ...settings import (
    Settings,
    Training,
    automatic,
    decimal_mark,
    held_out,
    refit,
    row_optimizer,
    setting,
    sharding,
    threads,
    tolerance,
    two_kinds,
)

DENSE_NODES, MAX_DENSE_NODES = 15_000, 50_000
"""The most nodes for which the dense form is chosen, and for which it may be asked."""


@dataclasses.dataclass(frozen=True)
class Walks(Settings):
    dim: int = automatic("Reals a vector: 128, or fewer for a small graph.", least=1, most=10_000)
    directed: bool = setting(False, "Follow edges only from source to destination.")
    window: int = setting(
        10, "Steps within which two nodes are each other's context.", least=1, most=200
    )
    length: int = setting(80, "Nodes in a walk.", least=2, most=10_000)
    p: float = setting(1.0, "A step back has weight 1/p.", least=1e-12, most=1e12)
    q: float = setting(
        1.0, "A step away has weight 1/q. p = q = 1 is DeepWalk.", least=1e-12, most=1e12
    )
    held_out: float = held_out("edges", "0.1, and 4,000 at most; with init_from, 0")
    normalize: bool = setting(False, "Scale each vector to length 1.")
    refit: bool = refit()
    labels: str | None = setting(None, "A table of nodes and their labels, to evaluate on.")
    columns: str | None = setting(
        None, "The file's columns in order, such as source,destination,_."
    )
    header: bool | None = setting(None, "Whether the file has a header row.")
    decimal: str | None = decimal_mark()
    bipartite: bool | None = two_kinds()


@dataclasses.dataclass(frozen=True)
class Node2Vec(Walks, Training):
    """Vectors for a graph's nodes, by skip-gram on random walks: DeepWalk and node2vec."""

    architecture: ClassVar[str] = "skipgram"

    walks: int = setting(10, "Walks from each node in an epoch.", least=1)
    epochs: int = automatic("Each has new walks. A small graph gets several.", least=1)
    negatives: int = setting(5, "Noise nodes a prediction.", least=1, most=200)
    loss: str | Callable = setting(
        "shared", "As in word2vec.", choices=("shared", "per_pair", "softmax"), custom=True
    )
    subsample: float = setting(0.0, "Frequency above which nodes are thinned.", least=0, most=1)
    learning_rate: float = automatic("First rate; it falls linearly to 0.", least=0)
    weight_decay: float = automatic("Shrinks a row each time it is read.", least=0)
    optimizer: str | Callable = row_optimizer(None)
    batch_size: int = automatic("Centre nodes a step.", least=1, most=1 << 20)
    workers: int = threads()
    shard: bool | None = sharding()
    export: str = setting(
        "mean", "The table that is the embedding.", choices=("input", "output", "mean")
    )


@dataclasses.dataclass(frozen=True)
class NetMF(Walks):
    """Vectors for a graph's nodes, by factorising the limit of random walks' co-occurrences."""

    length: int = automatic(
        "Nodes in a walk of the sampled form: window + 5.", least=2, most=10_000
    )
    held_out: float = held_out("edges", "0.1, and 4,000 at most; with labels, 0")
    normalize: bool = automatic("Scale each vector to length 1: in the sampled form.")
    form: str = automatic(
        "The whole matrix, for an undirected graph of up to 15,000 nodes; or a count from walks.",
        choices=("dense", "sampled"),
    )
    negatives: float = setting(1.0, "Its log is subtracted from the matrix.", least=1e-6)
    rank: int = automatic("Eigenvectors behind the dense form; 0 is exact.", least=0)
    pairs: int = automatic("Pairs of nodes that the sampled form draws.", least=1)
    power: float = setting(0.5, "Vectors are U S^power.", least=0, most=1)
    tol: float = tolerance()

    def resolved(self, nodes: int, edges: int) -> Self:
        is_plain = not self.directed and self.p == self.q == 1
        dim = self.dim or min(128, max(1, nodes // 2))
        form = self.form or ("dense" if is_plain and nodes <= DENSE_NODES else "sampled")
        settings = self.filled(
            dim=dim,
            form=form,
            length=self.window + 5,
            pairs=min(max(1000 * nodes, 10**7), max(6 * 10**7, 30 * nodes)),
            rank=0 if nodes * edges * self.window <= 2e9 else min(nodes, max(256, 2 * dim)),
            normalize=form == "sampled",
        )
        if form == "dense" and not (is_plain and nodes <= MAX_DENSE_NODES):
            raise InputError(
                f"The dense form needs an undirected graph of {MAX_DENSE_NODES:,} nodes at most, "
                "and p = q = 1. Use form=sampled."
            )
        if max(dim, settings.rank) > nodes:
            raise InputError(
                f"dim and rank cannot be above the number of nodes with edges, {nodes}."
            )
        return settings
