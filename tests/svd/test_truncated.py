import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from jax.experimental import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.decomposition import TruncatedSVD

from latent import InputError, truncated_svd
from latent.svd import Operator, lanczos, operators, top_eigenpairs

N, D, K = 400, 300, 24
RANKS = np.arange(D)
SPECTRA = {
    "steep": 0.8**RANKS,
    "flat": (1.0 + RANKS) ** -0.2,
    "linear": 1 - RANKS / 400,
    "ill-conditioned": 0.62**RANKS,
    "one giant": np.r_[1e4, (1.0 + RANKS[1:]) ** -0.5],
    "rank-deficient": np.where(RANKS < 5, 1 / (1 + RANKS), 0),
    "repeated": np.where(RANKS < 40, 1, 0.9 - RANKS / 400),
    "clustered": np.where(RANKS < 40, 1 - RANKS * 1e-5, 0.95 - RANKS / 400),
    "identity": np.ones(D),
    "zero": np.zeros(D),
    "huge": 1e25 * 0.9**RANKS,
    "tiny": 1e-25 * 0.9**RANKS,
}


@pytest.fixture(params=["host", "compiled"], autouse=True)
def place(request, monkeypatch):
    """Every test runs in NumPy, and compiled as for an accelerator."""
    if request.param == "compiled":
        monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(operators, "BLOCK", 1 << 12)
    monkeypatch.setattr(operators, "_ENTRIES", 100)


def planted(spectrum, rows=N, seed=0):
    rng = np.random.default_rng(seed)
    u, v = (np.linalg.qr(rng.normal(size=(n, len(spectrum))))[0] for n in (rows, len(spectrum)))
    return np.float32(u @ np.diag(spectrum) @ v.T)


def check(x, result, tol=0.01):
    """Against float64 LAPACK."""
    u, s, vt = map(np.float64, result[:3])
    truth = np.linalg.svd(np.float64(x), compute_uv=False)
    np.testing.assert_allclose(s, truth[: len(s)], rtol=tol, atol=1e-6 * truth[0])
    np.testing.assert_allclose([u.T @ u, vt @ vt.T], [np.eye(len(s))] * 2, atol=1e-4)
    np.testing.assert_allclose(u.T @ x @ vt.T, np.diag(s), atol=1e-5 * truth[0])
    assert np.all(result.converged)


@pytest.mark.parametrize("method", ["exact", "gram", "lanczos"])
@pytest.mark.parametrize("name", SPECTRA)
def test_every_method_is_right_on_hard_spectra(name, method):
    x = planted(SPECTRA[name])
    check(x, truncated_svd(x, K, method=method))


def test_columns_of_very_different_scale():
    x = np.float32(np.random.default_rng(0).normal(size=(N, D)) * 0.65**RANKS)
    for method in ("gram", "lanczos"):
        check(x, truncated_svd(x, K, method=method))


def test_the_error_of_the_approximation_is_that_of_the_discarded_values():
    x = planted(SPECTRA["flat"])
    u, s, vt, *_ = truncated_svd(x, K)
    error = np.sum((x - np.float64(u) * np.float64(s) @ vt) ** 2)
    assert error == pytest.approx(np.sum(SPECTRA["flat"][K:] ** 2), rel=1e-4)


def test_a_tighter_tolerance_is_met_and_the_estimate_is_from_above():
    x, truth = planted(SPECTRA["linear"]), SPECTRA["linear"][:K]
    for tol in (0.03, 1e-5):
        result = truncated_svd(x, K, tol=tol, method="lanczos")
        assert np.max(abs(result.s / truth - 1)) - 2e-6 <= result.error <= tol


def test_a_run_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(lanczos, "MAX_RESTARTS", 1)
    result = truncated_svd(planted(SPECTRA["linear"]), K + 1, tol=1e-5, method="lanczos")
    assert not result.converged and result.error > 1e-5


