import jax
import jax.numpy as jnp
import numpy as np
import pytest

from latent import search

either = pytest.mark.parametrize("array", [np.asarray, jnp.asarray])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_best(found, exact, k):
    scores, ids = map(np.asarray, found)
    np.testing.assert_allclose(scores, -np.sort(-exact)[:, :k], atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(exact, ids, 1), scores, atol=1e-4)


@either
@pytest.mark.parametrize(
    ("queries", "candidates", "k"), [(1, 1, 3), (3, 70, 70), (300, 9001, 10), (2, 20_000, 200)]
)
def test_top_k_matches_a_full_sort(array, queries, candidates, k):
    q, c = normal(queries, 6), normal(candidates, 6)
    found = search.top_k(array(q), array(c), k)
    assert type(found[0]) is type(array(q))
    assert_best(found, np.float64(q) @ c.T, k)


@either
@pytest.mark.parametrize("queries", [2, 300])
def test_scales_and_offsets_follow_their_rows(array, queries):
    q, c, (scales, offsets) = normal(queries, 6), normal(9001, 6), normal(2, 9001)
    found = search.top_k(array(q), array(c), 5, scales=scales, offsets=offsets)
    assert_best(found, np.float64(q) @ c.T * scales + offsets, 5)


def test_a_large_search_of_numpy_arrays_goes_through_jax_and_comes_back(monkeypatch):
    monkeypatch.setattr(search, "_DEVICE_WORK", 0)
    monkeypatch.setattr(search, "_on_host", None)
    q, c = normal(37, 6), normal(50, 6)
    found = search.top_k(q, c, 4)
    assert isinstance(found[1], np.ndarray)
    assert_best(found, np.float64(q) @ c.T, 4)


@either
def test_ties_give_each_row_once(array):
    _, ids = search.top_k(array(np.ones((1, 2), "f")), array(np.ones((8200, 2), "f")), 8200)
    assert sorted(ids[0].tolist()) == list(range(8200))


def test_memory_does_not_grow_with_queries_times_candidates():
    x = jax.ShapeDtypeStruct((200_000, 16), np.float32)
    compiled = jax.jit(search.top_k, static_argnums=2).lower(x, x, 10).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 100e6
