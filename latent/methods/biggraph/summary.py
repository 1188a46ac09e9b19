"""The lines that `latent biggraph` prints."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import summaries

if TYPE_CHECKING:
    from .model import GraphModel

REFITTING = "Learning the held-out edges too. The figures are from before that."

_DECIMALS = {"mrr": 3, "mean_rank": 1, "hits_at_1": 3, "hits_at_3": 3, "hits_at_10": 3}


def read(sizes: Mapping[str, int], counts: Mapping[str, int]) -> str:
    return (
        "Read {entities:,} entities and {relations:,} relations; {train_edges:,} edges to train "
        "on, {valid_edges:,} to validate and {test_edges:,} to test.\n"
    ).format_map(sizes) + summaries.counted(counts)


def scores(model: "GraphModel") -> Iterator[str]:
    count = model.settings.candidates
    prefix = "test_sampled_" if count else "test_"
    candidates = f"up to {count:,} sampled entities a type" if count else "all entities"
    yield f"{len(model.test):,} test edges, ranked against {candidates}"
    yield " " * 22 + "".join(f"{name:>12}" for name in _DECIMALS)
    for kind in ("filtered", "source_filtered", "destination_filtered", "raw"):
        cells = (f"{model.results[f'{prefix}{kind}_{m}']:12.{n}f}" for m, n in _DECIMALS.items())
        yield f"{kind:22}{''.join(cells)}"
    if (overlap := model.results.get("test_overlap")) is not None:
        yield f"{overlap:.1%} of them join two entities that an edge outside the test joins too."


def facts(model: "GraphModel", relations: Sequence[str]) -> Iterator[str]:
    """A random few, each with the place at which the model guessed its destination."""
    names, order = model.names, np.random.default_rng(0).permutation(len(model.test))
    shown = (i for i in order if names.relations[model.test[i, 1]] in relations)
    yield "\nHeld-out facts"
    for i in itertools.islice(shown, 10):
        s, r, d = model.test[i]
        fact = map(
            names.label, (names.entities[s], names.relations[r], names.entities[d]), range(3)
        )
        verdict = "recovered" if model.ranks[i] == 1 else f"guess number {model.ranks[i]:,.0f}"
        yield f"  {'  '.join(fact)}: {verdict}"
