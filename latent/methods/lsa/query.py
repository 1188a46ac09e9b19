"""The questions that `latent query` puts to an LSA run."""

from collections.abc import Iterator

from absl import flags

from ...errors import InputError
from .. import summaries
from ..method import Query
from ..model import load

_USAGE = """Of an LSA run:

  "free text"              the nearest documents, with snippets
  --like=ID                the documents nearest to that one
  --topic=N                the words of most weight in a topic
  --words QUESTION         a question about words, as above; arithmetic needs no flag"""


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("like", None, "The id of a document.", values)
    flags.DEFINE_integer("topic", None, "A topic's number, from 0.", flag_values=values)
    flags.DEFINE_bool("words", False, "Ask an LSA run about words.", values)


def _answer(run: str, question: list[str], values: flags.FlagValues) -> Iterator[str] | None:
    text, k = " ".join(question), values.k
    signs = set(text.split()[1::2])
    if values.words or (signs and signs <= {"+", "-", "~", ":", "::"}):
        return None
    if [bool(text), values.like is not None, values.topic is not None].count(True) != 1:
        raise InputError("Give one of a text, --like and --topic.")
    model = load(run)
    if values.topic is not None:
        return summaries.ranked(model.topic(values.topic, k))
    return summaries.ranked(model.search(text, k) if text else model.similar(values.like, k))


QUERY = Query(_USAGE, _answer, _define)
