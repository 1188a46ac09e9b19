import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from scipy.special import log_expit, log_softmax

from latent import rows
from latent.text import windows, word2vec

WORDS, WINDOW, NEGATIVES = 40, 3, 2
MODELS = [
    word2vec.Model(architecture, loss, NEGATIVES, optimizer=rows.sgd(math.inf))
    for architecture in ("skipgram", "cbow")
    for loss in ("shared", "per_pair", "softmax")
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda m: f"{m.architecture}-{m.loss}")
loss = jax.jit(word2vec.loss, static_argnums=2)
step = jax.jit(word2vec.step, static_argnums=3)


def example(model, tiles=8, noise=None):
    """Random tables, and one batch that has line ends, one-word lines and padding."""
    rng = np.random.default_rng(0)
    ids = np.where(rng.random(tiles * 21) < 0.15, -1, rng.integers(WORDS, size=tiles * 21))
    noise = noise or model.noise_words(WINDOW)
    batches = windows.batches(rng, ids, np.ones(WORDS), window=WINDOW, tiles=tiles, noise=noise)
    params = word2vec.Params(*jnp.float32(rng.normal(0, 0.5, (2, WORDS, 6))))
    state = word2vec.init(jax.random.key(0), WORDS, 6, model)._replace(params=params)
    return state, jax.tree.map(lambda x: x[0], batches)


def written_out(params, tiles, model):
    """The definitions, a pair at a time, in float64."""
    u, v = map(np.float64, params)
    offsets = [j for j in range(-WINDOW, WINDOW + 1) if j]

    def term(hidden, table, target, noise):
        if model.loss == "softmax":
            return -log_softmax(table @ hidden)[target]
        return -log_expit(table[target] @ hidden) - log_expit(-table[noise] @ hidden).sum()

    result = np.zeros(tiles.before.shape)
    for b, t in np.ndindex(result.shape):
        centre, noise = tiles.words[b, WINDOW + t], np.split(tiles.noise[b], windows.CENTRES)[t]
        pairs = [
            ((WINDOW - abs(j) + 1) / WINDOW, tiles.words[b, WINDOW + t + j], own)
            for j, own in zip(offsets, np.array_split(noise, len(offsets)), strict=True)
            if -tiles.before[b, t] <= j <= tiles.after[b, t]
        ]
        if model.architecture == "skipgram":
            result[b, t] = sum(w * term(u[centre], v, c, own) for w, c, own in pairs)
        elif pairs:
            hidden = sum(w * v[c] for w, c, _ in pairs) / sum(w for w, _, _ in pairs)
            result[b, t] = term(hidden, u, centre, noise)
    return result


@pytest.mark.parametrize("model", [m for m in MODELS if m.loss != "shared"])
def test_plain_losses_match_their_definitions(model):
    state, tiles = example(model)
    expected = written_out(state.params, tiles, model)
    np.testing.assert_allclose(loss(state.params, tiles, model), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_the_fast_path_is_the_per_pair_loss_averaged_over_the_shared_noise(architecture):
    fast, plain = (word2vec.Model(architecture, name, NEGATIVES) for name in ("shared", "per_pair"))
    state, tiles = example(fast, tiles=16, noise=3 * NEGATIVES)
    tile, centre = np.indices(tiles.before.shape)
    if architecture == "cbow":
        tile = tile // 8 * 8 + (tile * windows.CENTRES + centre) % 8

    def averaged(params):
        repeats = 2 * WINDOW if architecture == "skipgram" else 1
        parts = (np.tile(part, repeats) for part in np.split(tiles.noise[tile], 3, axis=-1))
        return sum(loss(params, tiles._replace(noise=p.reshape(16, -1)), plain) for p in parts) / 3

    np.testing.assert_allclose(loss(state.params, tiles, fast), averaged(state.params), atol=2e-5)
    ours = jax.grad(lambda params: loss(params, tiles, fast).sum())(state.params)
    theirs = jax.grad(lambda params: averaged(params).sum())(state.params)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@every_model
def test_a_step_descends_the_gradient_of_the_loss(model):
    state, tiles = example(model)
    grads = jax.grad(lambda params: loss(params, tiles, model).sum())(state.params)
    new, _ = step(state, tiles, 0.1, model)
    np.testing.assert_allclose(
        new.params, np.array(state.params) - 0.1 * np.array(grads), atol=1e-5
    )


@every_model
def test_the_reported_loss_is_the_mean_of_a_prediction(model):
    state, tiles = example(model)
    _, mean = step(jax.tree.map(jnp.zeros_like, state), tiles, 0.1, model)
    chance = math.log(WORDS) if model.loss == "softmax" else (1 + NEGATIVES) * math.log(2)
    assert mean == pytest.approx(chance, rel=1e-5)


def test_weight_decay_shrinks_the_words_of_the_text_and_not_noise():
    state, tiles = example(MODELS[0])
    plain, _ = step(state, tiles, 0.1, MODELS[0])
    decayed, _ = step(state, tiles, 0.1, dataclasses.replace(MODELS[0], weight_decay=0.5))
    for i, ids in enumerate([tiles.centres, tiles.words]):
        reads = np.bincount(ids.ravel())[:WORDS, None]
        shrunk = plain.params[i] - 0.05 * reads * state.params[i]
        np.testing.assert_allclose(decayed.params[i], shrunk, atol=1e-5)


@every_model
@pytest.mark.parametrize("optimizer", [rows.sgd(), rows.adagrad(1e-2)], ids=["sgd", "adagrad"])
def test_four_devices_agree_with_one(model, optimizer):
    model = dataclasses.replace(model, optimizer=optimizer, weight_decay=0.01)
    state, tiles = example(model, tiles=32)
    expected = jax.tree.leaves(step(state, tiles, 0.1, model))
    shared = functools.partial(word2vec.step, rate=0.1, model=model, axis_name="d")

    split = jax.tree.map(lambda x: x.reshape(4, 8, x.shape[-1]), tiles)
    by_pmap = jax.pmap(shared, "d", in_axes=(None, 0))(state, split)
    by_shard_map = jax.jit(
        jax.shard_map(
            shared,
            mesh=Mesh(np.array(jax.devices()), ("d",)),
            in_specs=(PartitionSpec(), PartitionSpec("d")),
            out_specs=PartitionSpec(),
            check_vma=False,
        )
    )(state, tiles)
    for one, a, b in zip(expected, *map(jax.tree.leaves, (by_pmap, by_shard_map)), strict=True):
        for copy in (*np.asarray(a), b):
            np.testing.assert_allclose(copy, one, rtol=1e-4, atol=1e-5)
