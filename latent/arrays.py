"""Lets one definition run at once on NumPy arrays, and be traced on JAX's. It loads no JAX.

The array API covers arithmetic. These cover what it leaves out: control flow, writing into an
array, and results whose size depends on the data.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

State = TypeVar("State")

MAX_INT32 = 2**31 - 1
"""JAX indexes arrays, and counts steps, in 32 bits."""


def library(*values: Any) -> Any:
    """`jax.numpy` if any of the values is its array, and otherwise `numpy`."""
    return sys.modules["jax"].numpy if any(map(is_jax, values)) else np


def is_jax(x: Any) -> bool:
    """Whether x is a JAX array, or stands for one in a trace."""
    return isinstance(x, getattr(sys.modules.get("jax"), "Array", ()))


def is_traced(*values: Any) -> bool:
    """Whether any of the values is under a JAX transform, so that NumPy cannot read it."""
    return any(is_jax(x) and isinstance(x, sys.modules["jax"].core.Tracer) for x in values)


def devices(axis_name: str | None) -> int:
    """How many lie along that axis; 1 if there is none."""
    return 1 if axis_name is None else sys.modules["jax"].lax.axis_size(axis_name)


def summed(values: Any, axis_name: str | None) -> Any:
    """The sum over devices, if there is an axis of them."""
    return values if axis_name is None else sys.modules["jax"].lax.psum(values, axis_name)


def real() -> np.dtype:
    """float32, or float64 where JAX has been set to it."""
    jax = sys.modules.get("jax")
    return np.dtype(np.float64 if jax and jax.config.jax_enable_x64 else np.float32)


def cond(condition: Any, then: Callable[[], State], otherwise: Callable[[], State]) -> State:
    if is_jax(condition):
        return sys.modules["jax"].lax.cond(condition, then, otherwise)
    return then() if condition else otherwise()


def while_loop(
    goes_on: Callable[[State], Any], body: Callable[[State], State], state: State
) -> State:
    if is_jax(goes_on(state)):
        return sys.modules["jax"].lax.while_loop(goes_on, body, state)
    while goes_on(state):
        state = body(state)
    return state


def span(x: Any, start: Any, size: int) -> Any:
    """`x[start : start + size]`."""
    if is_jax(x):
        return sys.modules["jax"].lax.dynamic_slice_in_dim(x, start, size)
    return x[start : start + size]


def filled(x: Any, rows: Any) -> Any:
    """x, whose rows past the first so many are zero. NumPy can leave those out; JAX cannot."""
    return x if is_jax(x) else x[:rows]


def put(x: Any, corner: tuple, values: Any) -> Any:
    """x with `values` from that corner on. A NumPy x is changed in place."""
    if is_jax(x):
        return sys.modules["jax"].lax.dynamic_update_slice(x, values, corner)
    x[tuple(slice(i, i + n) for i, n in zip(corner, values.shape, strict=True))] = values
    return x


def places(mask: Any, size: int) -> Any:
    """The first `size` places where `mask` holds, and then `len(mask)` for each that is lacking."""
    if is_jax(mask):
        return library(mask).flatnonzero(mask, size=size, fill_value=len(mask))
    found, all_places = np.flatnonzero(mask)[:size], np.full(size, len(mask))
    all_places[: len(found)] = found
    return all_places


def compress(x: Any, mask: Any, fill: int) -> Any:
    """`x[mask]`. JAX keeps the length of x, and has `fill` at the end."""
    return library(x).compress(
        mask, x, **({"size": len(x), "fill_value": fill} if is_jax(x) else {})
    )
