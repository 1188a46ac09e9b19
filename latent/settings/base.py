"""What the settings of every method share: a described field, and its checks."""

import dataclasses
import math
import numbers
import os
import typing
from collections.abc import Mapping
from typing import Any, Self

from ..errors import InputError, require_choice


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """A field. `limits` may hold `choices`, `least`, `most`, and `custom` to admit a function.

    With `free`, the field does not bear on the result, so a resumed run may change it.
    """
    return dataclasses.field(default=default, metadata={"meaning": meaning, **limits})


def tolerance() -> Any:
    return setting(0.01, "The relative error allowed in a singular value.", least=1e-6, most=0.03)


def row_optimizer(default: str | None) -> Any:
    meaning = "A row-sparse one, or module:function from a rate to an optax one (optax:adam)."
    return setting(default, meaning, choices=("sgd", "adagrad", "row_adagrad"), custom=True)


def sharding() -> Any:
    meaning = "Split the tables' rows between the devices: if they do not fit on one."
    return setting(None, meaning, free=True)


@dataclasses.dataclass(frozen=True)
class Settings:
    """The fields of every method. Each field is checked against its type and limits."""

    encoding: str = setting("utf-8", "The encoding of the input files.")
    seed: int = setting(0, "Seeds every random draw.", least=0, most=2**31 - 1)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        for name in values:
            require_choice("setting", name, [field.name for field in dataclasses.fields(cls)])
        return cls(**values)

    @classmethod
    def function_fields(cls) -> list[str]:
        """The fields that may name a user's own code."""
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get("custom")]

    @classmethod
    def free_fields(cls) -> list[str]:
        """The fields that a resumed run may change."""
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get("free")]

    def filled(self, values: Mapping[str, Any]) -> Self:
        """These settings, with `values` for the fields that are None."""
        chosen = {name: value for name, value in values.items() if getattr(self, name) is None}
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
