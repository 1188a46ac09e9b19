"""Row-sparse optimisers: a step costs what its rows cost, whatever the size of the table.

An update is a vector of row ids, which may repeat, and one gradient an id. Ids past the
table's end are padding, and change nothing.

A table may be sharded: along the axis that `shards` names, the devices hold equal runs of its rows.
"""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

Table = Float[Array, "rows dim"]
Ids = Int[Array, " n"]
Grads = Float[Array, "n dim"]


@dataclasses.dataclass(frozen=True)
class Optimizer(abc.ABC):
    """A rule for updating a table. Those made from equal arguments are equal."""

    def init(self, table: Table) -> Any:
        """The state that `update` carries."""
        return ()

    @abc.abstractmethod
    def update(
        self, table: Table, state: Any, ids: Ids, grads: Grads, rate: ArrayLike
    ) -> tuple[Table, Any]:
        """The table and the state, after a step down `grads` at the rows `ids`."""


@dataclasses.dataclass(frozen=True)
class SGD(Optimizer):
    """Gradient descent in which a row takes at most `max_repeats` gradients' worth of a step.

    A row that occurs m times moves by its summed gradient times min(1, max_repeats / m).
    Without the cap, frequent rows overshoot and diverge. `math.inf` gives plain SGD.
    """

    max_repeats: float = 2.0

    def update(
        self, table: Table, state: Any, ids: Ids, grads: Grads, rate: ArrayLike
    ) -> tuple[Table, Any]:
        rates = rate * jnp.minimum(1, self.max_repeats / _repeats(ids, len(table)))
        return _add(table, ids, -rates[:, None] * grads), state


@dataclasses.dataclass(frozen=True)
class Adagrad(Optimizer):
    """Adagrad on each element (Duchi et al. 2011), after summing the repeats of a row.

    `by_row` keeps one sum a row (Lerer et al. 2019), which halves the memory and learns slower.
    """

    epsilon: float = 1e-10
    by_row: bool = False

    def init(self, table: Table) -> Any:
        return jnp.zeros_like(self._pooled(table))

    def update(
        self, table: Table, state: Any, ids: Ids, grads: Grads, rate: ArrayLike
    ) -> tuple[Table, Any]:
        ids, grads = _sum_repeats(ids, grads, len(table))
        squares = _add(state, ids, self._pooled(grads**2))
        steps = -grads * jax.lax.rsqrt(take(squares, ids) + self.epsilon) * rate
        return _add(table, ids, steps), squares

    def _pooled(self, squares: Table) -> Float[Array, "rows #dim"]:
        return squares.mean(1, keepdims=True) if self.by_row else squares


@dataclasses.dataclass(frozen=True)
class FromOptax(Optimizer):
    """Any optax optimiser, given as a function of the rate, such as `optax.adam`.

    It sees the dense gradient, so a step costs as much as the whole table.
    """

    make: Callable[[Any], optax.GradientTransformation]

    def init(self, table: Table) -> Any:
        return self.make(1.0).init(table)

    def update(
        self, table: Table, state: Any, ids: Ids, grads: Grads, rate: ArrayLike
    ) -> tuple[Table, Any]:
        steps, state = self.make(rate).update(_add(jnp.zeros_like(table), ids, grads), state, table)
        return table + steps, state


sgd, adagrad, from_optax = SGD, Adagrad, FromOptax


def take(
    table: Table, ids: Int[Array, "*ids"], shards: str | None = None
) -> Float[Array, "*ids dim"]:
    """The rows at `ids`. Padding reads the last row, so give it no weight."""
    if shards is None:
        return jnp.asarray(table).at[ids].get(mode="clip", wrap_negative_indices=False)
    wanted = jax.lax.all_gather(
        jnp.minimum(ids, len(table) * jax.lax.axis_size(shards) - 1), shards
    )
    wanted -= len(table) * jax.lax.axis_index(shards)
    is_own = (wanted >= 0) & (wanted < len(table))
    return jax.lax.psum_scatter(jnp.where(is_own[..., None], take(table, wanted), 0), shards)


