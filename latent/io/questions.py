"""Reads analogy questions and word-similarity ratings."""

import math
from typing import NamedTuple

from ..errors import InputError
from . import files, tables
from .tables import roles

Analogies = dict[str, list[tuple[str, ...]]]
Ratings = list[tuple[str, str, float]]

_FORMS = "four words, or two words and a rating"


class Questions(NamedTuple):
    analogies: Analogies
    """The rows (a, b, c, d) of each section."""
    ratings: dict[str, Ratings]
    """The rated pairs of each file, by its name."""


def read(found: list[files.File], encoding: str = "utf-8") -> Questions:
    """Lines are `: section`, `a b c d`, `word word rating` or `# comment`.

    Fields are separated by tabs, semicolons, spaces or commas. A title and a header may lead.
    """
    questions = Questions({}, {})
    for file in found:
        _add(questions, file, encoding)
    return questions


def _add(questions: Questions, file: files.File, encoding: str) -> None:
    section = name = file.name.partition(".")[0]
    rows = [row for row in tables.arranged(file, roles.RATING, encoding) if row[1][0][:1] != "#"]
    begun = False
    for position, (number, row) in enumerate(rows):
        fields = tuple(filter(None, (f.strip('",') for f in (row if row[1:] else row[0].split()))))
        if row[0].startswith(":"):
            section = " ".join(row)[1:].strip()
        elif len(fields) == 4 and name not in questions.ratings and _rating(fields[2]) is None:
            questions.analogies.setdefault(section, []).append(fields)
            begun = True
        elif len(fields) == 3 and (rating := _rating(fields[2])) is not None:
            questions.ratings.setdefault(name, []).append((fields[0], fields[1], rating))
            begun = True
        elif fields and (begun or position > 1):
            raise InputError(f"{file}, line {number}: expected {_FORMS}.")
    if not begun:
        raise InputError(f"{file} has no line of {_FORMS}.")


def _rating(field: str) -> float | None:
    try:
        rating = float(field.replace(",", "."))
    except ValueError:
        return None
    return rating if math.isfinite(rating) else None
