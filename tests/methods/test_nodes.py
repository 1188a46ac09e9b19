import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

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


def test_non_edges_leave_out_isolated_nodes():
    pairs = nodes.non_edges(np.random.default_rng(0), np.array([[1, 5], [5, 7]]), 100, 50)
    assert set(map(frozenset, pairs.tolist())) == {frozenset([1, 7])}
