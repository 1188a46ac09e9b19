"""Several runs side by side."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..figures import COLOURS
from . import scores
from .stored import StoredRun

ABSENT = "-"
WIDTH = 100

Columns = dict[str, list[str]]
"""Headings, each with a cell for every run."""


class Comparison(NamedTuple):
    runs: Sequence[StoredRun]

    @property
    def labels(self) -> list[str]:
        """The folders, without what their paths share."""
        paths = [os.path.abspath(run.folder) for run in self.runs]
        shared = os.path.commonpath([os.path.dirname(path) for path in paths])
        return [os.path.relpath(path, shared) for path in paths]

    @property
    def ranked(self) -> list[int]:
        """The runs' places, from the best `valid_score` to those with none."""
        valid = [run.results.get("valid_score") for run in self.runs]
        return sorted(range(len(valid)), key=lambda i: (valid[i] is None, -(valid[i] or 0)))

    @property
    def best(self) -> int | None:
        """The place of the best run, if all those with a `valid_score` took the same test."""
        scored = [run for run in self.runs if run.results.get("valid_score") is not None]
        tests = {run.record.get("validation", run.folder) for run in scored}
        return self.ranked[0] if len(tests) == 1 else None

    @property
    def drawn(self) -> dict[int, int]:
        """The colour for each run's place, for as many of the best as there are colours."""
        return {place: colour for colour, place in enumerate(sorted(self.ranked[: len(COLOURS)]))}

    def settings(self, differing: bool) -> Columns:
        """The resolved settings that differ among the runs that have them, or those that do not."""
        configs = [{"experiment": r.record["experiment"]} | r.record["config"] for r in self.runs]
        columns = _columns(configs, lambda value: "none" if value is None else str(value))
        return {k: v for k, v in columns.items() if (len({*v} - {ABSENT}) > 1) == differing}

    def results(self) -> Columns:
        return _columns([run.results for run in self.runs], scores.number)

    def headlines(self) -> Columns:
        results = self.results().items()
        return {k: cells for k, cells in results if any(r.score(k).headline for r in self.runs)}

    def __str__(self) -> str:
        """A table for a terminal, with a line for each run; or a column, if that fits better."""
        columns = {"run": self.labels} | self.settings(differing=True) | self.headlines()
        cells = [[name, *cells] for name, cells in columns.items()]
        forms = _aligned(cells), _aligned(zip(*cells, strict=True))
        return "\n".join(map(str.rstrip, min(forms, key=lambda lines: max(len(lines[0]), WIDTH))))


def _columns(rows: Sequence[Mapping[str, Any]], text: Callable[[Any], str]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [text(row[name]) if name in row else ABSENT for row in rows] for name in names}


def _aligned(columns: Iterable[Iterable[str]]) -> list[str]:
    texts = [[cell if cell.isprintable() else repr(cell) for cell in cells] for cells in columns]
    widths = [max(map(len, cells)) for cells in texts]
    return ["  ".join(map(str.ljust, row, widths)) for row in zip(*texts, strict=True)]
