"""Ranks a sweep's settings by `valid_score`, and never by a test figure."""

import json
import statistics
from pathlib import Path
from typing import NamedTuple

SHOWN = 20


class Entry(NamedTuple):
    choice: dict[str, str]
    scores: list[float]
    """Of the seeds that have finished."""
    first_trial: int

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def spread(self) -> float:
        return statistics.stdev(self.scores) if len(self.scores) > 1 else 0.0

    @property
    def label(self) -> str:
        return " ".join(f"{field}={value}" for field, value in self.choice.items()) or "as given"


def run_of(folder: Path, trial: int) -> Path:
    return folder / f"trial-{trial:04}"


def summarize(folder: Path, choices: list[dict[str, str]], seeds: int) -> Entry | None:
    """Prints and stores the table and its plot, and gives the best entry.

    Settings with a seed missing rank below the rest, so that one lucky seed cannot win.
    """
    entries = []
    for number, choice in enumerate(choices):
        paths = (run_of(folder, number * seeds + i) / "results.json" for i in range(seeds))
        scores = [json.loads(path.read_bytes())["valid_score"] for path in paths if path.exists()]
        entries.append(Entry(choice, [s for s in scores if s is not None], number * seeds))
    ranked = sorted(
        (e for e in entries if e.scores), key=lambda e: (len(e.scores) < seeds, -e.mean)
    )
    if not ranked:
        return None
    print(f"\n{'valid_score':>12} {'spread':>9}  seeds  trial")
    for e in ranked[:SHOWN]:
        print(f"{e.mean:12.5g} {e.spread:9.2g}  {len(e.scores):5}  {e.first_trial:5}  {e.label}")
    if missing := len(choices) * seeds - sum(len(e.scores) for e in entries):
        print(f"{missing} trials have failed, are not finished, or have no valid_score.")
    _store(folder, ranked)
    return ranked[0]


def _store(folder: Path, ranked: list[Entry]) -> None:
    from latent import figures  # noqa: PLC0415
    from latent.io import files, runs, sheets  # noqa: PLC0415

    rows = [[e.mean, e.spread, len(e.scores), e.first_trial] for e in ranked]
    with files.atomic(folder / "table.csv") as stream:
        columns = "valid_score", "spread", "seeds", "first_trial"
        sheets.write(stream, [e.label for e in ranked], columns, rows, tabs=False)
    scores = {e.label: e.scores for e in ranked[:SHOWN]}
    runs.write_figures(folder, {"sweep": figures.dots(scores, "valid_score")})
