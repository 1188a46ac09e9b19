import math

import jax.numpy as jnp
import numpy as np
import optax
import pytest

from latent import rows


def updates(size, steps=3):
    """Ids with repeats and padding, their gradients, and the dense gradient."""
    rng = np.random.default_rng(size)
    for _ in range(steps):
        ids = np.r_[rng.integers(size, size=10), 0, 0, size]
        grads, dense = rng.normal(size=(13, 3)).astype(np.float32), np.zeros((size + 1, 3))
        np.add.at(dense, ids, grads)
        yield jnp.asarray(ids), jnp.asarray(grads), np.float32(dense[:size])


@pytest.mark.parametrize("size", [5, 1000])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (rows.sgd(math.inf), optax.sgd(0.1)),
        (rows.adagrad(), optax.adagrad(0.1, initial_accumulator_value=0, eps=1e-10)),
        (rows.from_optax(optax.adam), optax.adam(0.1)),
    ],
)
def test_sparse_updates_match_optax_on_the_dense_gradient(ours, theirs, size):
    table = expected = jnp.ones((size, 3))
    state, their_state = ours.init(table), theirs.init(table)
    for ids, grads, dense in updates(size):
        table, state = ours.update(table, state, ids, grads, 0.1)
        steps, their_state = theirs.update(dense, their_state)
        expected = expected + steps
    np.testing.assert_allclose(table, expected, atol=1e-5)


def test_sgd_caps_repeated_rows_and_does_not_count_padding():
    ids = jnp.array([0, 0, 1, 1, 1, 1, 1, 2, 4, 4, 4])
    table, _ = rows.sgd(2).update(jnp.zeros((4, 1)), (), ids, jnp.ones((11, 1)), 0.5)
    np.testing.assert_allclose(table[:, 0], [-1, -1, -0.5, 0], atol=1e-6)
