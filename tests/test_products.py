import jax
import jax.numpy as jnp
import numpy as np
import pytest

from latent import products

A, B, C, D = np.random.default_rng(0).normal(size=(4, 3, 40, 40)).astype(np.float32)


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("name", ["scores", "mix"])
def test_a_product_and_its_derivatives_round_their_factors_only_if_asked(name, bfloat16):
    a, b, c, d = (np.asarray(jnp.bfloat16(m) if bfloat16 else m, float) for m in (A, B, C, D))
    turn = (lambda m: m.mT) if name == "scores" else (lambda m: m)

    def product(a, b):
        return getattr(products, name)(a, b, bfloat16)

    value, back = jax.vjp(product, A, B)
    found = value, *back(C), jax.jvp(product, (A, B), (C, D))[1]
    expected = a @ turn(b), c @ turn(b).mT, turn(a.mT @ c), c @ turn(b) + a @ turn(d)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    mapped = jax.jit(jax.vmap(product, (1, None)))(A.swapaxes(0, 1), B[0])
    np.testing.assert_allclose(mapped, a @ turn(b[0]), atol=1e-4)


@pytest.mark.parametrize("product", [products.scores, products.mix])
def test_a_gradient_keeps_to_bfloat16_factors(product):
    program = jax.jit(jax.grad(lambda *ab: (product(*ab, True) ** 2).sum(), (0, 1))).lower(A, B)
    dots = [line for line in program.as_text().splitlines() if "dot_general" in line]
    assert dots and all(line.count("xbf16>") == 2 for line in dots)
