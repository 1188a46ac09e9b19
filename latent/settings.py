"""What the settings of the methods share: a described field, its checks, and common fields.

Importing this does not load JAX. A method's own fields are in its folder.
"""

import dataclasses
import functools
import math
import numbers
import os
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Self

from .errors import InputError, require_choice


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """A field. `limits` may hold `choices`, `least`, `most`, and `custom` to admit a function.

    With `free`, the field does not bear on the result, so a resumed run may change it.
    """
    return dataclasses.field(default=default, metadata={"meaning": meaning, **limits})


def automatic(meaning: str, **limits: Any) -> Any:
    """A field that is chosen from the data unless it is given.

    It is None only in a request. Once a run has resolved its settings, it has its declared type.
    """
    return setting(None, meaning, **limits)


def tolerance() -> Any:
    return setting(0.01, "The relative error allowed in a singular value.", least=1e-6, most=0.03)


def decimal_mark() -> Any:
    return setting(None, "A table's decimal mark.", choices=(".", ","))


def two_kinds() -> Any:
    meaning = "Sources and destinations are two kinds of node: if their titles or format say so."
    return setting(None, meaning)


def tokenization() -> Any:
    return automatic(
        "Lower-case words without punctuation; the same, for Chinese that has spaces between its "
        "words; or ready tokens between spaces. One of the first two by default.",
        choices=("prose", "segmented", "whitespace"),
    )


def row_optimizer(default: str | None) -> Any:
    meaning = "A row-sparse one, or module:function from a rate to an optax one (optax:adam)."
    return setting(default, meaning, choices=("sgd", "adagrad", "row_adagrad"), custom=True)


def refit() -> Any:
    return automatic(
        "After scoring, learn from the held-out part too, but never from a given test part: "
        "true by default."
    )


def held_out(items: str, usual: str) -> Any:
    meaning = (
        f"The share of {items} kept back for scores; 0 makes no split. It is by default {usual}."
    )
    return setting(None, meaning, least=0, most=0.9)


def threads() -> Any:
    return automatic("CPU threads, each with its own copy of the rows in use.", least=1, most=64)


def sharding() -> Any:
    meaning = "Split the tables' rows between the devices: if they do not fit on one."
    return setting(None, meaning, free=True)


def scaling(*others: str) -> Any:
    meaning = "What divides each column. By default std for a table, and none for other data."
    return automatic(meaning, choices=("none", "std", *others))


@dataclasses.dataclass(frozen=True)
class Settings:
    """The fields of every method. Each field is checked against its type and limits."""

    encoding: str = setting("utf-8", "The encoding of the input files.")
    seed: int = setting(0, "Seeds every random draw.", least=0, most=2**31 - 1)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = _checked(field, self.kinds()[field.name], getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    @classmethod
    @functools.cache
    def kinds(cls) -> dict[str, type]:
        """The type of each field's value on the command line."""
        hints = typing.get_type_hints(cls)
        declared = {field.name: hints[field.name] for field in dataclasses.fields(cls)}
        return {name: (typing.get_args(hint) or (hint,))[0] for name, hint in declared.items()}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        for name in values:
            require_choice("setting", name, cls.kinds())
        return cls(**values)

    @classmethod
    def function_fields(cls) -> list[str]:
        """The fields that may name a user's own code."""
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get("custom")]

    @classmethod
    def free_fields(cls) -> list[str]:
        """The fields that a resumed run may change."""
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get("free")]

    def custom_fields(self) -> list[str]:
        """The fields that do name a user's own code."""
        return [name for name in self.function_fields() if ":" in str(plain(getattr(self, name)))]

    def filled(self, **values: object) -> Self:
        """These settings, with `values` for the fields that are None."""
        chosen: dict = {name: x for name, x in values.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **chosen)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, with a user's function as `module:name`."""
        return {name: plain(value) for name, value in vars(self).items()}


@dataclasses.dataclass(frozen=True)
class Training(Settings):
    """The fields of the methods that go through the training loop."""

    init_from: str | None = setting(None, "A run or vector file to continue from; by default none.")
    freeze: bool = setting(False, "Keep the vectors from init_from as they are.")
    checkpoint_seconds: float = setting(30.0, "Least time between checkpoints.", least=0, free=True)
    tensorboard: bool = setting(False, "Also write the metrics for TensorBoard.", free=True)
    bfloat16: bool = setting(False, "Round the factors of training's products, for accelerators.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.freeze and not self.init_from:
            raise InputError("freeze needs init_from.")

    def continuing(self, old: Settings, inherited: Iterable[str], fixed: Iterable[str]) -> Self:
        """These settings, with the `inherited` fields of an `old` run where they are open.

        The `fixed` fields must then agree. A user's own code is never taken on an old run's word.
        """
        was, custom = old.as_dict(), old.custom_fields()
        settings = self.filled(**{name: was[name] for name in inherited if name not in custom})
        for name in fixed:
            if plain(getattr(settings, name)) != was[name]:
                raise InputError(
                    f"{self.init_from} has {name}={was[name]}; continue with the same."
                )
        return settings


@dataclasses.dataclass(frozen=True)
class Dense(Settings):
    """How tables and images are read."""

    columns: str | None = setting(
        None, "A table's columns to use, with commas; by default numbers."
    )
    ignore: str | None = setting(None, "A table's columns to leave out, with commas.")
    id_column: str | None = setting(None, "The column that names the rows.")
    label_column: str | None = setting(None, "The column of classes. It is never trained on.")
    header: bool | None = setting(None, "Whether a table has a header row.")
    decimal: str | None = decimal_mark()
    missing: str | None = setting(
        None,
        "Drop the rows with missing numbers, or fill in the training means; by default refuse.",
        choices=("drop", "fill"),
    )
    image_size: int | None = setting(
        None, "Crop and scale image files to this side; by default not.", least=1, most=1024
    )
    held_out: float | None = held_out("rows", "0.2, up to 10,000")


@dataclasses.dataclass(frozen=True)
class Counting(Settings):
    """How words are counted, and the counts factorised."""

    dim: int = automatic("Reals a vector.", least=1, most=10_000)
    min_count: int = automatic("Rarer words are left out.", least=1)
    max_vocabulary: int = setting(200_000, "Most words kept.", least=2, most=1 << 27)
    tokenizer: str = tokenization()
    text_field: str = setting("text", "The field of JSON Lines, or the column, with the text.")
    tol: float = tolerance()


def _checked(field: dataclasses.Field, wanted: type, value: Any) -> Any:
    limits = field.metadata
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
