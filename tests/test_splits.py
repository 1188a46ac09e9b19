import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from latent import splits


@given(st.integers(4, 300), st.integers(0, 9))
def test_a_split_has_every_row_once(n, seed):
    split = splits.rows(n, np.zeros(0, int), seed)
    assert sorted(np.concatenate(split)) == list(range(n)) and all(map(len, split))
