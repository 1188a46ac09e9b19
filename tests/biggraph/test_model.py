import dataclasses
import functools
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from scipy.special import log_expit, logsumexp

from latent import rows
from latent.biggraph import model as biggraph
from latent.biggraph import negatives, scorers

N, R, DIM = 12, 3, 4
TYPES = np.arange(N) // 8


def multiply(r, x):
    z = (r[:2] + 1j * r[2:]) * (x[:2] + 1j * x[2:])
    return np.r_[z.real, z.imag]


OPERATORS = {
    "none": lambda r, x: x,
    "translation": lambda r, x: x + r,
    "diagonal": lambda r, x: r * x,
    "complex_diagonal": multiply,
    "linear": lambda r, x: r.reshape(4, 4) @ x,
    "affine": lambda r, x: r[:16].reshape(4, 4) @ x + r[16:],
}
COMPARATORS = {
    "dot": np.dot,
    "cos": lambda x, y: x @ y / np.linalg.norm(x) / np.linalg.norm(y),
    "l2": lambda x, y: -np.linalg.norm(x - y),
    "squared_l2": lambda x, y: -np.sum((x - y) ** 2),
}


def example(model, chunks=2, count=6):
    """Random tables, and one batch with types, weights and padding."""
    rng = np.random.default_rng(0)
    edges = rng.integers([N, R, N], size=(5 * chunks - 1, 3))
    weights = rng.random(len(edges))
    batches = negatives.batches(
        rng, edges, TYPES, chunks=chunks, size=5, negatives=count, weights=weights
    )
    state = biggraph.init(jax.random.key(0), N, R, DIM, model)
    params = jax.tree.map(lambda x: jnp.float32(rng.normal(size=x.shape)), state.params)
    return state._replace(params=params), jax.tree.map(lambda x: x[0], batches)


@pytest.mark.parametrize(
    ("operator", "comparator"), list(itertools.product(OPERATORS, COMPARATORS))
)
def test_every_scorer_matches_its_definition_on_both_sides(operator, comparator):
    scorer, rng = scorers.compose(operator, comparator), np.random.default_rng(0)
    identity = np.asarray(scorer.init(jax.random.key(0), 3, DIM))
    s, d, others, r = (np.float32(rng.normal(size=(3, n))) for n in (4, 4, 4, identity.shape[1]))
    np.testing.assert_allclose(OPERATORS[operator](identity[0], s[0]), s[0])

    def f(s, r, d):
        return COMPARATORS[comparator](s, OPERATORS[operator](r, d))

    expected = [
        list(map(f, s, r, d)),
        [[f(x, r[i], d[i]) for x in others] for i in range(3)],
        [[f(s[i], r[i], x) for x in others] for i in range(3)],
    ]
    found = jax.jit(
        lambda: (
            scorer.edges(s, r, d),
            scorer.sources(others, r, d),
            scorer.destinations(s, r, others),
        )
    )()
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("reciprocal", [False, True])
@pytest.mark.parametrize("loss", ["hinge", "logistic", "softmax"])
@pytest.mark.parametrize(("count", "in_batch"), [(6, False), (None, False), (0, True), (6, True)])
def test_losses_match_an_edge_by_edge_sum(loss, reciprocal, count, in_batch):
    scorer = scorers.compose("complex_diagonal", "dot")
    model = biggraph.Model(
        scorer, loss, 0.3, reciprocal, n3=0.01, batch_negatives=in_batch, loop_negatives=in_batch
    )
    state, chunks = example(model, count=count)
    entities, relations = map(np.float64, state.params)
    found = jax.jit(biggraph.loss, static_argnums=2)(state.params, chunks, model)

    def side_loss(c, edge, side):
        true, kept = edge[2 * side], edge[2 - 2 * side]
        r = relations[2 * edge[1] + side if reciprocal else edge[1]]

        def f(x):
            s, d = (x, kept) if reciprocal or side == 0 else (kept, x)
            return entities[s] @ multiply(r, entities[d])

        drawn = [x for x in chunks.negatives[c] if TYPES[x] == TYPES[true]]
        stands_for = np.sum(TYPES[true] == TYPES) / max(len(drawn), 1) if loss == "softmax" else 1
        candidates = [f(x) + np.log(stands_for) for x in drawn if x != true]
        mates = [*chunks.edges[c, :, 2 * side], kept] if in_batch else []
        candidates += [f(x) for x in mates if x < N and x != true and TYPES[x] == TYPES[true]]
        candidates = np.array(candidates)
        cubes = sum(
            np.sum(np.hypot(x[:2], x[2:]) ** 3) for x in (entities[true], r, entities[kept])
        )
        count = max(len(candidates), 1)
        return 0.01 * cubes + {
            "hinge": np.maximum(0, 0.3 - f(true) + candidates).sum(),
            "logistic": -log_expit(f(true)) - log_expit(-candidates).sum() / count,
            "softmax": logsumexp([f(true), *candidates]) - f(true),
        }[loss]  # fmt: skip

    for c, i in zip(*np.nonzero(chunks.weights), strict=True):
        expected = sum(side_loss(c, chunks.edges[c, i], side) for side in range(2))
        assert float(found[c, i]) == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("chunks", [1, 2])
