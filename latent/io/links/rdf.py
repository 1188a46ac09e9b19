"""Facts in N-Triples, Turtle, N-Quads and TriG. Nothing that a file names is fetched."""

import re
from collections.abc import Iterator

from .. import files

_MADE_UP = re.compile(r"_:[0-9a-f]{24,32}")


def facts(file: files.File) -> Iterator[tuple[str, str, str]]:
    """An IRI loses its angle brackets. A literal is an entity, spelled as in N-Triples."""
    from pyoxigraph import RdfFormat, parse  # noqa: PLC0415

    blanks: dict[str, str] = {}

    def name(term: object) -> str:
        if (text := str(term)).startswith("<"):
            return text[1:-1]
        if _MADE_UP.fullmatch(text):  # The parser names Turtle's `[]` at random.
            return blanks.setdefault(text, f"_:{file.name}-{len(blanks)}")
        return text

    with file.open() as stream:
        for fact in parse(stream, RdfFormat.from_extension(file.suffix[1:]), lenient=True):
            yield name(fact.subject), fact.predicate.value, name(fact.object)
