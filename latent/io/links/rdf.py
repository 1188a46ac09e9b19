"""Facts in N-Triples, Turtle, N-Quads and TriG. Nothing that a file names is fetched."""

import codecs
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
        start = 3 if stream.read(3) == codecs.BOM_UTF8 else 0
    with file.open() as stream:
        stream.read(start)
        form = RdfFormat.from_extension(file.suffix[1:]) or RdfFormat.TURTLE
        for fact in parse(stream, form, lenient=True):
            yield name(fact.subject), fact.predicate.value, name(fact.object)