FORMS = {
    "list": lambda x: x.toarray().tolist(),
    "csr": lambda x: x,
    "coo matrix": scipy.sparse.coo_matrix,
    "bcoo with padding": lambda x: sparse.BCOO.fromdense(x.toarray(), nse=x.nnz + 9),
    "bcsr": sparse.BCSR.from_scipy_sparse,
    "scipy operator": aslinearoperator,
    "operator": lambda x: Operator(
        x.shape, lambda v: jnp.asarray(x.toarray()) @ v, lambda u: jnp.asarray(x.T.toarray()) @ u
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_scikit_learns_vectors_and_signs(form):
    x = scipy.sparse.random_array((40, 90), density=0.2, rng=0, format="csr")
    peer = TruncatedSVD(5, algorithm="arpack").fit(x)
    result = truncated_svd(FORMS[form](x), 5)
    np.testing.assert_allclose(result.vt, peer.components_, atol=2e-4)
    np.testing.assert_allclose(result.u * result.s[None], peer.transform(x), atol=5e-4)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (6, 6)])
def test_the_smallest_matrices_at_full_rank(shape):
    x = np.random.default_rng(0).integers(1, 9, size=shape)
    check(x, truncated_svd(x, min(shape)))
    check(x, truncated_svd(scipy.sparse.csr_array(x), min(shape)))


def test_it_composes_with_jit_and_vmap():
    stack = np.stack([planted(SPECTRA[name]) for name in ("flat", "rank-deficient")])
    for method in ("gram", "lanczos"):
        results = jax.vmap(lambda x, m=method: truncated_svd(x, K, method=m))(stack)
        for i, x in enumerate(stack):
            check(x, jax.tree.map(lambda y, i=i: y[i], results))
    x = scipy.sparse.random_array((40, 90), density=0.2, rng=0, dtype=np.float32)
    check(x.toarray(), jax.jit(lambda x: truncated_svd(x, 5))(sparse.BCOO.from_scipy_sparse(x)))


@pytest.mark.parametrize("method", ["exact", "gram", "lanczos"])
def test_rows_split_over_devices_give_one_factorisation(method):
    split = jax.pmap(lambda x: truncated_svd(x, K, method=method, axis_name="i"), "i")
    for name in ("flat", "rank-deficient"):
        x = planted(SPECTRA[name])
        result = jax.device_get(split(x.reshape(4, -1, D)))
        np.testing.assert_array_equal(result.vt[0], result.vt[3])
        check(x, result._replace(u=result.u.reshape(N, K), s=result.s[0], vt=result.vt[0]))


@pytest.mark.parametrize("positive", [3, 100])
def test_eigenpairs_are_the_top_positive_ones_and_not_the_largest_in_size(positive):
    q = np.linalg.qr(np.random.default_rng(0).normal(size=(D, D)))[0]
    spectrum = np.where(positive > RANKS, 1 / (1 + RANKS), -RANKS / 100)
    x = q * spectrum @ q.T
    values, vectors, _, converged = top_eigenpairs(scipy.sparse.csr_array(x), 8, tol=1e-3)
    np.testing.assert_allclose(values, spectrum[:8].clip(0), rtol=1e-3)
    np.testing.assert_allclose(abs(q[:, :8].T @ vectors), np.diag(spectrum[:8] > 0), atol=0.01)
    assert converged


@pytest.mark.parametrize("method", ["exact", "gram", "lanczos"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_numbers_that_are_not_finite_are_refused(method, value):
    x = planted(SPECTRA["flat"])
    x[3, 4] = value
    with pytest.raises(InputError, match="NaN or infinity"):
        truncated_svd(x, K, method=method)


@pytest.mark.parametrize(
    ("x", "k"), [(np.ones(4), 1), (np.eye(3), 4), (np.eye(3), 0), (1j * np.eye(3), 1)]
)
def test_a_bad_shape_or_rank_is_refused(x, k):
    with pytest.raises(InputError):
        truncated_svd(x, k)
