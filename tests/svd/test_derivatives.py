"""Against central differences of LAPACK's factors, in float64."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import sparse

from latent import align, pca, truncated_svd
from latent.graphs import netmf
from latent.svd import top_eigenpairs

K = 3


def planted(spectrum, shape):
    rng = np.random.default_rng(0)
    u, v = (np.linalg.qr(rng.normal(size=(n, len(spectrum))))[0] for n in shape)
    return u * spectrum @ v.T


def signs(vt):
    return np.sign(vt[np.arange(len(vt)), abs(vt).argmax(1)])


def lapack(x):
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    return u[:, :K] * signs(vt[:K]), s[:K], vt[:K] * signs(vt[:K])[:, None]


def checker(ours):
    """Checks `jvp` and `vjp` in a random direction. Matrices of one shape share the program."""

    @jax.jit
    def derivatives(x, direction, weights):
        linear = jax.linearize(lambda x: list(ours(x)), x)[1]
        pull = jax.vmap(jax.linear_transpose(linear, x))
        return linear(direction), pull(weights)[0]

    def check(theirs, x, tolerance=2e-3):
        size = abs(x).max()
        direction, h = size * np.random.default_rng(1).normal(size=x.shape), 1e-9
        ends = zip(theirs(x + h * direction), theirs(x - h * direction), strict=True)
        slopes = [(above - below) / (2 * h) for above, below in ends]
        units = [slope / abs(slope).max() for slope in slopes]
        weights = [np.multiply.outer(e, u) for e, u in zip(np.eye(len(units)), units, strict=True)]
        tangents, gradients = jax.device_get(derivatives(x, direction, weights))
        for tangent, gradient, slope, unit in zip(tangents, gradients, slopes, units, strict=True):
            np.testing.assert_allclose(tangent, slope, atol=tolerance * abs(slope).max())
            assert np.vdot(gradient, direction) == pytest.approx(np.vdot(unit, slope), tolerance)

    return check


def factors(x, k=K, **options):
    return truncated_svd(x, k, tol=1e-5, **options)[:3]


@pytest.mark.parametrize(
    ("method", "shape"), [("exact", (30, 40)), ("gram", (40, 30)), ("lanczos", (220, 200))]
)
def test_every_method_on_hard_spectra(method, shape):
    check, ranks = checker(functools.partial(factors, method=method)), np.arange(min(shape))
    check(lapack, planted(0.8**ranks, shape))
    check(lapack, planted((1.0 + ranks) ** -0.2, shape))
    check(lapack, planted(1e20 * 0.8**ranks, shape))
    check(lapack, planted(1e-20 * 0.8**ranks, shape))
    check(lapack, planted(np.r_[4, 3, 2, np.ones(10)], shape))  # Then repeats, and zeros.
    check(lapack, planted(0.1**ranks, shape), 0.01)


def test_a_sparse_matrix_by_its_entries():
    places = np.argwhere(np.random.default_rng(0).random((20, 30)) < 0.3)

    def theirs(data):
        x = np.zeros((20, 30))
        x[*places.T] = data
        return lapack(x)

    check = checker(lambda data: factors(sparse.BCOO((data, places), shape=(20, 30))))
    check(theirs, np.random.default_rng(2).normal(size=len(places)))


def test_eigenpairs_beside_larger_negative_values():
    q = np.linalg.qr(np.random.default_rng(0).normal(size=(200, 200)))[0]

    def theirs(x):
        values, v = (part[..., : -K - 1 : -1] for part in np.linalg.eigh(x + x.T))
        return values, v * signs(v.T)

    check = checker(lambda x: top_eigenpairs(x + x.T, K, tol=1e-5)[:2])
    check(theirs, q * np.r_[4, 3, 2, 1, 1, -9, np.zeros(194)] @ q.T)


@pytest.mark.parametrize("shape", [(30, 8), (8, 300)])
def test_pca_with_columns_of_zeros(shape):
    x = planted(0.7 ** np.arange(8), shape)
    x[:, 2:4] = 0

    def ours(x):
        params, spectrum = pca.fit(x, K, whiten=True)
        return params.components, params.spread, spectrum.variances

    def theirs(x):
        _, s, vt = lapack(x - x.mean(0))
        return vt, s / (len(x) - 1) ** 0.5, s**2 / (len(x) - 1)

    checker(ours)(theirs, x)


def test_where_vectors_have_no_derivative_it_is_finite_and_that_of_the_values_is_right():
    @jax.jit
    def gradients(x):
        of_values = jax.grad(lambda x: (factors(x)[1] ** 2).sum() / 2)(x)
        return of_values, jax.grad(lambda x: sum(part.sum() for part in factors(x)))(x), factors(x)

    for spectrum in ([2, 2, 1, 0.5], [2, 1], [1] * 6, [0]):
        of_values, of_all, (u, s, vt) = jax.device_get(gradients(planted(spectrum, (20, 8))))
        np.testing.assert_allclose(of_values, u * s @ vt, atol=1e-5)
        assert abs(of_all).max() < 100


def test_second_derivatives():
    def ours(x):
        return [jax.grad(lambda x: factors(x, method="exact")[1].sum())(x)]

    def theirs(x):
        u, _, vt = lapack(x)
        return [u @ vt]

    checker(ours)(theirs, planted(0.7 ** np.arange(8), (20, 8)))


def test_rows_split_over_devices():
    def ours(x):
        split = jax.pmap(functools.partial(factors, axis_name="i"), "i")
        u, s, vt = split(x.reshape(4, 10, 8))
        return u.reshape(40, K), s[1], vt[2]

    checker(ours)(lapack, planted(0.7 ** np.arange(8), (40, 8)))


def test_procrustes_where_all_singular_values_are_equal():
    def theirs(y):
        p, _, qt = np.linalg.svd(y)
        return [p @ qt]

    checker(lambda y: [align.procrustes(jnp.eye(5), y)])(theirs, np.eye(5)[::-1].copy())


def test_netmf_from_more_eigenvectors_than_are_positive():
    def theirs(a):
        a = a + a.T
        roots = a.sum(1) ** -0.5
        values, v = np.linalg.eigh(roots[:, None] * a * roots)
        values, v = values.clip(0), roots[:, None] * v
        return [np.log(np.maximum(1, a.sum() / 0.2 * (v * (values + values**2)) @ v.T))]

    a = np.random.default_rng(0).random((8, 8))
    checker(lambda a: [netmf.dense(a + a.T, 2, 0.1, rank=7)])(theirs, a)
