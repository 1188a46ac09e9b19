"""The questions that `latent query` puts to a knowledge-graph run."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from absl import flags

from ...errors import InputError
from .. import model as models
from ..method import Query

if TYPE_CHECKING:
    from .model import GraphModel

_OPEN = ("?", "_")
_USAGE = """Of a knowledge graph, with _ or '?' for the part to predict:

  SOURCE RELATION _        likewise _ RELATION DESTINATION, and SOURCE _ DESTINATION
  SOURCE RELATION DESTINATION   the score of one fact"""


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("triples", None, "Score the facts in this file.", values)
    flags.DEFINE_string("columns", None, "That file's columns, in order.", values)
    flags.DEFINE_bool("header", None, "That file has a header; or --noheader.", values)
    flags.DEFINE_bool("bipartite", None, "Put its columns' titles before its names.", values)
    flags.DEFINE_string("scorer", None, "The module:function that the run used.", values)


def _answer(run: str, question: list[str], values: flags.FlagValues) -> Iterator[str] | None:
    if not values.triples and (len(question) != 3 or question[1] in ("+", "-", "~")):
        return None
    if values.triples and question:
        raise InputError("Give a question or --triples, not both.")
    model = models.load(run)
    model = model.with_scorer(values.scorer if model.settings.scorer else None)
    if set(question) & set(_OPEN):
        return _completions(model, question, values.k)
    layout = {name: values[name].value for name in ("columns", "header", "encoding", "bipartite")}
    layout["decimal"] = model.settings.decimal
    return _scores(model, values.triples or [question], layout)


def _completions(model: "GraphModel", question: list[str], k: int) -> Iterator[str]:
    parts = [None if part in _OPEN else part for part in question]
    for name, score, known in model.predict(parts[0], parts[1], parts[2], k):
        label = model.names.label(name, parts.index(None))
        shown = name if label == name else f"{label} ({name})"
        yield f"{score:7.3f}  {shown}{'  [known]' if known else ''}"


def _scores(model: "GraphModel", rows: str | list, layout: dict) -> Iterator[str]:
    """Each triple with its score, as tab-separated values."""
    from ...io import sheets, triples  # noqa: PLC0415

    facts = [row[:3] for row in triples.rows(rows, **layout)]
    known = model.is_known(model.ids(facts))
    for fact, value, is_known in zip(facts, model.score(facts), known, strict=True):
        yield "\t".join(
            [*map(sheets.guarded, fact), f"{value:.4f}", "known" if is_known else "new"]
        )


QUERY = Query(_USAGE, _answer, _define)
