"""The errors that a user can mend. Commands print them as one line, with no traceback."""

import difflib
from collections.abc import Collection


class InputError(ValueError):
    """A file, name or setting cannot be used. The message gives the cause and the remedy."""


class UnknownName(InputError, KeyError):
    """A name is not in an embedding."""

    __str__ = InputError.__str__  # KeyError would put the message in quotes.


class NotAligned(InputError):
    """No rotation was found that truly takes one embedding into the other."""


class Diverged(FloatingPointError):
    """Training met a loss or a parameter that is not finite."""


def suggest(name: str, choices: Collection[str], count: int = 1) -> str:
    """A sentence, after a space, that offers the nearest choices; empty if none is near."""
    near = [name.lower()] if name.lower() in choices and name.lower() != name else []
    near = near or difflib.get_close_matches(name, choices, count)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def require_choice(what: str, name: str, choices: Collection[str], fault: str = "") -> None:
    """Refuses a `name` that is not among a few `choices`."""
    if name not in choices:
        hint = suggest(name, choices) or f" Choose from: {', '.join(choices)}."
        raise InputError(f"{fault or f'Unknown {what}'} {name!r}.{hint:.300}")


def require_converged(converged: object) -> None:
    if not converged:
        raise InputError("The SVD did not reach its tolerance. Raise tol, or lower dim.")