def gather_updates(
    ids: Int[Array, "*ids"], grads: Float[Array, "*ids dim"], axis_name: str | None
) -> tuple[Ids, Grads]:
    """One flat update that holds every device's rows, in the order of the whole batch."""
    update = ids.reshape(-1), grads.reshape(ids.size, grads.shape[-1])
    return update if axis_name is None else jax.lax.all_gather(update, axis_name, tiled=True)


def update(
    optimizer: Optimizer,
    table: Table,
    state: Any,
    gradient: tuple[Ids, Grads],
    rate: ArrayLike,
    frozen: int = 0,
    shards: str | None = None,
) -> tuple[Table, Any]:
    """One step of `optimizer`, which leaves the first `frozen` rows as they are.

    With `shards`, ids are those of the whole table, and each device updates the rows that it has.
    """
    ids, grads = gradient
    first = len(table) * jax.lax.axis_index(shards) if shards else 0
    if frozen or shards:
        is_own = (ids >= jnp.maximum(first, frozen)) & (ids < first + len(table))
        ids = jnp.where(is_own, ids - first, len(table))
    new, state = optimizer.update(table, state, ids, grads, rate)
    if frozen and isinstance(optimizer, FromOptax):  # It can move rows that have no gradient.
        new = jnp.where(first + jnp.arange(len(table))[:, None] < frozen, table, new)
    return new, state


def merge(
    changes: Sequence[Grads] | Float[Array, "copies n dim"],
    touches: Int[Array, " n"],
    axis: Float[Array, " dim"],
) -> Grads:
    """One change to each row, from those made to its copies, of which so many `touches` are real.

    It is their sum where they differ, and falls to 1.5 times their mean as they agree, which is
    when a sum would overshoot. `axis` is the mean of the rows that these are multiplied by. Nearly
    every gradient lies partly along it, so there the copies always agree, and that part is set
    aside lest it hold back the rest.
    """
    axis, ones = axis * jax.lax.rsqrt((axis**2).sum() + 1e-30), jnp.ones_like(axis)
    parts = [change @ axis for change in changes]
    total, along = sum(changes), sum(parts)
    squares = sum(change**2 for change in changes) @ ones - sum(part**2 for part in parts)
    weight = jnp.clip(1.5 * squares / jnp.maximum(total**2 @ ones - along**2, 1e-30), 0, 1)
    shift = (1.5 / jnp.maximum(touches, 1.5) - weight) * along
    weight, shift = jax.lax.optimization_barrier((weight, shift))  # Once a row, not once a number.
    return weight[:, None] * total + shift[:, None] * axis[None]


def _add(table: Table, ids: Ids, steps: Grads) -> Table:
    return jnp.asarray(table).at[ids].add(steps, mode="drop", wrap_negative_indices=False)


def _repeats(ids: Ids, rows: int) -> Float[Array, " n"]:
    """How often each id occurs. Large tables share counters, which can only overcount."""
    counters = 1 << (min(rows, 16 * len(ids)) - 1).bit_length()
    slots = ids & (counters - 1)
    counts = jnp.zeros(counters).at[slots].add(jnp.where(ids < rows, 1.0, 0.0))
    return jnp.maximum(counts[slots], 1)


def _sum_repeats(
    ids: Ids, grads: Grads, rows: int
) -> tuple[Int[Array, " m"], Float[Array, "m dim"]]:
    """Each id once with its summed gradient, padded to a fixed length."""
    if rows <= len(ids):
        return jnp.arange(rows), jax.ops.segment_sum(grads, ids, rows)
    unique, inverse = jnp.unique(ids, return_inverse=True, size=len(ids), fill_value=rows)
    return unique, jax.ops.segment_sum(grads, inverse, len(ids))
