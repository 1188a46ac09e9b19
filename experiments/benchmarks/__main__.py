"""Usage: python -m experiments.benchmarks CASE [the experiment's flags]

Runs latent and then its peer, and prints time, peak memory, quality and the ratio.
"""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

from latent.errors import require_choice

from .. import command
from . import (
    accelerator,
    align,
    biggraph,
    embeddings,
    graphs,
    large_graph,
    matrices,
    measure,
    scale,
    vae,
    words,
)

CASES: dict[str, Callable] = {
    "skipgram": functools.partial(words.compare, "skipgram"),
    "cbow": functools.partial(words.compare, "cbow"),
    "pmi": words.factorization,
    **{"-".join(case): functools.partial(matrices.compare, *case) for case in matrices.SOLVERS},
    "vae": functools.partial(vae.compare, "mlp"),
    "vae-conv": functools.partial(vae.compare, "conv"),
    **{case: functools.partial(graphs.compare, case) for case in ("node2vec", "deepwalk", "netmf")},
    "align": align.compare,
    "biggraph": biggraph.training,
    "ranking": biggraph.ranking,
    **{job: functools.partial(embeddings.compare, job) for job in embeddings.JOBS},
    "sweep": functools.partial(scale.sweep, 4),
    "devices": scale.devices,
    "large-graph": large_graph.epoch,
}

ACCELERATOR: dict[str, Callable] = {
    "Skip-gram": accelerator.skipgram,
    "ComplEx on FB15k": lambda _, scratch: accelerator.complex_([], scratch),
    "A VAE's epoch": lambda _, scratch: vae.compare("mlp", [], scratch),
    "Dense SVD": accelerator.svd,
    "32 small VAEs": lambda _, scratch: scale.sweep(8, [], scratch, commands=1),
}
"""The case `accelerator` runs these in turn. Its flags go to the first."""


def main(argv: list[str]) -> None:
    names = [*CASES, "accelerator"]
    if not argv or argv[0] in command.HELP:
        print(f"{__doc__}\nCases: {', '.join(names)}")
        return
    require_choice("case", argv[0], names)
    for title, case in ({argv[0]: CASES[argv[0]]} if argv[0] in CASES else ACCELERATOR).items():
        print(title, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            _show(*case(argv[1:], Path(scratch)))


def _show(ours: measure.Side, *peers: measure.Side) -> None:
    for name, cost, rate, quality in (ours, *peers):
        scores = "  ".join(
            f"{key} {value:.4g}" for key, value in quality.items() if value is not None
        )
        print(
            f"{name:28}{cost.seconds:9.4g} s {cost.peak_bytes / 1e6:6.0f} MB  {rate:>21}  {scores}"
        )
    for peer in peers:
        print(
            f"{ours.name} is {peer.cost.seconds / ours.cost.seconds:.2f}x as fast as {peer.name}."
        )


command.execute(main)
