import jax
import numpy as np
import pytest

from latent import search


@pytest.mark.parametrize(
    ("queries", "candidates", "k"), [(1, 1, 3), (3, 70, 70), (300, 9000, 10), (2, 20_000, 200)]
)
def test_top_k_matches_a_full_sort(queries, candidates, k):
    rng = np.random.default_rng(0)
    q, c = np.float32(rng.normal(size=(queries, 6))), np.float32(rng.normal(size=(candidates, 6)))
    scores, ids = search.top_k(q, c, k)
    exact = np.float64(q) @ c.T
    np.testing.assert_allclose(scores, -np.sort(-exact)[:, :k], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(exact, np.asarray(ids), 1), scores, atol=1e-5)


def test_ties_give_each_row_once():
    _, ids = search.top_k(np.ones((1, 2), "f"), np.ones((8200, 2), "f"), 8200)
    assert sorted(ids[0].tolist()) == list(range(8200))


def test_memory_does_not_grow_with_queries_times_candidates():
    x = jax.ShapeDtypeStruct((200_000, 16), np.float32)
    assert search.top_k.lower(x, x, 10).compile().memory_analysis().temp_size_in_bytes < 100e6
