import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from jax.experimental import sparse
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from latent import InputError, pca
from latent.pca import model, moments

RNG = np.random.default_rng(0)
X = np.float32(RNG.normal(size=(200, 12)) * 0.8 ** np.arange(12) @ RNG.normal(size=(12, 12)))


@pytest.fixture(params=["devices", "host", "jax", "sparse", "copied", "streamed"])
def form(request, monkeypatch):
    """Each route that rows can take."""
    monkeypatch.setattr(moments, "BLOCK", 12 * 45)
    if request.param == "host":
        monkeypatch.setattr(jax, "local_device_count", lambda: 1)
    if request.param in ("copied", "streamed"):
        monkeypatch.setattr(model, "MAX_SCATTER", 0)
    if request.param == "streamed":
        monkeypatch.setattr(model, "MAX_COPY", 0)
    return {"jax": jnp.asarray, "sparse": scipy.sparse.csr_array}.get(request.param, np.asarray)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_it_agrees_with_scikit_learn_in_float64(form, offset):
    x = X + np.float32(offset)
    params, spectrum = pca.fit(form(x), 5, whiten=True)
    peer = PCA(5, whiten=True, svd_solver="full").fit(np.float64(x))
    np.testing.assert_allclose(params.components, peer.components_, atol=1e-4)
    np.testing.assert_allclose(spectrum.variances, peer.explained_variance_, rtol=1e-4)
    shares = spectrum.variances / spectrum.total
    np.testing.assert_allclose(shares, peer.explained_variance_ratio_, rtol=1e-4)
    z = pca.encode(params, x)
    np.testing.assert_allclose(z, peer.transform(np.float64(x)), atol=2e-3)
    np.testing.assert_allclose(pca.decode(params, z), peer.inverse_transform(z), atol=4e-3)


@pytest.mark.parametrize("scaling", ["std", "l2"])
def test_scaling_is_undone_and_a_constant_column_stays_zero(form, scaling):
    x = np.float32(np.c_[X * 10.0 ** np.arange(-5, 7), np.full(200, 0.1)])
    params, spectrum = pca.fit(form(x), 13, scaling=scaling, whiten=True)
    assert spectrum.total == pytest.approx(12 if scaling == "std" else 12 / 199, rel=1e-4)
    z = pca.encode(params, x)
    np.testing.assert_allclose(z.std(0, ddof=1), [1] * 12 + [0], atol=0.01)
    assert (abs(pca.decode(params, z) - x) < 1e-4 * abs(x).max(0)[None]).all()


def test_an_ill_conditioned_spectrum(form):
    rotation = np.linalg.qr(RNG.normal(size=(12, 12)))[0]
    x = np.float32(RNG.normal(size=(200, 12)) * 0.4 ** np.arange(12) @ rotation)
    truth = PCA(svd_solver="full").fit(np.float64(x)).explained_variance_
    np.testing.assert_allclose(pca.fit(form(x), 12)[1].variances, truth, rtol=0.02)


@pytest.mark.parametrize("share", [0.5, 0.99])
def test_a_share_of_variance_chooses_the_rank(form, share):
    assert len(pca.fit(form(X), share)[0].components) == PCA(share).fit(X).n_components_


def test_latents_keep_the_norms_and_distances_of_reconstructions():
    params, _ = pca.fit(X, 4)
    z = pca.encode(params, X)
    rebuilt = pca.decode(params, z) - params.mean
    np.testing.assert_allclose(np.linalg.norm(z, axis=1), np.linalg.norm(rebuilt, axis=1), 1e-4)
    np.testing.assert_allclose(pdist(z), pdist(rebuilt), rtol=1e-4)


@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
def test_the_error_at_every_rank(as_given):
    discarded = np.linalg.svd(np.float64(X - X.mean(0)), compute_uv=False)[::-1] ** 2
    errors = pca.errors(pca.fit(X, 6)[0], as_given(X))
    np.testing.assert_allclose(errors, np.cumsum(discarded)[::-1][:7] / 200, rtol=1e-4)

    params, _ = pca.fit(X[:100], 6, scaling="std", whiten=True)
    z = pca.encode(params, X[100:])
    rebuilt = [pca.decode(params, z * (np.arange(6) < rank)) for rank in range(7)]
    expected = ((np.array(rebuilt) - X[100:]) ** 2).sum(-1).mean(-1)
    np.testing.assert_allclose(pca.errors(params, as_given(X[100:])), expected, rtol=1e-4)
    traced = jax.jit(lambda params: pca.errors(params, as_given(X[100:])))
    np.testing.assert_allclose(traced(params), expected, rtol=1e-4)


def test_float64_rows_keep_their_digits_beside_a_huge_offset():
    params, _ = pca.fit(np.float64(X) + 1e10, 3)
    expected = pca.encode(pca.fit(X, 3)[0], X)
    np.testing.assert_allclose(pca.encode(params, np.float64(X) + 1e10), expected, atol=1e-3)


def test_rows_split_over_devices():
    params, _ = jax.pmap(lambda x: pca.fit(x, 3, axis_name="i"), "i")(X.reshape(4, 50, 12))
    np.testing.assert_allclose(params.components[2], PCA(3).fit(X).components_, atol=1e-4)


def test_a_mapped_file_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(moments, "BLOCK", 1 << 15)
    np.save(tmp_path / "x.npy", np.tile(X, (2000, 1)))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    pca.fit(x, 3)
    tracemalloc.start()
    pca.errors(pca.fit(x, 3)[0], x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 5


def test_nan_is_refused(form):
    with pytest.raises(InputError, match="NaN"):
        pca.fit(form(np.where(X[77, 3] == X, np.nan, X)), 3)


@pytest.mark.parametrize(("form", "k"), [(jnp.asarray, 0.9), (sparse.BCOO.fromdense, 3)])
def test_what_cannot_be_traced_is_refused(form, k):
    with pytest.raises(InputError, match="dense rows and a whole number"):
        jax.jit(lambda x: pca.fit(x, k))(form(X))
