"""What a method gives the training loop.

A round is many steps in one dispatch. Its batches follow from its number alone, so the state and
the number of steps done are all that a resumed run needs, on any number of devices.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

State = Any
"""A pytree with `params`."""


class Pager(Protocol):
    """Keeps on disk the rows that the state has no room for."""

    def turn(self, state: Any, number: int) -> Any:
        """The state with the rows that round `number` needs."""

    def summary(self, state: Any) -> Any:
        """What a checkpoint holds in place of the state."""

    def store(self, state: Any) -> None:
        """Makes lasting all that `summary` leaves out."""

    def restore(self, state: Any, summary: Any) -> Any: ...


class Source(NamedTuple):
    """The items that training reads: blocks of text, starts of walks, edges or rows."""

    length: int
    read: Callable[[np.ndarray], Any]
    """From a vector of ids to a pytree of NumPy arrays, with a row an id."""


class Draw(NamedTuple):
    """Makes a round's batches from its items. It runs on NumPy arrays, or is traced on JAX's."""

    make: Callable[[Any, Any, Any], Any]
    """`(key of latent.draws, items, tables) -> batches`."""
    tables: Any
    seed: int


class Workers(NamedTuple):
    """Threads that each take a feed a round, on their own copy of the rows that it touches.

    The state is two tables, whose rows meet in dot products. Ids at or past a table's whole length
    are padding.
    """

    threads: int
    narrow: Callable[[Any], tuple[Any, Sequence[np.ndarray]]]
    """From batches to the same with their rows numbered anew, and those rows of each table."""
    typical: np.ndarray
    """A sample of the rows that steps read."""
    frozen: Sequence[int]
    """The first rows of each table, which take no change."""


class Job(NamedTuple):
    step: Callable[..., tuple[Any, dict[str, jax.Array]]]
    """`(state, batch, share of the run done, axis_name, **numbers) -> (state, metrics)`."""
    feed: Callable[[int], tuple[Any, int]]
    """A round's items by its number, and how many `unit`s they hold.

    With a `source`, it gives their ids. With no `draw`, the items are the batches. Batches have
    the leading axes (steps, batch).
    """
    rounds: int
    steps: int
    """In a feed. In a `ragged` job, the most that one has."""
    unit: str = "examples"
    source: Source | None = None
    draw: Draw | None = None
    ragged: bool = False
    workers: Workers | None = None
    cpu_options: Mapping[str, Any] = {}
    """XLA options for this job on a CPU."""
    max_loss: float = math.inf
    """A round's loss above this means that training has diverged, finite or not."""
    numbers: Mapping[str, Any] = {}
    """Jobs with equal steps, which differ only in these and their data, can train together."""
    padding: Any = 0
    """What fills a batch out to whole shares for the devices, as a prefix of its pytree."""
    multiple: int = 1
    """A device's share is a multiple of this."""
    sharded: Any = False
    """A prefix of the state, True over the tables whose rows are split between the devices."""
    span: int | None = None
    """The rounds over which the share done reaches 1, if not `rounds`. It is compiled in."""
    pager: Pager | None = None

    @property
    def round_steps(self) -> int:
        return self.steps * (self.workers.threads if self.workers else 1)


def shuffled(n: int, seed: int) -> Callable[[int, int], np.ndarray]:
    """`(first, last) ->` that span of an endless order, each run of n being a new permutation."""

    @functools.lru_cache(2)
    def epoch(number: int) -> np.ndarray:
        return np.random.default_rng([seed, number]).permutation(n)

    def span(first: int, last: int) -> np.ndarray:
        numbers = range(first // n, max(first, last - 1) // n + 1)
        return np.concatenate([epoch(e)[max(0, first - e * n) : last - e * n] for e in numbers])

    return span
