import numpy as np
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from latent import splits

NONE = np.zeros(0, int)
SEEDS = st.integers(0, 9)


@given(st.lists(st.integers(0, 40), min_size=1, max_size=300), SEEDS)
def test_a_split_has_every_row_once_and_copies_in_one_part(keys, seed):
    keys = np.array(keys)
    split = splits.rows(splits.copies(keys), NONE, None, seed)
    assert sorted(np.concatenate(split)) == list(range(len(keys)))
    assert sum(len({*keys[part]}) for part in split) == len({*keys})
    assert all(map(len, split)) == (len({*keys}) >= 4) and len({*keys[split.train]}) >= min(
        2, len({*keys})
    )


@given(st.integers(4, 300), SEEDS)
def test_distinct_rows_are_held_out_as_a_shuffle_orders_them(n, seed):
    order, size = np.random.default_rng(seed).permutation(n), -(-n // 10)
    split = splits.rows(np.arange(n), NONE, None, seed)
    assert [*split.valid, *split.test] == [*sorted(order[:size]), *sorted(order[size : 2 * size])]


def test_a_share_sets_the_sizes_and_a_given_test_stays():
    assert [*map(len, splits.rows(np.arange(100), NONE, 0.5, 0))] == [50, 25, 25]
    assert [*map(len, splits.rows(np.arange(100), NONE, 0, 0))] == [100, 0, 0]
    assert [*splits.rows(np.arange(100), np.array([3, 4]), 0, 0).test] == [3, 4]


def test_rows_hash_alike_only_if_they_are_equal_whether_dense_or_sparse():
    x = np.random.default_rng(0).integers(3, size=(500, 5)) * [1, 1, 1, 1, 1e-9] + [0, 0, 0, 0, 1]
    hashes = splits.hashes([x[:200], x[200:]])
    np.testing.assert_array_equal(hashes[:, None] == hashes[None], (x[:, None] == x[None]).all(2))
    np.testing.assert_array_equal(splits.hashes([scipy.sparse.csr_array(x)]), hashes)


@given(SEEDS)
def test_a_row_that_is_most_of_the_data_is_trained_on(seed):
    split = splits.rows(splits.copies(np.arange(1000).clip(max=300)), NONE, None, seed)
    assert [*map(len, split)] == [800, 100, 100]
