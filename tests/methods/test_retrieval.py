import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from latent.methods.lsa import evaluation as retrieval
from latent.methods.pca.evaluation import neighbours_kept

RNG = np.random.default_rng(0)


def test_average_precision_agrees_with_scikit_learn():
    scores, relevant = RNG.normal(size=(5, 60)), RNG.random((5, 60)) < 0.3
    expected = list(map(average_precision_score, relevant, scores))
    np.testing.assert_allclose(retrieval.average_precision(scores, relevant), expected)


def test_a_constant_score_earns_the_base_rate_wherever_the_answers_are():
    relevant = np.array([np.arange(1000) < 100, np.arange(1000) >= 900])
    np.testing.assert_allclose(
        retrieval.average_precision(np.zeros((2, 1000)), relevant), 0.1, 0.02
    )


def test_a_rotation_keeps_all_neighbours_and_noise_keeps_few():
    x, rows = RNG.normal(size=(300, 8)), np.arange(50)
    rotated = x @ np.linalg.qr(RNG.normal(size=(8, 8)))[0]
    assert neighbours_kept(x, rotated, rows) == 1
    assert neighbours_kept(x, RNG.normal(size=(300, 8)), rows) == pytest.approx(0.03, abs=0.03)
