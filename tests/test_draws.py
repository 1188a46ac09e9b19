import itertools

import jax
import numpy as np
import pytest
import scipy.stats

from latent import draws, keys

DRAWS = {
    "bits": lambda key: draws.bits(key, (40, 3)),
    "fold": lambda key: draws.fold(key, 7),
    "below": lambda key: draws.below(key, np.arange(1, 99)),
    "permutation": lambda key: draws.permutation(key, 999),
    "centred": lambda key: draws.centred(key, (50,)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_numpy_and_jax_draw_the_same(name):
    on_host = DRAWS[name](draws.key(3, 1))
    assert isinstance(on_host, np.ndarray)
    np.testing.assert_array_equal(jax.jit(DRAWS[name])(draws.key(3, 1)), on_host, strict=True)


@pytest.mark.parametrize("shift", [0, 14, 28])
def test_draws_are_uniform_and_independent_of_their_neighbours_and_of_other_keys(shift):
    some = [draws.key(0, 0), draws.key(0, 1), draws.key(0), *draws.split(draws.key(0, 0), 2)]
    x = np.stack([draws.bits(key, (200_000,)) >> shift & 15 for key in some])
    pairs = [(x[0, :-lag], x[0, lag:]) for lag in (1, 2, 16, 2048)]
    for a, b in [*pairs, *itertools.pairwise(x)]:
        assert scipy.stats.chisquare(np.bincount(16 * a + b)).pvalue > 1e-4


def test_a_permutation_puts_each_item_anywhere():
    orders = np.stack([draws.permutation(draws.key(seed), 4) for seed in range(4800)])
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 24 and scipy.stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_jax_random_works_on_our_keys(dtype):
    with jax.enable_x64():
        rows = jax.vmap(jax.random.fold_in, (None, 0))(keys.key(5), np.arange(300))
        x = np.float64(jax.vmap(lambda key: jax.random.normal(key, (300,), dtype))(rows))
    assert scipy.stats.kstest(x.ravel(), "norm").pvalue > 1e-4
    assert np.linalg.norm(x, 2) < 1.05 * 2 * 300**0.5  # As for independent entries.
