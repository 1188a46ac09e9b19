"""The question that `latent query` puts to an alignment."""

from collections.abc import Iterator

from absl import flags

from ...errors import InputError, suggest
from .. import summaries
from ..method import Query
from ..model import load

_USAGE = """Of an alignment:

  perro                    its translations, from whichever side has the name"""


def _answer(run: str, question: list[str], values: flags.FlagValues) -> Iterator[str] | None:
    return _translations(run, question[0], values.k) if len(question) == 1 else None


def _translations(run: str, name: str, k: int) -> Iterator[str]:
    model = load(run)
    if name not in model.source and name not in model.target:
        hint = suggest(name, {*model.source, *model.target}, 3)
        raise InputError(f"{name!r} is in neither embedding.{hint}")
    for here, there in ("source", "target"), ("target", "source"):
        if name in model.export(here):
            yield f"{name}, from {here} to {there}:"
            yield from summaries.ranked(model.translate(name, k, reverse=here == "target"))


QUERY = Query(_USAGE, _answer)
