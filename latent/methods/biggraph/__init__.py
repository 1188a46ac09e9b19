"""Knowledge-graph embeddings, in memory or in partitions on disk."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..method import Map, Method, Score
from .settings import BigGraph

if TYPE_CHECKING:
    from ...report.stored import StoredRun

MEASURES = "mrr", "mean_rank", "hits_at_1", "hits_at_3", "hits_at_10"


def _scores() -> Iterator[tuple[str, Score]]:
    prefixes, sides = ("test_", "test_sampled_"), ("", "source_", "destination_")
    for prefix, side, kind, of in itertools.product(prefixes, sides, ("filtered", "raw"), MEASURES):
        name, detail = f"{prefix}{side}{kind}_{of}", bool(side) or kind == "raw"
        headline = not detail and of in ("mrr", "hits_at_10")
        yield name, Score({f"chance_{name}": "chance"}, headline=headline, detail=detail)


def _display_names(run: "StoredRun", names: list[str]) -> list[str]:
    labels = run.extra("names.json", dict).get("entity_labels")
    return [labels.get(name, "") for name in names] if labels else []


METHOD = Method(
    "biggraph",
    BigGraph,
    f"{__name__}.fit:stages",
    f"{__name__}.model:GraphModel",
    data="A file of triples, a folder with train, valid and test, or a data set's name; by default "
    "a generated family tree.",
    scores=dict(_scores()),
    chance=f"{__name__}.chance:ranking",
    maps=(Map(groups="types", notes=_display_names),),
    query=f"{__name__}.query:QUERY",
    exports=("relations",),
)
