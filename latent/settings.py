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


@dataclasses.dataclass(frozen=True)
class Settings:
    """Checks every field against its type and limits."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        for name in values:
            require_choice("setting", name, [field.name for field in dataclasses.fields(cls)])
        return cls(**values)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, with a user's function as `module:name`."""
        return {name: plain(value) for name, value in vars(self).items()}


@dataclasses.dataclass(frozen=True)
class Word2Vec(Settings):
    """Word vectors from text, by skip-gram or CBOW."""

    architecture: str = setting("skipgram", "What predicts what.", choices=("skipgram", "cbow"))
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
    max_vocabulary: int | None = setting(None, "Most words kept; by default all.", least=2)
    epochs: int | None = setting(None, "Passes over the text.", least=1)
    learning_rate: float | None = setting(None, "First rate; it falls linearly to 0.", least=0)
    weight_decay: float | None = setting(None, "Shrinks a row each time it is read.", least=0)
    optimizer: str | Callable | None = setting(
        None,
        "A row-sparse optimiser, or module:function from a rate to an optax one (optax:adam).",
        choices=("sgd", "adagrad"),
        custom=True,
    )
    batch_size: int | None = setting(None, "Centre words a step.", least=1, most=1 << 20)
    workers: int | None = setting(
        None, "CPU threads, each with its own copy of the tables.", least=1, most=64
    )
    export: str = setting(
        "input", "The table that is the embedding.", choices=("input", "output", "mean")
    )
    tokenizer: str = setting(
        "prose",
        "Lower-case words without punctuation, or ready tokens between spaces.",
        choices=("prose", "whitespace"),
    )
    encoding: str = setting("utf-8", "The encoding of the text files.")
    text_field: str = setting("text", "The field to read from JSON Lines.")
    init_from: str | None = setting(None, "A run or vector file to continue from; by default none.")
    freeze: bool = setting(False, "Keep the rows from init_from as they are.")
    evaluation: str | None = setting(
        None, "Analogy and similarity files; by default word-eval if it is at hand; empty for none."
    )
    seed: int = setting(0, "Seeds every random draw.", least=0, most=2**31 - 1)
    checkpoint_seconds: float = setting(30.0, "Least time between checkpoints.", least=0)


def kind(field: dataclasses.Field) -> type:
    """The type of a field's value on the command line."""
    return (typing.get_args(field.type) or (field.type,))[0]


def _checked(field: dataclasses.Field, value: Any) -> Any:
    limits, wanted = field.metadata, kind(field)
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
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
