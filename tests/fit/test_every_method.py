"""What holds for every built-in method, on a short run of each."""

import dataclasses
import pickle
import typing

import numpy as np
import pytest

import latent
from latent.methods import Method, registry
from tests.training import cases

pytestmark = pytest.mark.usefixtures("one_device")

X = np.random.default_rng(0).normal(size=(40, 4))
SPACE = latent.Embedding(map(str, range(40)), X)
CALLS = {
    **{method: {"data": data} | settings for method, data, settings in cases.CASES.values()},
    "word2vec": {"data": cases.LINES} | cases.WORDS,
    "biggraph": {"data": cases.TRIPLES} | cases.GRAPH,
    "pca": {"data": X},
    "lsa": {"data": cases.LINES, "dim": 7},
    "pmi": {"data": cases.LINES, "dim": 7, "evaluation": ""},
    "netmf": {"data": cases.PAIRS, "dim": 4},
    "align": {"source": SPACE, "target": SPACE, "mode": "identical"},
}
QUESTIONS = {
    "pca": lambda model: model.decode(model.encode(X)),
    "autoencoder": lambda model: model.denoise(cases.ROWS),
    "vae": lambda model: model.sample(3),
    "lsa": lambda model: model.encode(cases.LINES[:3]),
    "biggraph": lambda model: model.score([("1", "2", "3")]),
}


def products(model):
    """What does not depend on the signs of components."""
    return model.embedding.vectors @ model.embedding.vectors.T


@pytest.fixture(scope="module")
def models(one_device):
    return {name: latent.fit.method(name, **CALLS[name]) for name in registry.BUILT_IN}


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_resolved_settings_have_their_declared_types(models, name):
    settings = models[name].settings
    hints = typing.get_type_hints(type(settings))
    for field, value in dataclasses.asdict(settings).items():
        assert isinstance(value, hints[field]), field


@pytest.mark.parametrize("name", registry.BUILT_IN)
def test_a_model_that_has_answered_can_be_pickled_and_saved(models, name, tmp_path):
    ask = QUESTIONS.get(name, lambda model: model.embedding.vectors)
    answer = ask(models[name])
    copy = pickle.loads(pickle.dumps(models[name]))
    np.testing.assert_array_equal(ask(copy), answer)
    copy.save(tmp_path / "run")
    stored = latent.load(tmp_path / "run")
    assert stored.results == models[name].results
    np.testing.assert_array_equal(ask(stored), answer)


def test_a_pickle_does_not_carry_the_data():
    model = latent.fit.pca(rows := np.random.default_rng(0).normal(size=(2000, 50)), dim=1)
    assert len(pickle.dumps(model)) < rows.nbytes / 10 and "map" in model.figures()


def test_optimised_code_gives_what_the_suites_unoptimised_code_does(models, python, tmp_path):
    script = """
import jax, latent, numpy as np, os
from tests.fit.test_every_method import CALLS, products
assert not os.environ["XLA_FLAGS"]
np.savez("all", **{name: products(latent.fit.method(name, **CALLS[name])) for name in CALLS})
"""
    process = python("-c", script)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    optimised = np.load(tmp_path / "all.npz")
    for name, model in models.items():
        expected = products(model)
        np.testing.assert_allclose(
            optimised[name], expected, atol=2e-3 * abs(expected).max(), err_msg=name
        )


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("json:loads", "is not a latent.methods.Method"),
        ("absent:METHOD", "Cannot import"),
        (Method("pca", latent.settings.Dense, "x:y"), "built-in method's name"),
        (Method("../up", latent.settings.Dense, "x:y"), "one word"),
    ],
)
def test_what_is_no_method_is_refused(method, message):
    with pytest.raises(latent.InputError, match=message):
        latent.fit.method(method, X)
