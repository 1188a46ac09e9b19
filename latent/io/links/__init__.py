"""Streams the edges of a graph or a knowledge graph, checked, in blocks of a few MB."""

import itertools
import logging
import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from ...errors import InputError
from ..tables import Table, numerals
from . import layouts
from .layouts import Options
from .sources import Listing

RELATION = "edge"
"""Of edges that name none."""

_REMEMBERED = 1 << 20
"""How many names of a column are kept, to see whether the other column has them too."""

log = logging.getLogger(__name__)


class Block(NamedTuple):
    sources: pa.StringArray
    relations: pa.StringArray
    destinations: pa.StringArray
    weights: Float[np.ndarray, " edges"]
    """Ones if the table has none. Edges of weight 0 are still here."""
    kinds: tuple[str, ...] = ()
    """In a bipartite graph, what stands before the names of sources and of destinations."""


def blocks(listing: Listing, options: Options) -> Iterator[Block]:
    """No block is empty. A doubt that later rows could settle is raised after the last."""
    layout, seen = None, [pa.array([], pa.string())] * 2
    for table in listing.tables:
        layout = layout or layouts.of(table, options, listing.kinds)
        if (table.titles, len(table.columns)) != (layout.titles, layout.width):
            raise InputError(f"{table.where(0)}: the columns are not those of the rows before.")
        has_literals = "relation" in layout.places
        places = {role: place for role, place in layout.places.items() if role != "weight"}
        names = {role: _names(table, place, has_literals) for role, place in places.items()}
        ends = _spelled_alike(names["source"], names["destination"])
        if layout.doubt:
            seen = [_remembered(*pair) for pair in zip(seen, ends, strict=True)]
            for end, other in zip(ends, reversed(seen), strict=True):
                if len(shared := end.filter(pc.is_in(end, other))):
                    raise InputError(
                        f"The columns {layout.doubt} both have {shared[0].as_py()!r:.40}. Set "
                        "`bipartite` to true if those are two nodes, or to false if they are one."
                    )
        if layout.kinds:
            pairs = zip(layout.kinds, ends, strict=True)
            ends = [pc.binary_join_element_wise(kind, end, "") for kind, end in pairs]
        relations = names["relation"] if "relation" in names else pa.repeat(RELATION, len(ends[0]))
        weights = _weights(table, layout.places, options.decimal)
        yield Block(ends[0], relations, ends[1], weights, layout.kinds)


def report_spellings(names: Collection[str]) -> None:
    """Names that differ only in whether their accents are composed look like one."""
    for name in itertools.filterfalse(str.isascii, names):
        if (composed := unicodedata.normalize("NFC", name)) != name and composed in names:
            log.warning(f"{name!a} and {composed!a} are two nodes. To join them, normalise to NFC.")
            return


def _names(table: Table, place: int, has_literals: bool) -> pa.StringArray:
    """Ids that are stored as reals, as in an array with weights, are whole but for literals."""
    column = table.columns[place].combine_chunks()
    try:
        if pa.types.is_floating(column.type) and not (has_literals and _has_fractions(column)):
            column = column.cast(pa.int64())
        names = column.cast(pa.string()).fill_null("")
    except pa.ArrowException as error:
        raise InputError(f"A name is a string or a whole number: {error} See `columns`.") from error
    filled = pc.binary_length(names).to_numpy() > 0
    if b"\n" in (text := names.buffers()[2].to_pybytes()) or b"\r" in text:
        filled &= ~pc.match_substring_regex(names, "[\n\r]").to_numpy(zero_copy_only=False)
    if not filled.all():
        row = int(filled.argmin())
        raise InputError(
            f"{table.where(row)}: expected {len(table.columns)} fields, but field {place + 1} has "
            "no name, or one of several lines. Mend it, or see `columns` and `header`."
        )
    return names


def _has_fractions(column: pa.Array) -> bool:
    return pc.any(pc.not_equal(column, pc.floor(column))).as_py()


def _spelled_alike(*ends: pa.StringArray) -> list[pa.StringArray]:
    """After an empty cell, pandas writes one column's ids as 2.0, and the other's still as 2."""

    def are_all(names: pa.StringArray, form: str) -> bool:
        is_first = re.search(form, names[0].as_py())
        return bool(is_first and pc.all(pc.match_substring_regex(names, form)).as_py())

    return [
        pc.utf8_slice_codeunits(end, 0, -2)
        if are_all(end, r"^\d+\.0$") and are_all(other, r"^\d+$")
        else end
        for end, other in (ends, ends[::-1])
    ]


def _remembered(seen: pa.StringArray, names: pa.StringArray) -> pa.StringArray:
    return pc.unique(pa.concat_arrays([seen[:_REMEMBERED], names]))


def _weights(table: Table, places: dict[str, int], mark: str | None) -> np.ndarray:
    if "weight" not in places:
        return np.ones(len(table.numbers))
    column = table.columns[places["weight"]]
    weights = numerals.parse(column, mark or table.decimal_mark([column])).values
    if not (plain := (weights >= 0) & (weights < 1e30)).all():
        row = int(plain.argmin())
        cell = column[row].as_py()
        by_place = {place: role for role, place in places.items() if role != "weight"}
        without = ",".join(by_place.get(i, "_") for i in table.filled())
        remedy = f"Mend it, or set `columns` to {without}"
        remedy = "Set `decimal` to . or ," if "," in str(cell) else remedy
        raise InputError(
            f"{table.where(row)}: the weight {cell!r:.40} is not a plain number from 0. {remedy}"
        )
    return weights
