import jax
import numpy as np
import pytest

from latent.autoencoders import corruptions, networks

KEY = jax.random.key(0)


@pytest.mark.parametrize("channels", [(2, 5), (5, 2)])
@pytest.mark.parametrize("numbers", [1000, 10**6])
def test_the_convolution_by_products_is_xlas(channels, numbers, monkeypatch):
    monkeypatch.setattr(networks, "_PATCH_NUMBERS", numbers)
    rng = np.random.default_rng(0)
    x, kernel = (
        np.float32(rng.normal(size=s)) for s in [(7, 5, 4, channels[0]), (3, 3, *channels)]
    )
    layout = "NHWC", "HWIO", "NHWC"
    expected = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=layout)
    np.testing.assert_allclose(networks._by_products(x, kernel), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(7, 10), (9, 5, 3), (1, 1, 1)])
def test_convolutional_networks_take_any_size(shape):
    encoder, decoder = networks.conv(shape, 6, 3, (4, 4))
    assert jax.eval_shape(encoder.init_with_output, KEY, np.ones((2, *shape)))[0].shape == (2, 6)
    assert jax.eval_shape(decoder.init_with_output, KEY, np.ones((2, 3)))[0].size == 2 * np.prod(
        shape
    )


@pytest.mark.parametrize("name", ["salt_and_pepper", "dropout", "random", "box"])
def test_a_corruption_hits_its_share_of_whole_pixels(name):
    hit = np.asarray(getattr(corruptions, name)(KEY, np.full((80, 80, 3), 0.5), 0.25) != 0.5)
    assert hit.mean() == pytest.approx(0.25, abs=0.02) and (hit == hit[..., :1]).all()
