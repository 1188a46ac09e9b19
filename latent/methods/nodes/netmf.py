"""NetMF, from a graph to vectors, with no gradient steps."""

import math
from collections.abc import Iterator

import jax
import numpy as np
from scipy.sparse import csr_array

from ... import draws
from ...errors import InputError, require_converged
from ...graphs import adjacency, netmf
from ...text import cooccurrence
from ...training import memory
from ..model import Arrays, Results
from . import fit
from .settings import NetMF


class Stages(fit.Stages[NetMF]):
    def resolve(self) -> NetMF:
        return self.settings.resolved(len(self.network.names), len(self.network.edges))

    def learn(self, a: csr_array) -> tuple[Arrays, Results]:
        settings = self.settings
        m = (_dense if settings.form == "dense" else _sampled)(a, settings)
        u, s, _, converged = cooccurrence.factorize(
            m, settings.dim, tol=settings.tol, seed=settings.seed
        )
        require_converged(converged)
        if not s[0]:
            raise InputError("No two nodes meet more often than chance. Set negatives below 1.")
        # An isolated node, and a null direction, would hold only rounding.
        return {"u": u * adjacency.is_linked(a)[:, None] * (s > 1e-6 * s[0]), "s": s}, {}


def _dense(a: csr_array, settings: NetMF) -> jax.Array:
    copies = 4 * a.shape[0] ** 2 * (2 if settings.rank else 4)
    memory.require_for_svd(a.shape, settings.dim, more=copies, remedy=", or use form=sampled")
    return netmf.dense(a, settings.window, settings.negatives, settings.rank, settings.seed)


def _sampled(a: csr_array, settings: NetMF) -> csr_array:
    pairs = min(settings.pairs, a.shape[0] ** 2, cooccurrence.MAX_PAIRS)
    memory.require_for_svd(a.shape, settings.dim, pairs, remedy=" or pairs")
    return netmf.sampled(_walks(a, settings), a.shape[0], settings.window, settings.negatives)


def _walks(a: csr_array, settings: NetMF) -> Iterator:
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
    lines, graph = fit.walker(settings, len(blocks[0])), adjacency.graph(a)
    return (lines(draws.key(settings.seed, i), block, graph) for i, block in enumerate(blocks))
