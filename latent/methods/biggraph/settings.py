"""The settings of BigGraph."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Self

from ...errors import InputError
from ...settings import (
    Training,
    automatic,
    decimal_mark,
    held_out,
    refit,
    row_optimizer,
    setting,
    sharding,
    two_kinds,
)

MAX_PARTITIONS = 256

_SHARE, _RATE = 0.2, 0.3
"""Of a run's epochs and of its rate, what a refit has."""

GRAPH_MODELS = {
    "basic": ("translation", "cos", "hinge", False),
    "transe": ("translation", "l2", "softmax", False),
    "distmult": ("diagonal", "dot", "softmax", True),
    "complex": ("complex_diagonal", "dot", "softmax", True),
    "rescal": ("linear", "dot", "softmax", True),
}
"""The operator, comparator and loss of each, and whether its relations are reciprocal."""


@dataclasses.dataclass(frozen=True)
class BigGraph(Training):
    """Vectors for a knowledge graph's entities and relations, which predict its missing edges."""

    model: str = setting(
        "complex", "Sets the next four fields, where they are open.", choices=tuple(GRAPH_MODELS)
    )
    operator: str = automatic(
        "What a relation does to a vector.",
        choices=("none", "translation", "diagonal", "complex_diagonal", "linear", "affine"),
    )
    comparator: str = automatic(
        "How two vectors are scored.", choices=("dot", "cos", "l2", "squared_l2")
    )
    loss: str | Callable = automatic(
        "A ranking loss, or module:function of (positive scores, negative scores).",
        choices=("hinge", "logistic", "softmax"),
        custom=True,
    )
    reciprocal: bool = automatic("Give each direction of a relation its own operator.")
    scorer: str | Callable | None = setting(
        None,
        "module:function of (source, relation, destination), in place of operator and comparator.",
        choices=(),
        custom=True,
    )
    dim: int = automatic("Reals a vector.", least=1, most=10_000)
    margin: float = automatic("Of the hinge loss.", least=0)
    n3: float = automatic("The weight of the N3 penalty.", least=0)
    relation_prediction: float = setting(
        0.0, "The weight of a second loss, for predicting an edge's relation.", least=0
    )
    negatives: int = automatic("Sampled negatives that a chunk shares.", least=0, most=1 << 20)
    popularity: float = setting(
        0.0, "Draw those negatives in proportion to degree to this power.", least=0, most=2
    )
    all_negatives: bool = automatic("Use every entity in place of a sample.")
    batch_negatives: bool = setting(False, "Also use the entities of a chunk's other edges.")
    loop_negatives: bool = setting(False, "Also use the other end of the edge itself.")
    batch_size: int = automatic("Edges a step.", least=1)
    chunk_size: int = automatic("Most edges that share their negatives.", least=1)
    epochs: int = automatic("Most passes over the edges.", least=1)
    patience: int = setting(10, "Stop after this many validations with no gain; 0 never.", least=0)
    learning_rate: float = automatic("The optimiser's rate.", least=0)
    decay: bool = setting(True, "Lower the rate linearly to 0 over the epochs.")
    optimizer: str | Callable = row_optimizer("adagrad")
    shard: bool | None = sharding()
    partitions: int = setting(
        1,
        "Keep the entities on disk in this many parts, and two in memory.",
        least=1,
        most=MAX_PARTITIONS,
    )
    candidates: int = automatic(
        "Rank against this many sampled entities a type; 0 ranks against all.", least=0
    )
    held_out: float | None = held_out("edges", "0.1, up to 40,000")
    refit: bool = refit()
    columns: str | None = setting(
        None, "The files' columns in order, such as source,destination,_,relation,weight."
    )
    header: bool | None = setting(None, "Whether the files have a header row.")
    decimal: str | None = decimal_mark()
    bipartite: bool | None = two_kinds()
    entity_types: str | None = setting(None, "A table of entities and their types.")
    entity_labels: str | None = setting(None, "A table of entities and their display names.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("init_from", "shard"):
            if self.partitions > 1 and getattr(self, name):
                raise InputError(f"partitions cannot be used with {name}.")

    def resolved(self, entities: int, edges: int, accelerated: bool) -> Self:
        """With what the user left open filled in. A sparser graph gets a stronger penalty."""
        operator, comparator, loss, reciprocal = GRAPH_MODELS[self.model]
        asked = self.filled(
            operator=operator, comparator=comparator, loss=loss, reciprocal=reciprocal
        )
        operator, comparator = ("", "") if self.scorer else (asked.operator, asked.comparator)
        batch = self.batch_size or min(max(edges // 64, 32), 4000 if accelerated else 1000)
        is_huge, rate, margin, n3 = entities > 500_000, 0.1, 1.0, 0.0
        if comparator == "cos":  # It ignores length, so steps must suit the small first vectors.
            rate, margin = 0.003, 0.3
        if comparator == "dot" and operator in ("diagonal", "complex_diagonal"):
            rate, n3 = 0.5, round(min(max(0.4 * entities / edges, 0.005), 0.1), 4)
        settings = asked.filled(
            dim=64 if operator in ("linear", "affine") else 100 if is_huge or self.scorer else 400,
            negatives=100 if self.scorer else 1000,
            all_negatives=entities <= 1000 and self.negatives is None,
            n3=n3,
            refit=True,
            margin=margin,
            batch_size=batch,
            chunk_size=min(batch, 1000),
            epochs=min(max(3000 * batch // edges, 10), 100),
            learning_rate=rate if self.optimizer in ("adagrad", "row_adagrad") else min(rate, 0.01),
            candidates=10_000 if is_huge else 0,
        )
        if operator == "complex_diagonal" and settings.dim % 2:
            raise InputError(
                f"dim is {settings.dim}; complex numbers need an even number of reals."
            )
        return settings

    def briefly(self) -> Self:
        """For training on, with the edges that were held out too."""
        more = math.ceil(self.epochs * _SHARE)
        return dataclasses.replace(
            self, epochs=more, learning_rate=self.learning_rate * _RATE, decay=True
        )

    @property
    def layout(self) -> dict[str, Any]:
        """The fields that say how files of edges are read."""
        fields = "columns", "header", "encoding", "decimal", "bipartite"
        return {name: getattr(self, name) for name in fields}

    @property
    def extras(self) -> dict[str, str | None]:
        """The fields that name further tables."""
        return {"entity_types": self.entity_types, "entity_labels": self.entity_labels}
