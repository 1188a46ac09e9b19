"""`jax.random` keys whose bits come from `latent.draws`.

On a CPU, each use of JAX's own generator is a loop to compile. With these, a network's programs
compile in half the time, and its steps are a little faster.
"""

from typing import Any

import jax
import numpy as np
from jax.extend.random import define_prng_impl

from . import draws


def key(seed: Any) -> jax.Array:
    return jax.random.key(seed, impl=_DRAWS)


def _bits(key: draws.Key, width: int, shape: tuple[int, ...]) -> jax.Array:
    words = draws.bits(key, (*shape, -(-width // 32)))
    words = words.view(np.uint64) if width == 64 else words.astype(f"uint{width}")
    return jax.lax.optimization_barrier(words[..., 0])  # Or each user would compute them again.


_DRAWS = define_prng_impl(
    key_shape=(2,),
    seed=draws.seeded,
    split=lambda key, shape: draws.bits(key, (*shape, 2)),
    random_bits=_bits,
    fold_in=draws.fold,
    name="latent.draws",
    tag="draws",
)
