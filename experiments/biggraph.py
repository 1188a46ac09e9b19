"""Embed a knowledge graph, and predict its missing facts."""

import numpy as np

import latent
from latent.methods.biggraph.settings import BigGraph

from . import built_in, command
from .configs.biggraph import PRESETS
from .launch import Experiment

_MEASURES = {"mrr": 3, "mean_rank": 1, "hits_at_1": 3, "hits_at_3": 3, "hits_at_10": 3}


def _ending(model: "latent.fit.GraphModel", is_demo: bool) -> None:
    _show_scores(model)
    if not model.settings.refit and model.settings.partitions == 1:
        _show_facts(model, ("partner", "born_in") if is_demo else model.names.relations)


def _show_scores(model: "latent.fit.GraphModel") -> None:
    count = model.settings.candidates
    prefix = "test_sampled_" if count else "test_"
    rivals = f"up to {count:,} sampled entities a type" if count else "all entities"
    print(f"\n{len(model.test):,} test edges, ranked against {rivals}")
    print(" " * 22 + "".join(f"{name:>12}" for name in _MEASURES))
    for kind in ("filtered", "source_filtered", "destination_filtered", "raw"):
        cells = (f"{model.results[f'{prefix}{kind}_{m}']:12.{n}f}" for m, n in _MEASURES.items())
        print(f"{kind:22}{''.join(cells)}")


def _show_facts(model: "latent.fit.GraphModel", relations: tuple[str, ...]) -> None:
    """A random few, right or wrong, each beside the best guess that is not another known fact."""
    names, shown = model.names, 0
    print("\nHeld-out facts")
    for s, r, d in np.random.default_rng(0).permutation(model.test).tolist():
        source, relation, truth = names.entities[s], names.relations[r], names.entities[d]
        if relation not in relations:
            continue
        guesses = model.predict(source, relation, None, 100)
        guess = next((g.name for g in guesses if g.name == truth or not g.known), "another")
        verdict = "recovered" if guess == truth else f"missed; guessed {names.label(guess)}"
        print(
            f"  {names.label(source)}  {names.label(relation, 1)}  {names.label(truth)}: {verdict}"
        )
        if (shown := shown + 1) == 10:
            break


EXPERIMENT = Experiment(
    "biggraph", BigGraph, built_in.TRIPLES, built_in.family_tree, PRESETS, _ending
)
run, main = EXPERIMENT.run, EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
