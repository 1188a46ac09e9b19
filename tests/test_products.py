import jax
import jax.numpy as jnp
import numpy as np

from latent import products


def test_bfloat16_rounds_the_factors_of_a_product_and_its_gradient_and_sums_in_float32():
    a, b, cotangent = np.random.default_rng(0).normal(size=(3, 40, 40)).astype(np.float32)
    x, y, z = (np.asarray(jnp.bfloat16(m), float) for m in (a, b, cotangent))
    product = jax.jit(
        lambda: (lambda value, back: (value, *back(cotangent)))(*jax.vjp(products.scores, a, b))
    )
    with products.in_bfloat16():
        np.testing.assert_allclose(product(), [x @ y.T, z @ y, z.T @ x], atol=1e-4)
    np.testing.assert_allclose(product()[0], a @ b.T, atol=1e-4)
