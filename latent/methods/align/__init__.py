"""Translation by rotating one embedding into another."""

from typing import TYPE_CHECKING

from ..method import Map, Method, Score
from .settings import Align

if TYPE_CHECKING:
    from ...report.stored import StoredRun


def _dictionaries_used(run: "StoredRun") -> list[str]:
    is_used = {
        "train_dictionary": run.record["config"].get("mode") == "supervised",
        "test_dictionary": "coverage" in run.results,
    }
    return [name for name in is_used if is_used[name]]


METHOD = Method(
    "align",
    Align,
    f"{__name__}.fit:Stages",
    f"{__name__}.model:AlignModel",
    inputs=("source", "target"),
    extras=("train_dictionary", "test_dictionary"),
    scores={
        f"precision_at_{k}": Score(
            {f"cosine_precision_at_{k}": "plain cosine"}, "coverage", headline=k == 1
        )
        for k in (1, 5, 10)
    }
    | {"valid_precision_at_1": Score(headline=True)},
    extras_used=_dictionaries_used,
    maps=(Map("Both spaces", {"source": "", "target": "target"}),),
    query=f"{__name__}.query:QUERY",
)
