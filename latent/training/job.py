"""What a method gives the training loop.

A round is many steps in one dispatch. The host prepares its batches from its number alone, so the
state and the number of rounds done are all that a resumed run needs, on any number of devices.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np


class Pager(Protocol):
    """Keeps on disk the rows that the state has no room for."""

    def turn(self, state: Any, number: int) -> Any:
        """The state with the rows that round `number` needs."""

    def summary(self, state: Any) -> Any:
        """What a checkpoint holds in place of the state."""

    def store(self, state: Any) -> None:
        """Makes lasting all that `summary` leaves out."""

    def restore(self, state: Any, summary: Any) -> Any: ...


class Job(NamedTuple):
    step: Callable[..., tuple[Any, dict[str, jax.Array]]]
    """`(state, batch, share of the run done, axis_name, **numbers) -> (state, metrics)`."""
    feed: Callable[[int], tuple[Any, int]]
    """Batches by their number, with leading axes (steps, batch), and how many `unit`s they hold."""
    rounds: int
    max_steps: int
    """The most steps that `feed` can give."""
    unit: str = "examples"
    workers: int = 1
    """Threads that each take a feed a round, on their own copy of a state that is all tables."""
    cpu_options: Mapping[str, Any] = {}
    """XLA options for this job on a CPU."""
    max_loss: float = math.inf
    """A round's loss above this means that training has diverged, finite or not."""
    numbers: Mapping[str, Any] = {}
    """Jobs with equal steps, which differ only in these and their data, can train together."""
    load: Callable[[Any], Any] = lambda batches: batches
    """Reads the examples that a feed only names. Each process calls it on its own share."""
    padding: Any = 0
    """What fills a batch out to whole shares for the devices, as a prefix of its pytree."""
    multiple: int = 1
    """A device's share is a multiple of this."""
    sharded: Any = False
    """A prefix of the state, True over the tables whose rows are split between the devices."""
    bfloat16: bool = False
    pager: Pager | None = None


def shuffled(n: int, seed: int) -> Callable[[int, int], np.ndarray]:
    """`(first, last) ->` that span of an endless order, each run of n being a new permutation."""

    @functools.lru_cache(2)
    def epoch(number: int) -> np.ndarray:
        return np.random.default_rng([seed, number]).permutation(n)

    def span(first: int, last: int) -> np.ndarray:
        numbers = range(first // n, max(first, last - 1) // n + 1)
        return np.concatenate([epoch(e)[max(0, first - e * n) : last - e * n] for e in numbers])

    return span
