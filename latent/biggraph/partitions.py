"""The order in which pairs of entity parts are trained, when only two fit in memory."""

from collections.abc import Callable, Iterator

import numpy as np

Pair = tuple[int, int]


def tour(
    rng: np.random.Generator, parts: int, laps: int, has_edges: Callable[[int, Pair], bool]
) -> Iterator[tuple[int, Pair]]:
    """Each lap's number with each pair of parts, as they lie in the two places in memory.

    A pair keeps one part of the pair before. So a step loads one part, and every part is first
    trained against one that has been trained already, which keeps them all in one space.
    """
    held = 0, 1
    for lap in range(laps):
        order = [held[0], *rng.permutation(np.delete(np.arange(parts), held)).tolist(), held[1]]
        for i, kept in enumerate(order):
            for other in reversed(order[i + 1 :]):
                if has_edges(lap, (kept, other)):
                    is_crossed = kept == held[1] or other == held[0]
                    held = (other, kept) if is_crossed else (kept, other)
                    yield lap, held
