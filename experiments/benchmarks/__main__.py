"""Usage: python -m experiments.benchmarks CASE [the experiment's flags]

Runs latent and then its peer, and prints time, peak memory, quality and the ratio.
`accelerator [JOB ...]` prints the accelerator table, or those of its jobs.
"""

import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from latent.errors import InputError, require_choice

from .. import command
from . import (
    accelerator,
    align,
    biggraph,
    embeddings,
    graphs,
    host,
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
    **{f"script-svd-{x}": functools.partial(matrices.scripts, x) for x in matrices.SCRIPTS},
    "svd-mnist-avx2": functools.partial(
        matrices.compare, "svd", "mnist", environment=matrices.AVX2
    ),
    "vae": functools.partial(vae.compare, "mlp"),
    "vae-conv": functools.partial(vae.compare, "conv"),
    **{case: functools.partial(graphs.compare, case) for case in ("node2vec", "deepwalk", "netmf")},
    "align": align.compare,
    "biggraph": biggraph.training,
    "ranking": biggraph.ranking,
    **{job: functools.partial(embeddings.compare, job) for job in embeddings.JOBS},
    "sweep": functools.partial(scale.sweep, 4),
    "cores": scale.cores,
    "devices": scale.devices,
    "host": host.compare,
    "large-graph": large_graph.epoch,
}


def main(argv: list[str]) -> None:
    names = [*CASES, "accelerator"]
    if not argv or argv[0] in command.HELP:
        print(f"{__doc__}\nCases: {', '.join(names)}")
        return
    require_choice("case", argv[0], names)
    if argv[0] == "accelerator":
        _accelerator([a for a in argv[1:] if a[0] != "-"], [a for a in argv[1:] if a[0] == "-"])
    else:
        _run(argv[0], CASES[argv[0]], argv[1:])


def _accelerator(jobs: list[str], flags: list[str]) -> None:
    """A job that fails says why, and the others go on."""
    for job in jobs:
        require_choice("job", job, accelerator.JOBS)
    measure.deadline, failed = time.monotonic() + accelerator.SECONDS, []
    for job in jobs or accelerator.JOBS:
        try:
            _run(job, accelerator.JOBS[job], flags)
        except InputError as error:
            print(error)
            failed.append(job)
    if failed:
        raise InputError(f"There is no figure for {', '.join(failed)}.")


def _run(title: str, case: Callable, flags: list[str]) -> None:
    print(title, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        ours, *peers = case(flags, Path(scratch))
    for name, cost, rate, quality in (ours, *peers):
        scores = "  ".join(
            f"{key} {value:.4g}" for key, value in quality.items() if value is not None
        )
        print(
            f"{name:28}{cost.seconds:9.4g} s {cost.peak_bytes / 1e6:6.0f} MB  {rate:>21}  {scores}"
        )
    for peer in peers if case is not host.compare else ():
        print(
            f"{ours.name} is {peer.cost.seconds / ours.cost.seconds:.2f}x as fast as {peer.name}."
        )


command.execute(main)
