"""Matrix products whose gradients stay on XLA's fast CPU kernel.

That kernel refuses a transposed left operand, which is what JAX's own gradient asks for. These
write the transpose out first, which makes that product about a third faster.

With `bfloat16`, a product and its derivatives round their factors to that, and sum in float32.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float


def scores(
    a: Float[Array, "*b m dim"], b: Float[Array, "*b n dim"], bfloat16: bool = False
) -> Float[Array, "*b m n"]:
    """a b^T: every dot product of a row of a with a row of b."""
    return _ROUNDED.bind(a, b, transposed=True) if bfloat16 else _scores(a, b)


def mix(
    weights: Float[Array, "*b m n"], x: Float[Array, "*b n dim"], bfloat16: bool = False
) -> Float[Array, "*b m dim"]:
    """weights x: weighted sums of the rows of x."""
    return _ROUNDED.bind(weights, x, transposed=False) if bfloat16 else _mix(weights, x)


def _written_out(x: Array) -> Array:
    flat = x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])
    return jax.lax.optimization_barrier(flat).reshape(x.shape)


# JAX makes a gradient by transposing a tangent, so these are arranged to give the fast form.
_scores, _mix = jax.custom_jvp(lambda a, b: a @ b.mT), jax.custom_jvp(lambda w, x: w @ x)
_scores.defjvps(
    lambda da, _, a, b: _contracted(da, b, -1),
    lambda db, _, a, b: _written_out(_contracted(db, a, -1)).mT,
)
_mix.defjvps(
    lambda dw, _, w, x: _contracted(dw, x.mT, -1),
    lambda dx, _, w, x: _contracted(_written_out(w.mT), dx, -2),
)


def _contracted(a: Array, b: Array, axis: int) -> Array:
    """The product that sums over that axis of both, which is one of their last two."""
    batch, summed = tuple(range(a.ndim - 2)), (a.ndim + axis,)
    axes = (summed, summed), (batch, batch)
    return jax.lax.dot_general(a, b, axes, preferred_element_type=jnp.result_type(a, b))


def _rounded(a: Array, b: Array, *, transposed: bool) -> Array:
    b = b.mT if transposed else b
    return jnp.matmul(jnp.bfloat16(a), jnp.bfloat16(b), preferred_element_type=jnp.float32)


def _rounded_shape(a: Any, b: Any, *, transposed: bool) -> Any:
    shape = *a.shape[:-1], b.shape[-2 if transposed else -1]
    return a.update(shape=shape, dtype=jnp.dtype("float32"), weak_type=False)


def _rounded_batch(arguments: Any, axes: Any, *, transposed: bool) -> tuple[Array, int]:
    stacked = jax.vmap(lambda a, b: (a, b), tuple(axes))(*arguments)
    return _ROUNDED.bind(*stacked, transposed=transposed), 0


# A primitive, because no tangent made of JAX's own transposes to a product of two bfloat16 factors.
_ROUNDED = Primitive("bfloat16_product")
_ROUNDED.def_impl(_rounded)
_ROUNDED.def_abstract_eval(_rounded_shape)
mlir.register_lowering(_ROUNDED, mlir.lower_fun(_rounded, multiple_results=False))
batching.primitive_batchers[_ROUNDED] = _rounded_batch
ad.defbilinear(
    _ROUNDED,
    lambda grad, a, b, transposed: mix(grad, b if transposed else b.mT, True),
    lambda grad, a, b, transposed: (
        mix(_written_out(grad.mT), a, True) if transposed else mix(_written_out(a.mT), grad, True)
    ),
)
