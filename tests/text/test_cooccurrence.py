import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latent.text import cooccurrence


@given(st.lists(st.lists(st.integers(-1, 5), max_size=30), max_size=4), st.integers(1, 4))
def test_counts_match_a_plain_loop(blocks, window):
    expected = np.zeros((6, 6))
    for block in blocks:
        for i, j in itertools.permutations(range(len(block)), 2):
            if abs(i - j) <= window and -1 not in block[min(i, j) : max(i, j) + 1]:
                expected[block[i], block[j]] += (window - abs(i - j) + 1) / window
    found = cooccurrence.count([np.array(block, np.int32) for block in blocks], 6, window)
    np.testing.assert_allclose(found.matrix.toarray(), expected, rtol=1e-5)
    assert found.dropped == 0


def test_past_the_limit_the_rarest_pairs_go_and_are_counted():
    ids = np.array([0, 1, 0, 1, 0, 2, -1, 2, 3], np.int32)
    matrix, dropped = cooccurrence.count([ids], 4, 1, max_pairs=2)
    assert matrix.nnz == 2 and matrix[0, 1] == 4 and dropped == pytest.approx(2 / 6)


@pytest.mark.parametrize(("smoothing", "shift"), [(1, 1), (0.75, 1), (0.75, 2)])
def test_the_weightings_match_their_definitions(smoothing, shift):
    n = np.array([[9.0, 1, 0], [1, 0, 4], [0, 4, 20]])
    contexts = n.sum(0) ** smoothing
    ratio = n * contexts.sum() / np.outer(n.sum(1), contexts)
    pmi = np.log(ratio / shift, out=np.zeros((3, 3)), where=n > 0)
    for name, expected in {"raw": n, "log": np.log1p(n), "pmi": pmi, "ppmi": pmi.clip(0)}.items():
        found = cooccurrence.weigh(n, name, smoothing, shift).toarray()
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_two_factors_rebuild_a_matrix_and_one_rebuilds_its_positive_part():
    m = np.array([[1.0, 2, 0], [2, 1, 0], [0, 0, 2]])  # Its eigenvalues are 3, 2 and -1.
    factors = cooccurrence.factorize(m, 3)
    w, y = (cooccurrence.vectors(factors, table) for table in ("words", "contexts"))
    np.testing.assert_allclose(w @ y.T, m, atol=1e-5)
    y = cooccurrence.vectors(cooccurrence.factorize(m, 3, symmetric=True))
    np.testing.assert_allclose(y @ y.T, [[1.5, 1.5, 0], [1.5, 1.5, 0], [0, 0, 2]], atol=1e-5)
