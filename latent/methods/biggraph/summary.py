"""The lines that `latent biggraph` prints."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .. import summaries

if TYPE_CHECKING:
    from .model import GraphModel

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


def facts(model: "GraphModel", relations: Sequence[str]) -> Iterator[str]:
    """A random few, right or wrong, each beside the best guess that is not another known fact."""
    names, shuffled = model.names, np.random.default_rng(0).permutation(model.test).tolist()
    named = ((names.entities[s], names.relations[r], names.entities[d]) for s, r, d in shuffled)
    yield "\nHeld-out facts"
    for source, relation, truth in itertools.islice((f for f in named if f[1] in relations), 10):
        guesses = model.predict(source, relation, None, 100)
        guess = next((g.name for g in guesses if g.name == truth or not g.known), "another")
        verdict = "recovered" if guess == truth else f"missed; guessed {names.label(guess)}"
        yield f"  {'  '.join(map(names.label, (source, relation, truth), range(3)))}: {verdict}"
