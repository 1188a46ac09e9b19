"""The memory that the methods with no training loop take, estimated before they begin."""

from ..training import memory

_PAIR_BYTES = 50
"""What counting, weighing and factorising take for each pair of words or nodes that meets."""


def for_svd(
    shape: tuple[int, int], k: int, pairs: float = 0, more: float = 0, remedy: str = ""
) -> None:
    """The solver's basis, the vectors, a sparse matrix of so many `pairs`, and `more` bytes."""
    solver = 4 * ((4 * k + 500) * min(shape) + 3 * k * max(shape))
    what = f"Factorising {shape[0]:,} by {shape[1]:,} at dim={k}"
    memory.require(solver + _PAIR_BYTES * pairs + more, what, f"Lower dim{remedy}.")
