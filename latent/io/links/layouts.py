"""Which column of a table of edges holds what, and whether its two ends are two kinds of node."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from .. import parquet
from ..tables import Table, headers, numerals, roles

_TIME = re.compile(
    r"(?i)(date)?[_ ]?time|ts|year|month|day|hour|.*time[_ ]?stamp.*|(.*[_ ])?date|.*_at"
)
_AMOUNT = re.compile(r"(?i)weight|ratings?|stars|score|count|value|plays|quantity|amount")
_ITEM = re.compile(r"item|movie|film|book|isbn|song|track|artist|product|business|game|anime|video")
_PEER = re.compile(r"friend|follow|neighbo|parent|child|cit(ing|ed)")
_SIDE = re.compile(
    r"\b([a-z]|source|src|from|start|left|first|origin|sender|head|subject|lhs"
    r"|destination|dest|dst|target|to|end|right|second|receiver|recipient|tail|object|rhs)\b"
)
_TIMES = ((1800, 2100), (6e8, 4e9), (6e11, 4e12))
"""Years, and seconds and milliseconds since 1970."""

log = logging.getLogger(__name__)


class Options(NamedTuple):
    usual: Mapping[str, str]
    """`roles.EDGE` or `roles.TRIPLE`."""
    columns: str | None = None
    """The columns' roles in order, with `_` for one to leave out."""
    header: bool | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    bipartite: bool | None = None

    def is_titles(self, row: list[str]) -> bool:
        """Whether a row names every role, or the two ends of an edge."""
        ends = [] if any(map(numerals.NUMBER.fullmatch, row)) else [*filter(None, row)][:2]
        is_pair = len(ends) == 2 and (_are_kinds(*ends) or roles.is_header(ends, roles.EDGE))
        return is_pair or roles.is_header(row, self.usual)


class Layout(NamedTuple):
    titles: list[str]
    width: int
    places: dict[str, int]
    kinds: tuple[str, ...]
    doubt: str
    """The titles of the two ends, if it must be asked what a name in both means."""


def of(table: Table, options: Options, kinds: tuple[str, ...]) -> Layout:
    """From a table's first rows. `kinds` are those that its format gives."""
    filled, titles = table.filled(), table.titles
    places = _given(table, options, filled) if options.columns else _found(table, options, filled)
    unused = [i for i in filled if i not in places.values()]
    if unused and not options.columns:
        named = (titles[i] or "the first" if titles else str(i + 1) for i in unused)
        log.warning("Columns left out: %.1000s", ", ".join(named))
    ends = [titles[places[role]] if titles else role for role in ("source", "destination")]
    is_open = options.bipartite is None and "relation" not in places
    doubt = ""
    if options.bipartite is False:
        kinds = ()
    elif not kinds and (options.bipartite or (is_open and _users_and_items(ends))):
        is_apart = all(ends) and ends[0] != ends[1] and ":" not in "".join(ends)
        kinds = tuple(ends) if is_apart else ("source", "destination")
    elif not kinds and is_open and not _are_one_kind(*ends):
        doubt = f"{ends[0]!r:.40} and {ends[1]!r:.40}"
    return Layout(titles, len(table.columns), places, tuple(f"{k}:" for k in kinds), doubt)


def _given(table: Table, options: Options, filled: list[int]) -> dict[str, int]:
    found = roles.of(str(options.columns).split(","), options.usual)
    if not _has_ends(found) or found.count("relation") > 1:
        raise InputError(f"columns is {options.columns}; name source and destination once each.")
    order = filled if len(found) <= len(filled) else range(len(table.columns))
    if len(found) > len(order):
        raise InputError(
            f"columns names {len(found)} fields, but {table.where(0)} has {len(order)}."
        )
    return {role: order[found.index(role)] for role in options.usual if role in found}


