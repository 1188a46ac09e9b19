"""A user's own loss, optimiser, scorer or network: finding it, and naming its faults."""

import contextlib
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

import optax

from ..errors import InputError


def function(choice: str | Callable) -> Any:
    """The function that `module:name` names. A built-in name, or a function, stays as it is."""
    if not isinstance(choice, str) or ":" not in choice:
        return choice
    try:
        found = pkgutil.resolve_name(choice)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {choice}: {error}") from error
    if not callable(found):
        raise InputError(f"{choice} is not a function.")
    return found


def require_optax(make: Callable) -> None:
    if not isinstance(make(1.0), optax.GradientTransformation):
        raise InputError("optimizer must be a function from a rate to an optax optimiser.")


def fields(record: dict[str, Any]) -> list[str]:
    """Those of a run's settings that are the user's code."""
    names = "loss", "optimizer", "scorer", "network"
    return [name for name in names if ":" in str(record["config"].get(name))]


@contextlib.contextmanager
def blamed(record: dict[str, Any]) -> Iterator[None]:
    """Puts a fault in one line, if the run has functions of the user's that may have caused it."""
    try:
        yield
    except Exception as error:  # Their code may raise anything.
        if isinstance(error, InputError) or not fields(record):
            raise
        raise InputError(f"Your own {' or '.join(fields(record))} failed: {error}") from error
