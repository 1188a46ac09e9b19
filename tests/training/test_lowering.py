"""Every compiled step lowers for CUDA and for TPU. That needs neither to be present."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse

from latent import align, pca, search, svd
from latent.biggraph import model as biggraph
from latent.evaluation import ranking
from latent.fit import graph_scores
from latent.graphs import adjacency, walks
from latent.svd import operators
from latent.training import loop, rounds
from tests.training import cases

PLATFORMS = ("cuda", "tpu")


def lowered(function, *arguments):
    """The text for each platform."""
    export = (jax.export.export(function, platforms=[name]) for name in PLATFORMS)
    return [of(*arguments).mlir_module() for of in export]


class Planned(BaseException):
    pass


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
    def stop(task, verbose):
        raise Planned(task)

    monkeypatch.setattr(loop, "train", stop)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")  # For its defaults.
    with pytest.raises(Planned) as planned:
        cases.fit(case, **changes)
    job, state = planned.value.args[0][:2]
    batches, steps, _ = rounds.prepare(job, 0)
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
    static = graph_scores.scorer(MODEL), 1, False, None, None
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
    x, graph = operators.of(SPARSE), adjacency.graph(adjacency.matrix(cases.TRIPLES[:, ::2], 61))
    for text in (
        *lowered(jax.jit(lambda x: align.self_learn(jax.random.key(0), x, x, jnp.eye(400))), X),
        *lowered(jax.jit(lambda: svd.truncated_svd(x, 5).s)),
        *lowered(
            jax.jit(lambda key: walks.walk(key, graph, jnp.arange(9), 5, 0.5, 2.0)),
            jax.random.key(0),
        ),
    ):
        assert "stablehlo.while" in text and "callback" not in text
