"""NetMF, from a graph to vectors, with no gradient steps."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array

from ... import draws
from ...errors import InputError, require_converged
from ...graphs import adjacency, components, netmf
from ...text import cooccurrence
from ...training import memory
from ..model import Arrays, Results
from . import fit
from .settings import NetMF


class Stages(fit.Stages[NetMF]):
    def resolve(self) -> NetMF:
        return self.with_split().resolved(len(self.names), len(self.edges))

    def learn(self, a: csr_array) -> tuple[Arrays, Results]:
        """Each component is factorised alone, or the small ones would use up the dimensions."""
        settings, (largest, large, small) = self.settings, components.by_size(a)
        block: Callable[[np.ndarray], Any]
        if settings.form == "dense":
            block = functools.partial(_dense, a, settings)
            blocks = functools.partial(_exact, a, settings)
        else:
            m = _sampled(a, settings)
            block = functools.partial(components.block, m)
            blocks = functools.partial(components.blocks, m)
        x = np.zeros((a.shape[0], settings.dim), np.float32)
        x[largest] = _vectors(block(largest), settings.dim, settings)
        # The others keep out of its leading dimensions, where they would mislead a classifier.
        first = settings.dim * len(largest) // (2 * len(x))
        dim, rng = settings.dim - first, np.random.default_rng(settings.seed)
        for nodes in large:
            own = _vectors(block(nodes), dim, settings)
            x[nodes, first:] = components.turned(rng, own[None], dim)[0]
        for nodes in small:
            own = components.vectors(blocks(nodes), dim, settings.power)
            x[nodes, first:] = components.turned(rng, own, dim)
        if not x.any():
            raise InputError("No two nodes meet more often than chance. Set negatives below 1.")
        return {"nodes": x}, {}


def _vectors(m: Any, dim: int, settings: NetMF) -> np.ndarray:
    k = min(dim, m.shape[0])
    factors = cooccurrence.factorize(m, k, tol=settings.tol, seed=settings.seed)
    require_converged(factors.converged)
    return np.pad(cooccurrence.vectors(factors, power=settings.power), [(0, 0), (0, dim - k)])


def _dense(a: csr_array, settings: NetMF, nodes: np.ndarray) -> jax.Array:
    """One component's block of M, in which the volume is still the whole graph's."""
    own, rank = components.block(a, nodes), min(settings.rank, len(nodes))
    copies = 4 * len(nodes) ** 2 * (2 if rank else 4)
    memory.require_for_svd(own.shape, settings.dim, more=copies, remedy=", or use form=sampled")
    share = own.data.sum(dtype=float) / a.data.sum(dtype=float)
    return netmf.dense(own, settings.window, settings.negatives * share, rank, settings.seed)


def _exact(a: csr_array, settings: NetMF, nodes: np.ndarray) -> np.ndarray:
    """The blocks of M for small components of one size."""
    volume = a.data.sum(dtype=float)
    return netmf.of_blocks(components.blocks(a, nodes), volume, settings.window, settings.negatives)


def _sampled(a: csr_array, settings: NetMF) -> csr_array:
    pairs = min(settings.pairs, a.shape[0] ** 2, cooccurrence.MAX_PAIRS)
    memory.require_for_svd(a.shape, settings.dim, pairs, remedy=" or pairs")
    return netmf.sampled(_walks(a, settings), a.shape[0], settings.window, settings.negatives)


def _walks(a: csr_array, settings: NetMF) -> Iterator:
    """Blocks of walks whose starts are spread over the nodes in proportion to degree."""
    nodes, a = a.shape[0], adjacency.with_twins(a)
    window, rng = min(settings.window, settings.length - 1), np.random.default_rng(settings.seed)
    each, degrees = window * (2 * settings.length - window - 1) // 2, a.sum(1)
    shares = degrees * (np.arange(len(degrees)) < nodes)
    due = np.cumsum(shares, dtype=float) / shares.sum() * settings.pairs / each
    # A node that no walk met would have no vector, so each starts at least one.
    counts = np.maximum(np.diff(np.floor(due + rng.random()), prepend=0), degrees > 0)
    starts, count = np.repeat(np.arange(len(counts)), counts.astype(int)), int(counts.sum())
    blocks = np.array_split(
        rng.permutation(starts), min(count, math.ceil(count * each / cooccurrence.BLOCK_PAIRS))
    )
    lines, graph = fit.walker(settings, len(blocks[0]), nodes), adjacency.graph(a)
    return (lines(draws.key(settings.seed, i), block, graph) for i, block in enumerate(blocks))