def _found(table: Table, options: Options, filled: list[int]) -> dict[str, int]:
    """By the titles if they name both ends, and otherwise by the columns' order."""
    titles, has_relations = table.titles or ["?"] * len(table.columns), "relation" in options.usual
    free = [i for i in filled if titles[i]]
    free[2:] = (i for i in free[2:] if not _TIME.fullmatch(titles[i]))
    found = roles.of(titles, options.usual)
    amounts = [i for i in free if _AMOUNT.fullmatch(titles[i])]
    rated = _users_and_items(titles)
    if _has_ends(found):
        places = {role: found.index(role) for role in options.usual if role in found}
        others = {*free}.difference(places.values(), amounts)
        is_clear = found.count("relation") == 1 or not (has_relations and others)
    elif rated and (len(free) > 3 or amounts) and not (has_relations and "relation" in found):
        places = dict(zip(roles.EDGE, sorted(rated) + amounts, strict=False))
        is_clear = not (has_relations and {*free}.difference(rated, amounts))
    else:
        is_pair = not has_relations or len(free) == 2 or (len(free) == 3 and free[2] in amounts)
        order = roles.EDGE if is_pair else roles.TRIPLE
        places = dict(zip(order, free, strict=False))
        is_clear = 2 <= len(free) <= len(order) and not _is_amiss(table, options, places, found)
        if is_clear and places.get("weight") not in (None, *amounts) and table.place != "Row":
            return _without_times(table, places)
    if not is_clear:
        example = "source,relation,destination or " * has_relations + "source,destination,weight"
        raise InputError(
            f"{table.where(0)} has {len(filled)} fields, and what they hold is not clear. Set "
            f"`columns` to their roles in order, with _ for one to leave out, as in {example}."
        )
    return places


def _is_amiss(table: Table, options: Options, places: dict[str, int], found: list[str]) -> bool:
    """Whether a title belies the usual order, or the relation may be an item."""
    if not table.titles:
        if "relation" not in places:
            return False
        is_rated = options.bipartite and _numbers(table, places["destination"]).size
        return bool(table.is_counted or is_rated)
    title = {role: table.titles[i] for role, i in places.items()}
    if len(places) > 2 and _TIME.fullmatch(title["source"]):
        return True
    if any(found[i] not in ("_", role) and title[role][1:] for role, i in places.items()):
        return True
    if "relation" not in places or found[places["relation"]] == "relation":
        return False
    return _are_kinds(title["source"], title["relation"]) and not _is_id(title["destination"])


def _without_times(table: Table, places: dict[str, int]) -> dict[str, int]:
    """Dates are left out. Numbers that could be times are asked about."""
    names = [role for role in places if role != "weight"]
    if re.match(
        r"\d{4}-[\d#]{2}-[\d#]{2}", parquet.strings(table.columns[places["weight"]][:1])[0]
    ):
        return {role: places[role] for role in names}
    x = _numbers(table, places["weight"])
    if x.size and not (x % 1).any():
        rises = len(x) > 4 and x.max() > 1 and (np.diff(x) >= 0).all()
        is_counter = "relation" in places and x.min() == 0 and (rises or x.max() > 10)
        if is_counter or any(low <= x.min() and x.max() <= high for low, high in _TIMES):
            raise InputError(
                f"{table.where(0)}: field {places['weight'] + 1} may be a weight or a time. Set "
                f"`columns` to {','.join(places)} or {','.join(names)},_"
            )
    return places


def _numbers(table: Table, place: int) -> np.ndarray:
    """A column's, if it holds nothing else."""
    values = numerals.parse(table.columns[place], None).values
    return values if np.isfinite(values).all() else values[:0]


def _has_ends(found: list[str]) -> bool:
    return found.count("source") == found.count("destination") == 1


def _stem(title: str) -> str:
    """`userId` and `user_1` are both `user`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
    return re.sub(r"(?<=\w{4})id\b|\b(id|idx|name|node)\b", "", " ".join(words)).strip()


def _is_id(title: str) -> bool:
    return bool(title and headers.ID.fullmatch(title))


def _are_kinds(first: str, second: str) -> bool:
    is_bare = not re.search(r"\d", first + second)  # `user_1` is as likely to be a node.
    return is_bare and bool(_users_and_items([first, second]) or all(map(_is_id, (first, second))))


def _users_and_items(titles: Sequence[str]) -> list[int]:
    """The places of those two columns, if there is one of each."""
    stems = list(map(_stem, titles))
    items = [i for i, stem in enumerate(stems) if _ITEM.fullmatch(stem)]
    return [stems.index("user"), *items] if stems.count("user") == len(items) == 1 else []


def _are_one_kind(*titles: str) -> bool:
    """As `from_user` and `to_user` are, or `user` and `friend`."""
    stems = list(map(_stem, titles))
    sides = {"".join(_SIDE.sub("", stem).split()) for stem in stems}
    return len(sides) == 1 or any(map(_PEER.search, stems))
