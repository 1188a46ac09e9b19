"""NetMF, from a graph to vectors, with no gradient steps."""

import math
import time
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .. import draws
from ..errors import InputError
from ..graphs import adjacency
from ..graphs import netmf as method
from ..io import files, runs
from ..methods.nodes.settings import NetMF
from ..text import cooccurrence
from ..training import progress
from . import nodes, room, run
from .nodes import NodeModel

DENSE_NODES, MAX_DENSE_NODES = 15_000, 50_000
"""The most nodes for which the dense form is chosen, and for which it may be asked."""


def netmf(
    data: Any,
    *,
    labels: Any = None,
    workdir: files.Location | None = None,
    verbose: bool = False,
    **settings: Any,
) -> NodeModel:
    """Embeds a graph in any form that `node2vec` takes, and scores it in the same way.

    `settings` are the fields of `latent.settings.NetMF`. With `workdir` the call keeps a run there.
    """
    began, requested = time.monotonic(), NetMF.of(settings | nodes.named(labels))
    with run.claim(workdir, "netmf", requested) as folder, progress.waiting("Factorising", verbose):
        graph, asked = nodes.read(data, labels, requested)
        chosen = _resolve(asked, len(graph.network.names), len(graph.network.edges))
        resolved, record = run.settle(folder, "netmf", requested, chosen, data, graph.inputs)
        if folder and runs.is_finished(folder):
            return NodeModel.load(folder)
        result = nodes.model(graph, resolved, record, lambda a, _: _factorize(a, resolved), began)
        result.keep(folder)
    return result


def _resolve(asked: Any, n: int, m: int) -> Any:
    is_plain = not asked.directed and asked.p == asked.q == 1
    settings = asked.filled(
        **{
            "dim": min(128, max(1, n // 2)),
            "form": "dense" if is_plain and n <= DENSE_NODES else "sampled",
            "length": asked.window + 5,
            "pairs": int(np.clip(1000 * n, 10**7, max(6 * 10**7, 30 * n))),
        }
    )
    settings = settings.filled(
        **{"rank": 0 if n * m * asked.window <= 2e9 else min(n, max(256, 2 * settings.dim))}
    )
    settings = settings.filled(**{"normalize": settings.form == "sampled"})
    if settings.form == "dense" and not (is_plain and n <= MAX_DENSE_NODES):
        raise InputError(
            f"The dense form needs an undirected graph of {MAX_DENSE_NODES:,} nodes at most, and "
            "p = q = 1. Use form=sampled."
        )
    if max(settings.dim, settings.rank) > n:
        raise InputError(f"dim and rank cannot be above the number of nodes, {n}.")
    return settings


def _factorize(a: csr_array, settings: Any) -> nodes.Tables:
    options, m, n = {"tol": settings.tol, "seed": settings.seed}, None, a.shape[0]
    if settings.form == "dense":
        copies = 2 if settings.rank else 4
        room.for_svd(a.shape, settings.dim, more=4 * copies * n * n, remedy=", or use form=sampled")
        m = method.dense(a, settings.window, settings.negatives, settings.rank, settings.seed)
    else:
        pairs = min(settings.pairs, n * n, cooccurrence.MAX_PAIRS)
        room.for_svd(a.shape, settings.dim, pairs, remedy=" or pairs")
        m = method.sampled(_walks(a, settings), n, settings.window, settings.negatives)
    u, s, _, converged = cooccurrence.factorize(m, settings.dim, **options)
    run.require_converged(converged)
    if not s[0]:
        raise InputError("No two nodes meet more often than chance. Set negatives below 1.")
    # An isolated node, and a null direction, would hold only rounding.
    return {"u": u * adjacency.is_linked(a)[:, None] * (s > 1e-6 * s[0]), "s": s}


def _walks(a: csr_array, settings: Any) -> Any:
    """Blocks of walks whose starts are spread over the nodes in proportion to degree."""
    window, rng = min(settings.window, settings.length - 1), np.random.default_rng(settings.seed)
    each, degrees = window * (2 * settings.length - window - 1) // 2, a.sum(1)
    due = np.cumsum(degrees, dtype=float) / degrees.sum() * settings.pairs / each
    # A node that no walk met would have no vector, so each starts at least one.
    counts = np.maximum(np.diff(np.floor(due + rng.random()), prepend=0), degrees > 0)
    starts, count = np.repeat(np.arange(len(counts)), counts.astype(int)), int(counts.sum())
    blocks = np.array_split(
        rng.permutation(starts), min(count, math.ceil(count * each / cooccurrence.BLOCK_PAIRS))
    )
    lines, graph = nodes.walker(settings, len(blocks[0])), adjacency.graph(a)
    return (lines(draws.key(settings.seed, i), block, graph) for i, block in enumerate(blocks))