def test_a_step_descends_the_weighted_loss(chunks):
    model = biggraph.Model(margin=1.0, optimizer=rows.sgd(math.inf))
    state, batch = example(model, chunks)
    total, grads = jax.jit(
        jax.value_and_grad(lambda p: (batch.weights * biggraph.loss(p, batch, model)).sum())
    )(state.params)
    new, mean = jax.jit(biggraph.step, static_argnums=3)(state, batch, 0.1, model)
    assert float(mean) == pytest.approx(float(total / batch.weights.sum()), rel=1e-5)
    for before, after, grad in zip(state.params, new.params, grads, strict=True):
        np.testing.assert_allclose(after, before - 0.1 * grad, atol=1e-5)


def test_four_devices_agree_with_one():
    model = biggraph.Model(loss="softmax", reciprocal=True, n3=0.1, optimizer=rows.adagrad(1e-2))
    state, batch = example(model, chunks=4)
    expected = jax.jit(biggraph.step, static_argnums=3)(state, batch, 0.1, model)
    shared = functools.partial(biggraph.step, rate=0.1, model=model, axis_name="d")
    by_pmap = jax.pmap(shared, "d", in_axes=(None, 0))(
        state, jax.tree.map(lambda x: x[:, None], batch)
    )
    specs = {"in_specs": (PartitionSpec(), PartitionSpec("d")), "out_specs": PartitionSpec()}
    mesh = Mesh(np.array(jax.devices()), ("d",))
    by_map = jax.jit(jax.shard_map(shared, mesh=mesh, check_vma=False, **specs))(state, batch)
    for one, a, b in zip(*map(jax.tree.leaves, (expected, by_pmap, by_map)), strict=True):
        for copy in (*np.asarray(a), b):
            np.testing.assert_allclose(copy, one, rtol=1e-4, atol=1e-5)


def test_a_step_needs_no_more_memory_for_more_entities():
    model = dataclasses.replace(biggraph.Model(), loss="softmax")
    _, batch = example(model)
    step = jax.jit(biggraph.step, static_argnums=3, donate_argnums=0)
    costs = set()
    for entities in (1000, 1_000_000):
        init = functools.partial(
            biggraph.init, entities=entities, relations=R, dim=DIM, model=model
        )
        compiled = step.lower(jax.eval_shape(init, jax.random.key(0)), batch, 0.1, model).compile()
        costs.add(compiled.memory_analysis().temp_size_in_bytes)
    assert len(costs) == 1


def test_negatives_are_uniform_within_the_types_that_a_chunk_needs():
    rng, edges = np.random.default_rng(0), np.array([[8, 0, 9]])
    drawn = negatives.batches(rng, edges, TYPES, chunks=1, size=1, negatives=8000).negatives
    np.testing.assert_allclose(np.bincount(drawn.ravel()), [0] * 8 + [2000] * 4, rtol=0.08)


@pytest.mark.parametrize("comparator", ["dot", "cos"])
@pytest.mark.parametrize("reciprocal", [False, True])
def test_relation_prediction_adds_a_softmax_over_relations(comparator, reciprocal):
    plain = biggraph.Model(scorers.compose("affine", comparator), reciprocal=reciprocal)
    state, chunks = example(plain)
    model = dataclasses.replace(plain, relation_prediction=3.0)
    added = biggraph.loss(state.params, chunks, model) - biggraph.loss(state.params, chunks, plain)

    entities, relations = map(np.float64, state.params)

    def surprise(s, row, d):
        moved = [OPERATORS["affine"](r, entities[d]) for r in relations]
        logits = [COMPARATORS[comparator](entities[s], x) for x in moved]
        return logsumexp(logits) - logits[row]

    expected = [
        surprise(s, 2 * r, d) + surprise(d, 2 * r + 1, s) if reciprocal else surprise(s, r, d)
        for s, r, d in chunks.edges[0]
    ]
    np.testing.assert_allclose(added[0], 3 * np.array(expected), atol=1e-4)


def test_popular_negatives_still_stand_for_their_whole_type():
    rng, popularity = np.random.default_rng(0), 1.0 + np.arange(N) ** 2
    edges = rng.integers([N, R, N], size=(40_000, 3))
    drawn = negatives.batches(
        rng, edges, TYPES, chunks=1, size=5, negatives=9, popularity=popularity
    )
    ids, weights = drawn.negatives.ravel(), np.exp(drawn.rarity.ravel())
    for kind in range(2):
        counts, weighted = (np.bincount(ids, w)[kind == TYPES] for w in (None, weights))
        due = popularity[kind == TYPES]
        np.testing.assert_allclose(counts / counts.sum(), due / due.sum(), atol=0.01)
        np.testing.assert_allclose(weighted, counts.sum() / len(counts), rtol=0.15)
