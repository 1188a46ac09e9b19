"""Questions compile nothing, whatever their sizes, and the quick commands import nothing heavy."""

import contextlib

import jax
import numpy as np
import pytest

import latent
from latent import search
from latent.methods.align.settings import Align
from latent.methods.pca.evaluation import neighbours_kept
from latent.methods.word2vec import evaluation as words

pytestmark = pytest.mark.usefixtures("one_device")

X = np.random.default_rng(0).standard_normal((60, 7), np.float32)
EMBEDDING = latent.Embedding([f"w{i}" for i in range(60)], X)


@contextlib.contextmanager
def compiles():
    """The names of the programs that are made within the block."""
    made = []

    def note(event, seconds, **details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            made.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        yield made
    finally:
        jax.monitoring.unregister_event_duration_listener(note)


def test_questions_of_every_size_compile_nothing():
    maps = {"rotation": np.eye(7)}
    model = latent.fit.AlignModel.of(Align(), EMBEDDING, EMBEDDING, maps)
    with compiles() as made:
        for n in range(4, 12):
            names = EMBEDDING.names[:n]
            EMBEDDING.nearest(names, n)
            EMBEDDING.nearest_to(X[:n], n)
            EMBEDDING.arithmetic(names, k=n)
            EMBEDDING.analogy(*names[:3], k=n, method="3cosmul")
            words.analogies(EMBEDDING.names, X, {"s": [names[:4]] * n}, words=n)
            neighbours_kept(X, X[:, :3], np.arange(n))
            assert model.translate("w1", n)[0][0] == "w1"
            model.evaluate([(name, name) for name in names])
    assert made == []


def test_a_graph_compiles_once_for_each_kind_of_question():
    facts = [(f"p{i}", f"r{r}", f"{r}:{i % (r + 2)}") for i in range(20) for r in range(3)]
    model = latent.fit.biggraph(facts, dim=14, epochs=1)
    with compiles() as made:
        for n in range(1, 7):
            model.predict("p0", f"r{n % 3}", None, n)
            model.score(facts[:n])
    assert len(made) == 2


def test_large_searches_of_like_sizes_share_one_program(monkeypatch):
    monkeypatch.setattr(search, "_DEVICE_WORK", 0)
    with compiles() as made:
        for n in range(53, 57):
            EMBEDDING.nearest_to(X[:n])
    assert len(made) == 1


@pytest.mark.parametrize("name", ["folder", "v.bin", "v.txt"])
def test_query_and_export_import_nothing_heavy(python, tmp_path, name):
    EMBEDDING.save(tmp_path / name)
    script = f"""
import sys
from experiments import cli
cli.dispatch(["query", "{name}", "w1 - w2 + w3"])
cli.dispatch(["export", "{name}", "new-{name}"])
print(*sys.modules)
"""
    output, errors = python("-c", script).communicate()
    assert "Wrote 60 vectors" in output, errors
    heavy = {"jax", "pandas", "scipy", "matplotlib"} | (set() if name == "v.txt" else {"pyarrow"})
    assert not heavy & set(output.split())


def test_an_svd_of_numpy_or_scipy_input_loads_no_jax_and_changes_no_input(python):
    script = """
import sys, numpy as np, scipy.sparse, latent
x = scipy.sparse.random_array((500, 400), density=0.1, rng=0, dtype=np.float32, format="csr")
for given in (x, x.toarray(), scipy.sparse.linalg.aslinearoperator(x)):
    result = latent.truncated_svd(given, 3)
    assert all(type(part) is np.ndarray and part.dtype == np.float32 for part in result[:3])
    assert np.array_equal(given @ np.eye(400), x.toarray())
print(*sys.modules)

import jax
product = jax.tree_util.Partial(jax.numpy.matmul, np.diag([3.0, 2.0]))
operator = latent.svd.Operator((2, 2), product, product)
assert np.isclose(jax.jit(lambda x: latent.truncated_svd(x, 1).s[0])(operator), 3)
assert latent.truncated_svd(given, 3, seed=jax.numpy.int32(0)).s[0] == result.s[0]
"""
    output, errors = python("-c", script).communicate()
    assert not errors and "latent.svd" in output.split() and "jax" not in output.split(), errors
