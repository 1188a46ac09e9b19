"""What experiments print when they end."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import latent

from . import built_in


def scores(model: Any, is_demo: bool) -> None:
    results(model.results)


def words(model: Any, is_demo: bool) -> None:
    word_scores(model.results)
    neighbours(model.embedding, built_in.WORDS if is_demo else ())


def nodes(model: Any, is_demo: bool) -> None:
    results(model.results)
    neighbours(model.embedding)


def word_scores(results: Mapping[str, float | None]) -> None:
    print()
    for name, value in results.items():
        if name.endswith(("_score", "_accuracy", "_spearman")):
            coverage = results.get(name.rpartition("_")[0] + "_coverage")
            if coverage == 0 and "/" in name:
                continue
            figure = "none" if value is None else f"{value:.3f}"
            print(
                f"{name:46}{figure:>6}" + ("" if coverage is None else f"  covers {coverage:.0%}")
            )


def results(figures: Mapping[str, float | None]) -> None:
    """All but the timings and the sizes of the splits."""
    print()
    for name, value in figures.items():
        if not name.endswith(("_seconds", "_rows", "_per_second")):
            print(f"{name:46}{_number(value):>10}")


def _number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if value == int(value) else f"{value:.4g}"


def spread(embedding: "latent.Embedding") -> list[str]:
    """A few names, from fairly early rows to middling ones."""
    rows = (int(len(embedding) ** (0.5 + 0.06 * i)) - 1 for i in range(6))
    return list(dict.fromkeys(embedding.names[row] for row in rows))


def neighbours(embedding: "latent.Embedding", words: Iterable[str] = ()) -> None:
    shown = [word for word in words if word in embedding] or spread(embedding)
    print()
    for word, nearest in zip(shown, embedding.nearest(shown, 6), strict=True):
        print(f"{word:13} {', '.join(name for name, _ in nearest)}")


def place(workdir: Path) -> None:
    print(f"\nThe run is in {workdir}")
    for figure in sorted(workdir.glob("figures/*.png")):
        print(f"  {figure}")
    if (page := workdir / "report.html").exists():
        print(f"Its report is {page}")
    else:
        print("It has no report. `latent report` on that folder writes one.")


def hits(found: Iterable[tuple[str, float, str]]) -> None:
    for name, score, snippet in found:
        print(f"{score:6.3f}  {name}  {snippet}")
