import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import log_expit
from scipy.stats import multivariate_normal

from latent import losses
from latent.autoencoders import autoencoder, corruptions, networks, vae

KEY, RNG = jax.random.key(0), np.random.default_rng(0)
D, K = 5, 3
X = np.float32(RNG.random((8, D)))


def linear(full=False, **fields):
    pair = networks.mlp((D,), vae.outputs(K, full), K)
    model = vae.Model(pair, (D,), K, full_covariance=full, **fields)
    return model, vae.init(KEY, model)


@pytest.mark.parametrize("full", [False, True])
def test_the_closed_form_kl_matches_monte_carlo(full):
    model, state = linear(full)
    q = vae.posterior(state.params, 2 * X[:1], model)
    z, log_ratio = vae.draw(q, jax.random.normal(KEY, (1, 200_000, K)))
    root = np.diag(np.exp(q.log_std[0])) + (q.lower[0] if full else 0)
    densities = multivariate_normal(q.mean[0], root @ root.T), multivariate_normal(np.zeros(K))
    expected = densities[0].logpdf(z[0]) - densities[1].logpdf(z[0])
    np.testing.assert_allclose(log_ratio[0], expected, atol=1e-3)
    assert losses.gaussian_kl(*q).sum() == pytest.approx(expected.mean(), rel=0.02)
    assert (abs(np.cov(z[0].T) - np.diag(z[0].var(0))).max() > 0.05) == full


@pytest.mark.parametrize("full", [False, True])
def test_the_likelihood_estimate_matches_a_linear_gaussian_model(full):
    model, state = linear(full)
    params = state.params._replace(encoder=jax.tree.map(lambda x: x / 4, state.params.encoder))
    w = np.float64(params.decoder["params"]["Dense_0"]["kernel"])
    exact = multivariate_normal(np.zeros(D), w.T @ w + 0.7 * np.eye(D)).logpdf(X)
    elbo, estimate = vae.log_likelihood(params, KEY, X, model, 100_000, 0.7)
    np.testing.assert_allclose(estimate, exact, atol=0.02)
    assert (elbo < exact - 0.1).all()


def test_the_loss_is_its_equation():
    model, state = linear(loss="bernoulli", sigmoid=True, alpha=0.8)
    t = vae.Terms(*(jnp.float32(x) for x in ([[4.0, 6.0]], [[1.0, 3.0]], [[0.1, 2.0]])))
    assert vae.weigh(t, model)[0] == pytest.approx(0.8 * 5 + 0.2 * 2.1)
    assert vae.weigh(t, model, beta=0.5)[0] == pytest.approx(0.8 * 5 + 0.1 * 2.1)
    assert vae.weigh(t, dataclasses.replace(model, free_bits=0.5))[0] == pytest.approx(
        4 + 0.2 * 2.5
    )
    weighted = vae.weigh(t, dataclasses.replace(model, alpha=0.5, samples=2))[0]
    assert weighted == pytest.approx(-np.log((np.exp(-5) + np.exp(-9)) / 2) / 2)
    expected = -(X * log_expit(3 * X) + (1 - X) * log_expit(-3 * X)).sum(1)
    np.testing.assert_allclose(losses.bernoulli(3 * X, X), expected, rtol=1e-5)
    assert np.isfinite(vae.terms(state.params, KEY, 1e6 * X, model).kl).all()


def test_binarizing_draws_ones_with_each_pixels_probability():
    x = np.tile(np.float32([0, 0.3, 0.9, 1, 0.5]), (20_000, 1))
    drawn = vae.observe(KEY, x, linear(loss="bernoulli", sigmoid=True, binarize=True)[0])
    np.testing.assert_allclose(drawn.mean(0), x[0], atol=0.01)
    assert set(np.unique(drawn)) == {0, 1} and not drawn[:, 0].any() and drawn[:, 3].all()


@pytest.mark.parametrize("method", [vae, autoencoder])
def test_four_devices_take_the_same_step_as_one(method):
    model = linear(loss="bernoulli", sigmoid=True, binarize=True, free_bits=0.1)[0]
    if method is autoencoder:
        noise = (lambda key, x: corruptions.random(key, x, 0.3),)
        model = autoencoder.Model(networks.mlp((D,), K, K, (4,)), (D,), K, corruptions=noise)
    model = dataclasses.replace(model, optimizer=optax.sgd)
    state = method.init(KEY, model)
    one = jax.jit(lambda: method.step(state, KEY, X, 0.1, model))()
    four = jax.pmap(lambda x: method.step(state, KEY, x, 0.1, model, axis_name="i"), "i")
    for a, b in zip(*map(jax.tree.leaves, (one, four(X.reshape(4, 2, D)))), strict=True):
        np.testing.assert_allclose(a, np.asarray(b)[3], atol=1e-6)
