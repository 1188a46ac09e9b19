"""The lines with which a command ends."""

from collections.abc import Iterable, Iterator, Mapping

from ..embedding import Embedding


def results(figures: Mapping[str, float | None]) -> Iterator[str]:
    """All but the timings and the sizes of the splits."""
    for name, value in figures.items():
        if not name.endswith(("_seconds", "_rows", "_per_second")):
            yield f"{name:46}{_number(value):>10}"


def words(
    figures: Mapping[str, float | None], embedding: Embedding, wanted: Iterable[str]
) -> Iterator[str]:
    """Each score beside its coverage, but for sections that cover nothing; then neighbours."""
    for name, value in figures.items():
        coverage = figures.get(name.rpartition("_")[0] + "_coverage")
        is_empty = coverage == 0 and "/" in name
        if name.endswith(("_score", "_accuracy", "_spearman")) and not is_empty:
            figure = "none" if value is None else f"{value:.3f}"
            yield f"{name:46}{figure:>6}" + ("" if coverage is None else f"  covers {coverage:.0%}")
    yield from neighbours(embedding, wanted)


def spread(embedding: Embedding, wanted: Iterable[str]) -> list[str]:
    """The `wanted` names that it has; or else a few, from fairly early rows to middling ones."""
    rows = (int(len(embedding) ** (0.5 + 0.06 * i)) - 1 for i in range(6))
    others = dict.fromkeys(embedding.names[row] for row in rows)
    return [name for name in wanted if name in embedding] or list(others)


def neighbours(embedding: Embedding, wanted: Iterable[str]) -> Iterator[str]:
    shown = spread(embedding, wanted)
    yield ""
    yield from map(listed, shown, embedding.nearest(shown, 6))


def listed(name: str, found: Iterable[tuple[str, float]]) -> str:
    return f"{name:13} {', '.join(other for other, _ in found)}"


def ranked(found: Iterable[tuple]) -> Iterator[str]:
    """A line for each name, score and any further text."""
    return ("  ".join([f"{score:6.3f}", name, *rest]) for name, score, *rest in found)


def counted(counts: Mapping[str, int]) -> str:
    found = (f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items())
    return f"Found {', '.join(found)}."


def _number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if value == int(value) else f"{value:.4g}"
