"""A graph as compressed rows, which is all that a walk needs. Building one is host work."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.sparse import block_array, csr_array, diags_array

from ..arrays import MAX_INT32
from ..errors import InputError

Edges = Int[np.ndarray, "m 2"]


class Weights(NamedTuple):
    """Each is a share of all the weight that leaves its node."""

    own: Float[Array, " edges"]
    cumulative: Float[Array, " edges"]
    """Of a node's edges up to this one, and with it."""
    largest: Float[Array, " nodes"]


class Graph(NamedTuple):
    """Node v leads to `neighbours[starts[v] : starts[v + 1]]`, which are in order."""

    starts: Int[Array, " nodes+1"]
    neighbours: Int[Array, " edges"]
    weights: Weights | None = None


def matrix(edges: Edges, nodes: int, weights: Any = None, directed: bool = False) -> csr_array:
    """The adjacency matrix of distinct edges. Undirected ones stand both ways, and a loop once."""
    values = np.ones(len(edges), np.float32) if weights is None else np.asarray(weights, np.float32)
    if not directed:
        is_pair = edges[:, 0] != edges[:, 1]
        edges, values = (
            np.vstack([edges, edges[is_pair, ::-1]]),
            np.hstack([values, values[is_pair]]),
        )
    return csr_array((values, tuple(edges.T.astype(np.int32))), (nodes, nodes))


def is_linked(a: csr_array) -> np.ndarray:
    """Whether each node has an edge, in either direction."""
    return a.sum(0) + a.sum(1) > 0


def with_twins(a: csr_array) -> csr_array:
    """`a`, in which each dead end v has a twin n + v, whose edges go back along those into v.

    Walks from other nodes may all miss a dead end. A step from its twin gives it a context.
    """
    is_end = is_linked(a) & (a.sum(1) == 0)
    if not is_end.any():
        return a
    back = diags_array(is_end, dtype=a.dtype) @ a.T
    return block_array([[a, csr_array(a.shape, dtype=a.dtype)], [back, None]], format="csr")


def graph(a: Any) -> Graph:
    """What `walk` takes, from a SciPy or NumPy matrix whose (v, x) weighs the edge from v to x."""
    # A walk's search may look a node's degree past the last edge.
    if getattr(a, "nnz", 0) + np.shape(a)[0] > MAX_INT32:
        raise InputError(f"Walks take {MAX_INT32:,} nodes and edges at most, counting both ways.")
    a = csr_array(a, dtype=float, copy=True)
    a.sum_duplicates()
    a.eliminate_zeros()
    if a.shape[0] != a.shape[1] or not a.nnz or not 0 < a.data.min() <= a.data.max() < np.inf:
        raise ValueError(
            "An adjacency matrix is square, with some weights, all finite and positive."
        )
    parts = Graph(jnp.int32(a.indptr), jnp.int32(a.indices))
    if a.data.min() == a.data.max():
        return parts
    degrees = np.diff(a.indptr)
    a.data /= np.repeat(a.sum(1), degrees)
    cumulative = np.cumsum(a.data) - np.repeat(np.cumsum(degrees > 0) - 1, degrees)
    return parts._replace(
        weights=Weights(*map(jnp.float32, (a.data, cumulative, a.max(1).toarray().ravel())))
    )
