"""Each method's settings, with their defaults and meanings. Importing this does not load JAX.

A default of None is chosen from the data, unless its meaning says otherwise.
"""

import dataclasses
import math
import numbers
import os
import typing
from collections.abc import Callable, Mapping
from typing import Any, Self

from .errors import InputError, require_choice


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """A field. `limits` may hold `choices`, `least`, `most`, and `custom` to admit a function."""
    return dataclasses.field(default=default, metadata={"meaning": meaning, **limits})


def _optimizer(default: str | None) -> Any:
    meaning = "A row-sparse one, or module:function from a rate to an optax one (optax:adam)."
    return setting(default, meaning, choices=("sgd", "adagrad"), custom=True)


@dataclasses.dataclass(frozen=True)
class Settings:
    """The fields of every method. Each field is checked against its type and limits."""

    encoding: str = setting("utf-8", "The encoding of the input files.")
    init_from: str | None = setting(None, "A run or vector file to continue from; by default none.")
    freeze: bool = setting(False, "Keep the vectors from init_from as they are.")
    seed: int = setting(0, "Seeds every random draw.", least=0, most=2**31 - 1)
    checkpoint_seconds: float = setting(30.0, "Least time between checkpoints.", least=0)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        if self.freeze and not self.init_from:
            raise InputError("freeze needs init_from.")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        for name in values:
            require_choice("setting", name, [field.name for field in dataclasses.fields(cls)])
        return cls(**values)

    def filled(self, values: Mapping[str, Any]) -> Self:
        """These settings, with `values` for the fields that are None."""
        chosen = {name: value for name, value in values.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **chosen)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, with a user's function as `module:name`."""
        return {name: plain(value) for name, value in vars(self).items()}


@dataclasses.dataclass(frozen=True)
class Word2Vec(Settings):
    """Word vectors from text, by skip-gram or CBOW."""

    architecture: str | None = setting(
        None, "What predicts what: skipgram, or as in init_from.", choices=("skipgram", "cbow")
    )
    dim: int | None = setting(
        None, "Reals a vector: 100, or as in init_from.", least=1, most=10_000
    )
    window: int = setting(5, "Context words on each side.", least=1, most=200)
    loss: str | Callable = setting(
        "shared",
        "Negative sampling with shared noise words or with each pair's own; the full softmax; "
        "or module:function, of (logits, labels).",
        choices=("shared", "per_pair", "softmax"),
        custom=True,
    )
    negatives: int = setting(5, "Noise words a prediction.", least=1, most=200)
    subsample: float | None = setting(
        None, "Frequency above which words are thinned; 0 keeps all.", least=0, most=1
    )
    min_count: int | None = setting(None, "Rarer words are left out.", least=1)
    max_vocabulary: int | None = setting(
        None, "Most words kept, but for those of init_from; by default all.", least=2
    )
    epochs: int | None = setting(None, "Passes over the text.", least=1)
    learning_rate: float | None = setting(None, "First rate; it falls linearly to 0.", least=0)
    weight_decay: float | None = setting(None, "Shrinks a row each time it is read.", least=0)
    optimizer: str | Callable | None = _optimizer(None)
    batch_size: int | None = setting(None, "Centre words a step.", least=1, most=1 << 20)
    workers: int | None = setting(
        None, "CPU threads, each with its own copy of the tables.", least=1, most=64
    )
    export: str | None = setting(
        None,
        "The table that is the embedding: input, or as in init_from.",
        choices=("input", "output", "mean"),
    )
    tokenizer: str | None = setting(
        None,
        "Lower-case words without punctuation (the default), or ready tokens between spaces.",
        choices=("prose", "whitespace"),
    )
    text_field: str = setting("text", "The field to read from JSON Lines.")
    evaluation: str | None = setting(
        None, "Analogy and similarity files; by default word-eval if it is at hand; empty for none."
    )


GRAPH_MODELS = {
    "basic": ("translation", "cos", "hinge", False),
    "transe": ("translation", "l2", "softmax", False),
    "distmult": ("diagonal", "dot", "softmax", True),
    "complex": ("complex_diagonal", "dot", "softmax", True),
    "rescal": ("linear", "dot", "softmax", True),
}
"""The operator, comparator and loss of each, and whether its relations are reciprocal."""


