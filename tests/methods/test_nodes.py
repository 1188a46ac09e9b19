import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

from latent.graphs import adjacency
from latent.methods.nodes import evaluation as nodes

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("scale", [0.1, 1, 10])
def test_the_classifier_is_scikit_learns(scale):
    x = np.float32(scale * (2 + RNG.normal(size=(400, 8)) @ RNG.normal(size=(8, 8))))
    y = (x[:, :3] - x[:, :3].mean(0)) / scale + 2 * RNG.normal(size=(400, 3)) > [0, 3, 6]
    found = 1 / (1 + np.exp(-nodes.logistic_regression(x, y)(x)))
    for i in range(3):
        peer = LogisticRegression(tol=1e-8, max_iter=5000).fit(np.float64(x), y[:, i])
        np.testing.assert_allclose(found[:, i], peer.predict_proba(x)[:, 1], atol=0.03)


def test_f1_and_auc_are_scikit_learns():
    scores, y = RNG.normal(size=(50, 4)), RNG.random((50, 4)) < 0.4
    predicted = [
        row >= np.sort(row)[-k] if k else row > 99 for row, k in zip(scores, y.sum(1), strict=True)
    ]
    expected = [f1_score(y, np.array(predicted), average=kind) for kind in ("micro", "macro")]
    np.testing.assert_allclose(nodes.f1(scores, y), expected)
    tied, truth = scores[:, 0].round(), y[:, 0]
    assert nodes.auc(tied[truth], tied[~truth]) == pytest.approx(roc_auc_score(truth, tied))


def test_non_edges_stay_in_a_component_and_cross_a_bipartite_one():
    path, kite = [[1, 2], [2, 3], [3, 4]], [[5, 6], [6, 7], [5, 7], [7, 8]]
    pairs = nodes.non_edges(np.random.default_rng(0), np.array(path + kite), 100, 500)
    assert set(map(tuple, np.sort(pairs).tolist())) == {(1, 4), (5, 8), (6, 8)}


def test_common_neighbours_are_the_square_of_the_adjacency_matrix(monkeypatch):
    monkeypatch.setattr(nodes, "_BLOCK", 20)
    a = adjacency.matrix(np.argwhere(np.triu(RNG.random((30, 30)) < 0.2)), 31)
    pairs = RNG.integers(31, size=(200, 2))
    np.testing.assert_array_equal(nodes.common_neighbours(a, pairs), (a @ a)[tuple(pairs.T)])


def test_the_memory_for_links_does_not_grow_with_a_hubs_degree():
    """A copy of the hub's row for each test edge would take 320 MB."""
    leaves = np.arange(1, 20_000)
    spokes, rim = np.stack([0 * leaves, leaves], 1), np.stack([leaves, np.roll(leaves, 1)], 1)
    train, vectors = np.vstack([spokes[4000:], rim]), np.float32(RNG.normal(size=(20_000, 2)))
    tracemalloc.start()
    results = nodes.links(vectors, train, spokes[:2000], spokes[2000:4000], 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and "common_neighbours_link_auc" in results
