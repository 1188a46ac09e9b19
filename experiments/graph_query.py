"""The questions that `latent query` puts to a knowledge-graph run."""

from typing import Any

import latent
from latent.io import sheets, triples

OPEN = ("?", "_")


def complete(model: "latent.fit.GraphModel", question: list[str], k: int) -> None:
    parts = [None if part in OPEN else part for part in question]
    for name, score, known in model.predict(parts[0], parts[1], parts[2], k):
        label = model.names.label(name, parts.index(None))
        shown = name if label == name else f"{label} ({name})"
        print(f"{score:7.3f}  {shown}{'  [known]' if known else ''}")


def score(model: "latent.fit.GraphModel", rows: triples.Triples, **layout: Any) -> None:
    """Prints each triple with its score, as tab-separated values."""
    facts = [row[:3] for row in triples.rows(rows, **layout)]
    known = model.is_known(model.ids(facts))
    for fact, value, is_known in zip(facts, model.score(facts), known, strict=True):
        print(*map(sheets.guarded, fact), f"{value:.4f}", "known" if is_known else "new", sep="\t")
