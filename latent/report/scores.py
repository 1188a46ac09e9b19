"""Sorts flat results into tables, with each score beside its baselines and its coverage."""

from typing import NamedTuple

from ..methods import custom
from .stored import StoredRun


class Row(NamedTuple):
    name: str
    value: float | None
    baselines: dict[str, float | None]
    coverage: float | None
    headline: bool
    table: str


def arrange(run: StoredRun) -> list[Row]:
    """Every result once, in a row or beside one, with the main ones first."""
    results = {**run.results, **(custom.imported(run.method.chance)(run) if run.method else {})}
    rows, beside = [], set()
    for name, value in results.items():
        score = run.score(name)
        baselines = {text: results[key] for key, text in score.baselines.items() if key in results}
        if score.headline and name != "valid_score" and "test_overlap" in results:
            baselines["share of the test that training overlaps"] = results["test_overlap"]
        usual = "" if name.endswith("_coverage") else name.rpartition("_")[0] + "_coverage"
        coverage = score.coverage or usual
        is_cost = isinstance(value, int) or name.endswith(("_seconds", "_per_second"))
        table = "parts" if score.detail else "costs" if is_cost and not baselines else "scores"
        rows.append(Row(name, value, baselines, results.get(coverage), score.headline, table))
        beside |= {*score.baselines, coverage}
    kept = (row for row in rows if row.name not in beside)
    return sorted(kept, key=lambda row: (row.name == "valid_score", not row.headline))


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
