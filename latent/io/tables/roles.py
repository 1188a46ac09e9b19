"""What the columns of a table of edges hold, going by their titles."""

import re
from collections.abc import Iterable, Mapping, Sequence

from . import numerals

_SOURCE = r"source|src|from|head"
_DESTINATION = r"destination|dst|dest|target|to|tail"

EDGE = {
    "source": _SOURCE + r"|s|u|a|(node|vertex|id)[ _]?(1|a)",
    "destination": _DESTINATION + r"|d|v|b|(node|vertex|id)[ _]?(2|b)",
    "weight": r"weight|w|count|value|score",
}
TRIPLE = {
    "source": _SOURCE + r"|subject|lhs|s|h",
    "relation": r"relation|rel|predicate|type|edge[ _]type|label|r|p",
    "destination": _DESTINATION + r"|object|rhs|d|t|o",
    "weight": r"weight|confidence|score|w",
}
RATING = {
    "first": r"(word|term|w)[ _]?(1|a)",
    "second": r"(word|term|w)[ _]?(2|b)",
    "rating": r"score|rating|sim(ilarity)?|simlex999|human.*|mean",
}
JUDGEMENT = {
    "query": r"(query|q|topic)-?",
    "document": r"(doc(ument|no)?|corpus|d)-?",
    "weight": r"grade|score|rel(evance|evant)?|label",
}
PROPERTY = {"entity": r"entity|relation|node|id", "value": r"type|kind|class|label|name|title"}


def of(titles: Iterable[str], usual: Mapping[str, str]) -> list[str]:
    """The role in `usual` that each title stands for, or `_`."""
    bare = (re.sub(r"^#|(?<=.)[ _]?(node)?[ _]?(id|name)?$", "", t.strip().lower()) for t in titles)
    return [next((r for r in usual if re.fullmatch(usual[r], title)), "_") for title in bare]


def is_header(fields: Sequence[str], usual: Mapping[str, str]) -> bool:
    """Whether a row gives every role but the weight, once. Single letters may as well be nodes."""
    found = of(fields, usual)
    is_complete = all(found.count(role) == 1 for role in usual if role != "weight")
    is_spelled = any(field[1:] for field, role in zip(fields, found, strict=True) if role != "_")
    return is_complete and is_spelled and not any(map(numerals.NUMBER.fullmatch, fields))
