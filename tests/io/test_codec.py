import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latent import InputError
from latent.io import codec

Z = np.float32(np.random.default_rng(0).normal(size=(3000, 4)))


@pytest.mark.parametrize("step", [1e-6, 0.01, 5])
def test_latents_come_back_within_half_a_step(step):
    z, names = codec.unpack(codec.pack(Z[:3], step, b"m", ["007", "é", "a b"]), b"m")
    assert abs(z - Z[:3]).max() <= step / 2 + 2e-7 and names == ["007", "é", "a b"]


@pytest.mark.parametrize(("step", "name"), [(0, "a"), (1e50, "a"), (np.nan, "a"), (1, "a\nb")])
def test_what_could_not_be_read_back_is_not_written(step, name):
    with pytest.raises(InputError):
        codec.pack(Z[:1], step, names=[name])


def test_the_size_is_near_the_entropy():
    bits = np.log2(np.sqrt(2 * np.pi * np.e) / 0.25)
    assert bits < 8 * len(codec.pack(Z, 0.25)) / Z.size < 1.2 * bits


@given(st.integers(0, 99), st.booleans())
def test_a_cut_or_garbled_file_is_refused(place, cut):
    data = bytearray(codec.pack(Z[:20], 0.1))
    data[place] ^= 0x55
    with pytest.raises(InputError):
        codec.unpack(bytes(data[:place] if cut else data))
