"""Matrix products whose gradients stay on XLA's fast CPU kernel.

That kernel refuses a transposed left operand, which is what JAX's own gradient asks for. These
write the transpose out first, which makes that product about a third faster.
"""

import contextlib

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_BFLOAT16 = "bfloat16"


def in_bfloat16(wanted: bool = True) -> contextlib.AbstractContextManager:
    """Traced within this, these products round their factors to bfloat16, and sum in float32."""
    return jax.default_matmul_precision(_BFLOAT16) if wanted else contextlib.nullcontext()


def is_bfloat16() -> bool:
    return jax.config.jax_default_matmul_precision == _BFLOAT16  # type: ignore[attr-defined]


@jax.custom_vjp
def scores(a: Float[Array, "*b m dim"], b: Float[Array, "*b n dim"]) -> Float[Array, "*b m n"]:
    """a b^T: every dot product of a row of a with a row of b."""
    return _times(a, b.mT)


@jax.custom_vjp
def mix(weights: Float[Array, "*b m n"], x: Float[Array, "*b n dim"]) -> Float[Array, "*b m dim"]:
    """weights x: weighted sums of the rows of x."""
    return _times(weights, x)


def _times(a: Array, b: Array) -> Array:
    if not is_bfloat16():
        return a @ b
    # Only a TPU rounds for the setting alone.
    return jnp.matmul(jnp.bfloat16(a), jnp.bfloat16(b), preferred_element_type=jnp.float32)


def _transposed(x: Float[Array, "*b m n"]) -> Float[Array, "*b n m"]:
    return jax.lax.optimization_barrier(
        x.mT.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])
    ).reshape(x.mT.shape)


scores.defvjp(
    lambda a, b: (_times(a, b.mT), (a, b)),
    lambda ab, grad: (_times(grad, ab[1]), _times(_transposed(grad), ab[0])),
)
mix.defvjp(
    lambda w, x: (_times(w, x), (w, x)),
    lambda wx, grad: (_times(grad, wx[1].mT), _times(_transposed(wx[0]), grad)),
)
