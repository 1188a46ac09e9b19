"""Every compiled step lowers for CUDA and for TPU. That needs neither to be present."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse

import latent
from latent import align, draws, pca, search, svd
from latent.biggraph import model as biggraph
from latent.graphs import adjacency, walks
from latent.methods.biggraph import evaluation, ranking
from latent.svd import compiled
from latent.training import feeds, rounds
from tests.training import cases

PLATFORMS = ("cuda", "tpu")


def lowered(function, *arguments):
    """The text for each platform."""
    export = (jax.export.export(function, platforms=[name]) for name in PLATFORMS)
    return [of(*arguments).mlir_module() for of in export]


@pytest.mark.parametrize(
    ("case", "changes", "trials"),
    [
        *((case, {}, 1) for case in cases.CASES),
        ("skipgram", {"bfloat16": True, "optimizer": "adagrad"}, 1),
        ("biggraph", {"bfloat16": True, "model": "basic", "optimizer": "row_adagrad"}, 1),
        ("vae", {"bfloat16": True, "network": "conv"}, 2),
    ],
)
def test_a_round_lowers(case, changes, trials, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")  # For its defaults.
    job, state = cases.task(case, **changes)[:2]
    batches, steps, _ = feeds.on_host(job, 0)
    if draw := job.draw:
        items = feeds._read(job.source, job.feed(0)[0])
        for text in lowered(
            jax.jit(lambda key: [*draw.make(key, *jax.device_put((items, draw.tables)))]),
            draws.key(0),
        ):
            assert "stablehlo.gather" in text and "callback" not in text
    arguments = ([x] * trials for x in (state, dict(job.numbers), batches))
    for text in lowered(rounds.compiled(rounds.program(job, state)), *arguments, steps, 0):
        assert "stablehlo.dot_general" in text and "callback" not in text
        assert ("bf16" in text) == ("bfloat16" in changes)
        assert ("stablehlo.convolution" in text) == ("network" in changes)


X = np.random.default_rng(0).normal(size=(600, 400)).astype(np.float32)
SPARSE = scipy.sparse.random_array((600, 400), density=0.02, rng=0, format="csr")
MODEL = biggraph.Model()
IDS = np.arange(600)


def rank(entities, relations, edges):
    static = evaluation.scorer(MODEL), 1, False, None, None
    return ranking._beaten(biggraph.Params(entities, relations), edges, 0 * IDS, IDS, *static)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        *((lambda x, m=m: svd.truncated_svd(x, 5, method=m), [X]) for m in svd.truncated.METHODS),
        (lambda x: pca.fit(x, 5, scaling="std"), [X]),
        (lambda x: search.top_k(x, x, 5), [X]),
        (lambda x: align.procrustes(x, x), [X]),
        (rank, [X, X, cases.TRIPLES]),
    ],
)
def test_exact_methods_lower_with_every_product_in_full_precision(function, arguments):
    for text in lowered(jax.jit(lambda *x: jax.tree.leaves(function(*x))), *arguments):
        products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
        assert products and all("HIGHEST" in line for line in products)


def test_the_sparse_svd_alignment_and_walks_lower():
    x, graph = (
        compiled.operator(SPARSE),
        adjacency.graph(adjacency.matrix(cases.TRIPLES[:, ::2], 61)),
    )
    for text in (
        *lowered(jax.jit(lambda x: align.self_learn(jax.random.key(0), x, x, jnp.eye(400))), X),
        *lowered(jax.jit(lambda: svd.truncated_svd(x, 5).s)),
        *lowered(
            jax.jit(lambda key: walks.walk(key, graph, jnp.arange(9), 5, 0.5, 2.0)),
            jax.random.key(0),
        ),
    ):
        assert "stablehlo.while" in text and "callback" not in text


TEXTS = [" ".join(line) for line in cases.LINES]
SPACE = latent.Embedding(map(str, range(200)), X[:200, :6] * np.arange(1, 7)[None])
EXACT = {
    "align": lambda: latent.fit.align(SPACE, SPACE, refinements=1),
    "pca": lambda: latent.fit.pca(X[:, :9], dim=2),
    "wide pca": lambda: latent.fit.pca(np.tile(X[:30], 3), dim=2),
    "lsa": lambda: latent.fit.lsa(TEXTS, dim=3),
    "pmi": lambda: latent.fit.pmi(TEXTS, dim=3),
    "netmf": lambda: latent.fit.netmf(cases.PAIRS, dim=3, rank=5),
}


@pytest.mark.usefixtures("one_device")
@pytest.mark.parametrize("method", EXACT)
def test_every_program_of_an_exact_method_has_full_precision(method, tmp_path, monkeypatch):
    """Operations outside `jit` are programs too, so this reads all that a fitting call lowers."""
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    jax.clear_caches()
    jax.config.update("jax_dump_ir_to", str(tmp_path))
    try:
        EXACT[method]()
    finally:
        jax.config.update("jax_dump_ir_to", "")
    lines = [(path.name, x) for path in tmp_path.iterdir() for x in path.read_text().splitlines()]
    products = [(name, line) for name, line in lines if "stablehlo.dot_general" in line]
    assert products and not {name for name, line in products if "HIGHEST" not in line}
