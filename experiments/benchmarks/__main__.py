"""Usage: python -m experiments.benchmarks CASE [the experiment's flags]

Runs latent and then its peer, and prints time, peak memory, quality and the ratio.
"""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

from latent.errors import require_choice

from .. import command
from . import align, biggraph, graphs, matrices, vae, words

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
}


def main(argv: list[str]) -> None:
    if not argv or argv[0] in command.HELP:
        print(f"{__doc__}\nCases: {', '.join(CASES)}")
        return
    require_choice("case", argv[0], CASES)
    with tempfile.TemporaryDirectory() as scratch:
        ours, *peers = CASES[argv[0]](argv[1:], Path(scratch))
    for name, cost, rate, quality in (ours, *peers):
        scores = "  ".join(
            f"{key} {value:.4g}" for key, value in quality.items() if value is not None
        )
        print(
            f"{name:28}{cost.seconds:9.4g} s {cost.peak_bytes / 1e6:6.0f} MB  {rate:>21}  {scores}"
        )
    for peer in peers:
        print(f"latent is {peer.cost.seconds / ours.cost.seconds:.2f}x as fast as {peer.name}.")


command.execute(main)
