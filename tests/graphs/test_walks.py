import jax
import numpy as np
import pytest
import scipy.sparse

from latent import splits
from latent.graphs import adjacency, netmf, walks

KEY, N = jax.random.key(0), 7


def small_graph(weighted, directed):
    rng = np.random.default_rng(1)
    a = (rng.random((N, N)) < 0.45) * (rng.uniform(0.2, 3, (N, N)) if weighted else 1.0)
    a[0, 1:] = 1  # A hub.
    a = a if directed else np.triu(a) + np.triu(a, 1).T
    return a * (np.arange(N) != 5)[:, None] if directed else a  # A dead end.


@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 0.25), (3, 4), (1e6, 1e6), (1e6, 1e-6), (1e-6, 1)]
)
@pytest.mark.parametrize(("weighted", "directed"), [(False, False), (True, False), (True, True)])
def test_frequencies_match_the_exact_second_order_probabilities(weighted, directed, p, q):
    a = small_graph(weighted, directed)
    paths = np.asarray(walks.walk(KEY, adjacency.graph(a), np.arange(40_000) % N, 6, p, q))
    seen = np.zeros((N + 1,) * 3)
    np.add.at(seen, (paths[:, :-2], paths[:, 1:-1], paths[:, 2:]), 1)
    for t, v in np.argwhere(a):
        due = a[v] * np.where(np.arange(N) == t, 1 / p, np.where(a[t] > 0, 1, 1 / q))
        due, count = np.append(due, not due.any()) / (due.sum() or 1), seen[t, v].sum()
        assert (abs(seen[t, v] - count * due) <= 4.5 * np.sqrt(count * due * (1 - due)) + 1).all()
        assert not seen[t, v][due == 0].any()
    firsts = np.bincount(paths[::N, 1], minlength=N) / len(paths[::N])
    np.testing.assert_allclose(firsts, a[0] / a[0].sum(), atol=0.02)


@pytest.mark.parametrize("q", [1, 2])
def test_dead_ends_and_isolated_nodes_stop_a_walk(q):
    graph = adjacency.graph(adjacency.matrix(np.array([[1, 0], [0, 2]]), 4, directed=True))
    paths = walks.walk(KEY, graph, np.array([1, 2, 3, -1]), 5, q=q)
    assert paths.tolist() == [[1, 0, 2, -1, -1], [2] + [-1] * 4, [3] + [-1] * 4, [-1] * 5]


@pytest.mark.parametrize(("p", "q"), [(1e9, 1e9), (1e9, 1e-9), (1e-9, 1e9)])
def test_a_hub_costs_few_trials_at_extreme_settings(p, q):
    leaves = np.arange(1, 20_000)
    graph = adjacency.graph(adjacency.matrix(np.c_[0 * leaves, leaves], 20_000))
    zeros, path = np.zeros(50, np.int32), np.zeros((50, 3), np.int32)
    w = walks._Walkers(path, zeros + 2, zeros + 7, zeros, zeros, np.float32(zeros), zeros, 1)
    w = jax.lax.fori_loop(0, 3, lambda _, w: walks._turn(KEY, graph, w, p, q), w)
    assert (w.length == 3).all()


def test_held_out_edges_never_cut_the_graph():
    rng = np.random.default_rng(0)
    edges = np.unique(rng.integers(30, size=(70, 2)), axis=0)
    held = np.hstack(splits.links(rng, edges, 30, 1000))
    whole, rest = (adjacency.matrix(e, 30) for e in (edges, np.delete(edges, held, 0)))
    parts = [scipy.sparse.csgraph.connected_components(a)[0] for a in (whole, rest)]
    assert parts[0] == parts[1] and len(held) > 30 and not rest[*edges[held].T].any()


def test_the_forms_of_netmf_agree_with_its_definition():
    a = small_graph(weighted=True, directed=False) + 8 * np.eye(N)  # All eigenvalues are positive.
    powers = sum(np.linalg.matrix_power(a / a.sum(1, keepdims=True), r) for r in (1, 2, 3))
    expected = np.log(np.maximum(1, a.sum() / (0.5 * 3) * powers / a.sum(1)))
    for rank in (0, N):
        np.testing.assert_allclose(
            netmf.dense(scipy.sparse.csr_array(a), 3, 0.5, rank), expected, atol=1e-4
        )
    np.testing.assert_allclose(netmf.of_blocks(a[None], a.sum(), 3, 0.5)[0], expected, atol=1e-6)
    paths = np.asarray(walks.walk(KEY, adjacency.graph(a), np.arange(200) % N, 2000))
    np.testing.assert_allclose(netmf.sampled(paths, N, 3, 0.5).toarray(), expected, atol=0.08)
