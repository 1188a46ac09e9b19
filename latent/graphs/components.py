"""Vectors for a graph of many connected components, whose matrix has a block for each.

Nothing relates two components, so each may use all the dimensions. A random rotation then leaves it
nearly orthogonal to the others, and changes no product within it.
"""

import math

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

SMALL = 256
"""Components of up to so many nodes are factorised in batches."""

_BATCH_NODES = 8192


def labels(a: csr_array) -> Int[np.ndarray, " n"]:
    """The number of each node's component, whatever the edges' directions."""
    from scipy.sparse import csgraph  # noqa: PLC0415  It takes a tenth of a second.

    return csgraph.connected_components(a, directed=False)[1]


def by_size(a: csr_array) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """The nodes of the largest component; of each other large one; and of the small in batches."""
    of_node = labels(a)
    sizes = np.bincount(of_node)[of_node]
    order = np.lexsort((of_node, -sizes))
    largest, others = np.split(order, [sizes.max()])
    large, small = list[np.ndarray](), list[np.ndarray]()
    for size in np.unique(sizes[others]):
        nodes = others[sizes[others] == size].reshape(-1, size)
        if size > SMALL:
            large.extend(nodes)
        else:
            small.extend(np.array_split(nodes, math.ceil(nodes.size / _BATCH_NODES)))
    return largest, large, small


def block(m: csr_array, nodes: Int[np.ndarray, " size"]) -> csr_array:
    """The rows and columns of one component's `nodes`, which are in rising order."""
    return m if len(nodes) == m.shape[0] else m[nodes][:, nodes]


def blocks(
    m: csr_array, nodes: Int[np.ndarray, "count size"]
) -> Float[np.ndarray, "count size size"]:
    """The dense block of each component in a batch."""
    count, size = nodes.shape
    entries, dense = m[nodes.ravel()][:, nodes.ravel()].tocoo(), np.zeros((count * size, size))
    dense[entries.row, entries.col % size] = entries.data
    return dense.reshape(count, size, size)


def vectors(
    m: Float[np.ndarray, "count size size"], dim: int, power: float
) -> Float[np.ndarray, "count size k"]:
    """U S^power of each symmetric block, from its `dim` largest positive eigenvalues at most.

    The negative ones would make the two ends of a lone edge orthogonal.
    """
    values, u = np.linalg.eigh(m)
    s = values[:, None, -dim:].clip(0)
    return u[..., -dim:] * s**power * (s > 1e-6 * s[..., -1:])


def turned(
    rng: np.random.Generator, x: Float[np.ndarray, "count size k"], dim: int
) -> Float[np.ndarray, "count size dim"]:
    """Each component's vectors, along k random orthonormal axes of its own."""
    axes, r = np.linalg.qr(rng.standard_normal((len(x), dim, x.shape[2]), np.float32))
    signs = np.sign(r.diagonal(0, 1, 2))  # Without them, every first axis leans the same way.
    return (x * signs[:, None]) @ axes.swapaxes(1, 2)
