"""Ranks a sweep's settings by `valid_score`, and never by a test figure."""

import statistics
from pathlib import Path
from typing import NamedTuple

from latent.io import runs

SHOWN = 20


class Entry(NamedTuple):
    choice: dict[str, str]
    scores: list[float]
    """Of the seeds that have finished."""
    first_trial: int
    tests: list[str | None]
    """What identifies each seed's validation; None for a trial that has no score."""

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def spread(self) -> float:
        return statistics.stdev(self.scores) if len(self.scores) > 1 else 0.0

    @property
    def label(self) -> str:
        return " ".join(f"{field}={value}" for field, value in self.choice.items()) or "as given"

    def took_tests_of(self, other: "Entry") -> bool:
        return all(a == b for a, b in zip(self.tests, other.tests, strict=True) if a and b)


def run_of(folder: Path, trial: int) -> Path:
    return folder / f"trial-{trial:04}"


def summarize(folder: Path, choices: list[dict[str, str]], seeds: int) -> list[list[Entry]]:
    """Prints and stores the table and its plot. It gives the ranking for each test that was taken.

    Settings with a seed missing rank below the rest, so that one lucky seed cannot win.
    """
    entries = [_entry(folder, choice, i * seeds, seeds) for i, choice in enumerate(choices)]
    if not (rankings := _rankings([entry for entry in entries if entry.scores])):
        return []
    rows = [(test, entry) for test, ranking in enumerate(rankings, 1) for entry in ranking]
    each = max(1, SHOWN // len(rankings))
    shown = [(test, entry) for test, entry in rows if entry in rankings[test - 1][:each]][:SHOWN]
    print(f"\n{'valid_score':>12} {'spread':>9}  seeds  trial  test")
    for test, e in shown:
        counts = f"{len(e.scores):5}  {e.first_trial:5}  {test:4}"
        print(f"{e.mean:12.5g} {e.spread:9.2g}  {counts}  {e.label}")
    if missing := len(choices) * seeds - sum(len(e.scores) for e in entries):
        print(f"{missing} trials have failed, are not finished, or have no valid_score.")
    plotted = {f"test {n}: {e.label}" if rankings[1:] else e.label: e.scores for n, e in shown}
    _store(folder, rows, plotted)
    return rankings


def _entry(folder: Path, choice: dict[str, str], first: int, seeds: int) -> Entry:
    """A run that does not record its test is ranked with no other."""
    entry = Entry(choice, [], first, [None] * seeds)
    for seed in range(seeds):
        run = run_of(folder, first + seed)
        results = runs.read_json(run / "results.json") if runs.is_finished(run) else {}
        if (score := results.get("valid_score")) is not None:
            entry.scores.append(score)
            entry.tests[seed] = runs.read_config(run).get("validation", run.name)
    return entry


def _rankings(entries: list[Entry]) -> list[list[Entry]]:
    """In the order in which their tests were first taken."""
    rankings: list[list[Entry]] = []
    for entry in sorted(entries, key=lambda e: (None in e.tests, -e.mean)):
        if ranking := next((r for r in rankings if entry.took_tests_of(r[0])), None):
            ranking.append(entry)
        else:
            rankings.append([entry])
    return sorted(rankings, key=lambda ranking: min(entry.first_trial for entry in ranking))


def _store(folder: Path, rows: list[tuple[int, Entry]], plotted: dict[str, list[float]]) -> None:
    from latent import figures  # noqa: PLC0415
    from latent.io import sheets, writing  # noqa: PLC0415

    cells = [[e.mean, e.spread, len(e.scores), e.first_trial, test] for test, e in rows]
    with writing.atomic(folder / "table.csv") as stream:
        columns = "valid_score", "spread", "seeds", "first_trial", "test"
        sheets.write(stream, [e.label for _, e in rows], columns, cells, tabs=False)
    runs.write_figures(folder, {"sweep": figures.dots(plotted, "valid_score")})
