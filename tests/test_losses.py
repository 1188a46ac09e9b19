import jax
import numpy as np
import scipy.special
from jax.test_util import check_grads

from latent import losses, products


def test_logistic_matches_its_definition_even_at_extreme_logits():
    x = np.float32([-200, -3, 0, 0.5, 200])
    for y in (0.0, 0.3, 1.0):
        expected = -y * scipy.special.log_expit(x) - (1 - y) * scipy.special.log_expit(-x)
        np.testing.assert_allclose(losses.logistic(x, y), expected, rtol=1e-6, atol=1e-7)


def test_logistic_gradient_is_right_at_zero_where_training_starts():
    assert jax.grad(losses.logistic)(0.0, 1.0) == -0.5
    check_grads(losses.logistic, (np.float32([-2, 0.3]), np.float32([0.2, 0.9])), order=2)


def test_softmax_is_minus_log_probability():
    x = np.float32([[1, 2, 300], [0, -1, 4]])
    expected = -scipy.special.log_softmax(x, axis=1)[:, 1]
    np.testing.assert_allclose(losses.softmax(x[:, 1], x), expected, rtol=1e-6)


def test_product_gradients_match_finite_differences():
    a, b, w = (np.random.default_rng(0).normal(size=(2, *s)) for s in [(3, 4), (5, 4), (3, 5)])
    a, b, w = (jax.numpy.float32(x) for x in (a, b, w))
    check_grads(products.scores, (a, b), order=1, modes=["rev"], eps=1e-2)
    check_grads(products.mix, (w, b), order=1, modes=["rev"], eps=1e-2)