@dataclasses.dataclass(frozen=True)
class BigGraph(Settings):
    """Vectors for a knowledge graph's entities and relations, which predict its missing edges."""

    model: str = setting(
        "complex", "Sets the next four fields, where they are open.", choices=tuple(GRAPH_MODELS)
    )
    operator: str | None = setting(
        None,
        "What a relation does to a vector.",
        choices=("none", "translation", "diagonal", "complex_diagonal", "linear", "affine"),
    )
    comparator: str | None = setting(
        None, "How two vectors are scored.", choices=("dot", "cos", "l2", "squared_l2")
    )
    loss: str | Callable | None = setting(
        None,
        "A ranking loss, or module:function of (positive scores, negative scores).",
        choices=("hinge", "logistic", "softmax"),
        custom=True,
    )
    reciprocal: bool | None = setting(None, "Give each direction of a relation its own operator.")
    scorer: str | Callable | None = setting(
        None,
        "module:function of (source, relation, destination), in place of operator and comparator.",
        choices=(),
        custom=True,
    )
    dim: int | None = setting(None, "Reals a vector.", least=1, most=10_000)
    margin: float | None = setting(None, "Of the hinge loss.", least=0)
    n3: float | None = setting(None, "The weight of the N3 penalty.", least=0)
    negatives: int | None = setting(
        None, "Uniform negatives that a chunk shares.", least=0, most=1 << 20
    )
    all_negatives: bool | None = setting(None, "Use every entity in place of a sample.")
    batch_negatives: bool = setting(False, "Also use the entities of a chunk's other edges.")
    loop_negatives: bool = setting(False, "Also use the other end of the edge itself.")
    batch_size: int | None = setting(None, "Edges a step.", least=1)
    chunk_size: int | None = setting(None, "Most edges that share their negatives.", least=1)
    epochs: int | None = setting(None, "Most passes over the edges.", least=1)
    patience: int = setting(10, "Stop after this many validations with no gain; 0 never.", least=0)
    learning_rate: float | None = setting(None, "The optimiser's rate.", least=0)
    decay: bool = setting(True, "Lower the rate linearly to 0 over the epochs.")
    optimizer: str | Callable = _optimizer("adagrad")
    candidates: int | None = setting(
        None, "Rank against this many sampled entities a type; 0 ranks against all.", least=0
    )
    refit: bool = setting(False, "After testing, train again on all the edges and keep that.")
    columns: str | None = setting(
        None, "The files' columns in order, such as source,destination,_,relation,weight."
    )
    header: bool | None = setting(None, "Whether the files have a header row.")
    entity_types: str | None = setting(None, "A table of entities and their types.")
    entity_labels: str | None = setting(None, "A table of entities and their display names.")


def kind(field: dataclasses.Field) -> type:
    """The type of a field's value on the command line."""
    return (typing.get_args(field.type) or (field.type,))[0]


def _checked(field: dataclasses.Field, value: Any) -> Any:
    limits, wanted = field.metadata, kind(field)
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = os.path.expanduser(value) if isinstance(value, str) else value
    is_custom = limits.get("custom") and (callable(value) or ":" in str(value))
    if is_custom or (value is None and field.default is None):
        return value
    admitted = {int: numbers.Integral, float: numbers.Real}.get(wanted, wanted)
    if not isinstance(value, admitted) or (isinstance(value, bool) and wanted is not bool):
        raise InputError(f"{field.name} is {value!r}; it must be of type {wanted.__name__}.")
    if "choices" in limits:
        require_choice(field.name, value, limits["choices"])  # type: ignore[arg-type]
    if "least" in limits:
        least, most = limits["least"], limits.get("most", math.inf)
        if not least <= value <= most or value == math.inf:
            span = f"from {least} to {most:,}" if "most" in limits else f"at least {least}"
            raise InputError(f"{field.name} is {value}; it must be {span}.")
    return wanted(value)


def plain(value: Any) -> Any:
    """A function as `module:name`; any other value as it is."""
    if not callable(value):
        return value
    return f"{value.__module__}:{getattr(value, '__qualname__', type(value).__name__)}"
