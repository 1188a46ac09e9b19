"""Training two parts of the entities at a time: the order of the pairs, and their negatives."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

Pair = tuple[int, int]


class Places(NamedTuple):
    """A table that holds two of so many `parts`, the second from row `size` on.

    A part's inner edges are spread over all its pairs. So in one pair, an answer in the kept
    entity's own part is 1 / (parts - 1) times as common as it truly is. Candidates there must be
    as rare, or the model learns that edges avoid their own part.
    """

    size: int
    parts: int

    def log_odds(
        self, kept: Int[Array, " n"], true: Int[Array, " n"], candidates: Int[Array, " k"]
    ) -> Float[Array, "n k"]:
        """For a softmax: the log of how common each candidate's part is, over the truth's."""
        own = 1.0 * self._is_own(kept, true[:, None]) - self._is_own(kept, candidates[None])
        return math.log(self.parts - 1) * own

    def thinned(
        self, kept: Int[Array, " n"], true: Int[Array, " n"], candidates: Int[Array, " k"]
    ) -> Bool[Array, "n k"]:
        """For other losses: the candidates that count."""
        is_chosen = (true[:, None] + candidates[None]) % (self.parts - 1) == 0
        return is_chosen | ~self._is_own(kept, candidates[None])

    def _is_own(self, kept: Array, others: Array) -> Array:
        return (kept >= self.size)[:, None] == (others >= self.size)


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
