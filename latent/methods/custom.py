"""Code that is named as `module:name`: finding it, and naming the faults of a user's own."""

import contextlib
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import InputError
from ..settings import Settings


def imported(choice: object) -> Any:
    """What `module:name` names. Any other value stays as it is."""
    if not isinstance(choice, str) or ":" not in choice:
        return choice
    try:
        return pkgutil.resolve_name(choice)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {choice}: {error}") from error


def function(choice: object) -> Any:
    """A field's function. A built-in name stays as it is."""
    if (found := imported(choice)) is not choice and not callable(found):
        raise InputError(f"{choice} is not a function.")
    return found


def optimizer(choice: str | Callable) -> Callable:
    """A function from a rate to an optax optimiser."""
    import optax  # noqa: PLC0415

    if not isinstance((make := function(choice))(1.0), optax.GradientTransformation):
        raise InputError("optimizer must be a function from a rate to an optax optimiser.")
    return make


@contextlib.contextmanager
def user_errors(settings: Settings) -> Iterator[None]:
    """Puts a fault in one line, if the run has functions of the user's that may have caused it."""
    try:
        yield
    except Exception as error:  # Their code may raise anything.
        if isinstance(error, InputError) or not (fields := settings.custom_fields()):
            raise
        raise InputError(f"Your own {' or '.join(fields)} failed: {error}") from error
