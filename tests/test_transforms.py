"""Every public pure function under `jit`, `vmap`, `pmap`, `jvp` and `grad`; models as values."""

import dataclasses
import functools
import pickle
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from latent import align, losses, pca, rows, search, svd, truncated_svd
from latent.autoencoders import autoencoder, networks, vae
from latent.biggraph import model as biggraph
from latent.biggraph import negatives, scorers
from latent.graphs import adjacency, netmf, walks
from latent.text import windows, word2vec

N, D, K = 12, 4, 2
STEP = 2e-3


def distance(s, r, d):
    return -jnp.square(s + r - d).sum()


MODELS = {
    "autoencoders.autoencoder.Model": lambda: autoencoder.Model(
        networks.mlp((D,), K, K), (D,), K, optimizer=optax.sgd
    ),
    "autoencoders.vae.Model": lambda: vae.Model(
        networks.mlp((D,), vae.outputs(K, False), K), (D,), K, optimizer=optax.sgd
    ),
    "text.word2vec.Model": lambda: word2vec.Model("cbow", negatives=1, optimizer=rows.sgd()),
    "biggraph.model.Model": lambda: biggraph.Model(
        scorers.compose("diagonal", "dot"), "logistic", optimizer=rows.sgd()
    ),
}
AE, VAE, WORDS, GRAPH = (make() for make in MODELS.values())
NO_ARRAYS = {*MODELS, "autoencoders.networks.Pair", "autoencoders.vae.outputs"}


# An argument of a case is a function from a NumPy generator to a pytree.
def normal(*shape):
    return lambda rng: np.float32(rng.normal(size=shape))


def like(function, *arguments):
    """Random numbers in the shapes that the call gives."""

    @functools.cache
    def shapes():
        return jax.eval_shape(lambda: function(jax.random.key(0), *arguments))

    return lambda rng: jax.tree.map(
        lambda x: (rng.normal(size=x.shape) / 2).astype(x.dtype), shapes()
    )


def params(state):
    return lambda rng: state(rng).params


def key(rng):
    return jax.random.PRNGKey(rng.integers(1000))


def ids(rng):
    return rng.integers(N, size=N, dtype=np.int32)


def unit(rng):
    return search.unit(x(rng))


def spread(rng):
    """Columns of distinct scales, so that singular vectors are well defined."""
    return x(rng) * np.float32([3, 1.5, 0.5, 0.2])


def weights(rng):
    return np.float32(rng.random((N, N)) + 3 * np.eye(N))


def components(rng):
    return pca.Params(normal(D)(rng), 5 + normal(D)(rng), normal(K, D)(rng), 5 + normal(K)(rng))


def tiles(rng):
    text, noise = rng.integers(N, size=170), WORDS.noise_words(2)
    batches = windows.batches(rng, text, np.ones(N), window=2, tiles=8, noise=noise)
    return jax.tree.map(lambda x: x[0], batches)


def edges(rng):
    return rng.integers([N, K, N], size=(N, 3), dtype=np.int32)


def chunks(rng):
    batches = negatives.batches(rng, edges(rng), np.zeros(N, int), chunks=1, size=N, negatives=N)
    return jax.tree.map(lambda x: x[0], batches)


def terms(rng):
    return vae.Terms(normal(N, 1)(rng), normal(N, 1)(rng), z(rng))


x, z, vector = normal(N, D), normal(N, K), normal(N)
ae, variational = like(autoencoder.init, AE), like(vae.init, VAE)
words, graph = like(word2vec.init, N, D, WORDS), like(biggraph.init, N, K, D, GRAPH)
DENSE = networks.mlp((D,), K, K, (D,)).encoder
CONV, IMAGES = networks.conv((2, 2), K, K, (1,)).encoder, np.zeros((1, 2, 2), np.float32)
RING = np.roll(np.eye(N), 1, 0) + np.roll(np.eye(N), -1, 0)


def given(function, *last, **options):
    return lambda *first: function(*first, *last, **options)


def update(optimizer):
    return lambda table, ids, grads: optimizer.update(table, optimizer.init(table), ids, grads, 0.1)


def matrix_free(x):
    return truncated_svd(svd.Operator(x.shape, lambda v: x @ v, lambda u: x.T @ u), K)[:3]


def inpaint(params, x):
    return autoencoder.inpaint(params, jnp.where(np.eye(N, D) > 0, jnp.nan, x), AE)


SMOOTH = {
    "truncated_svd": (lambda x: truncated_svd(x.T, K)[:3], spread),
    "svd.top_eigenpairs": (lambda x: svd.top_eigenpairs(x.T @ x, K)[:2], spread),
    "svd.Operator": (matrix_free, spread),
    "pca.fit": (given(pca.fit, K, whiten=True), spread),
    "pca.encode": (pca.encode, components, x),
    "pca.decode": (pca.decode, components, z),
    "pca.errors": (pca.errors, components, x),
    "autoencoders.autoencoder.loss": (given(autoencoder.loss, AE), params(ae), key, x),
    "autoencoders.autoencoder.step": (given(autoencoder.step, 0.1, AE), ae, key, x),
    "autoencoders.autoencoder.encode": (given(autoencoder.encode, AE), params(ae), x),
    "autoencoders.autoencoder.decode": (given(autoencoder.decode, AE), params(ae), z),
    "autoencoders.autoencoder.inpaint": (inpaint, params(ae), x),
    "autoencoders.vae.loss": (given(vae.loss, VAE), params(variational), key, x),
    "autoencoders.vae.step": (given(vae.step, 0.1, VAE), variational, key, x),
    "autoencoders.vae.encode": (given(vae.encode, VAE), params(variational), x),
    "autoencoders.vae.decode": (given(vae.decode, VAE), params(variational), z),
    "autoencoders.vae.terms": (given(vae.terms, VAE), params(variational), key, x),
    "autoencoders.vae.weigh": (given(vae.weigh, VAE), terms),
    "autoencoders.vae.posterior": (given(vae.posterior, VAE), params(variational), x),
    "autoencoders.vae.log_likelihood": (
        given(vae.log_likelihood, VAE, 2), params(variational), key, x
    ),
    "autoencoders.networks.mlp": (DENSE.apply, like(DENSE.init, np.zeros((1, D))), x),
    "autoencoders.networks.conv": (CONV.apply, like(CONV.init, IMAGES), normal(N, 2, 2)),
    "text.word2vec.loss": (given(word2vec.loss, WORDS), params(words), tiles),
    "text.word2vec.step": (given(word2vec.step, 0.1, WORDS), words, tiles),
    "text.word2vec.negative_sampling_loss": (
        word2vec.negative_sampling_loss, x, x, normal(N, K, D)
    ),
    "text.word2vec.softmax_loss": (word2vec.softmax_loss, x, x, x),
    "biggraph.model.score": (given(biggraph.score, GRAPH), params(graph), edges),
    "biggraph.model.loss": (given(biggraph.loss, GRAPH), params(graph), chunks),
    "biggraph.model.step": (given(biggraph.step, 0.1, GRAPH), graph, chunks),
    "biggraph.scorers.compose": (scorers.compose().destinations, x, x, x),
    "biggraph.scorers.from_function": (scorers.from_function(distance).destinations, x, x, x),
    "align.normalize": (align.normalize, x),
    "align.procrustes": (align.procrustes, x, x),
    "align.crowding": (align.crowding, unit, unit),
    "align.csls": (align.csls, unit, unit, vector, vector),
    "graphs.netmf.dense": (lambda a: netmf.dense(a + a.T, 3, 0.1), weights),
    "losses.squared_error": (losses.squared_error, x, x),
    "losses.bernoulli": (losses.bernoulli, x, x),
    "losses.gaussian_kl": (losses.gaussian_kl, z, z),
    "losses.logistic": (losses.logistic, x, x),
    "losses.softmax": (losses.softmax, vector, x),
    "losses.hinge": (given(losses.hinge, 0.1), vector, x),
    "rows.sgd": (update(rows.sgd()), x, ids, x),
    "rows.adagrad": (update(rows.adagrad(1.0)), x, ids, x),
    "rows.from_optax": (update(rows.from_optax(optax.sgd)), x, ids, x),
    "search.unit": (search.unit, x),
    "search.top_k": (given(search.top_k, K), x, x),
}  # fmt: skip
DISCRETE = {
    "autoencoders.autoencoder.init": (given(autoencoder.init, AE), key),
    "autoencoders.vae.init": (given(vae.init, VAE), key),
    "text.word2vec.init": (given(word2vec.init, N, D, WORDS), key),
    "biggraph.model.init": (given(biggraph.init, N, K, D, GRAPH), key),
    "align.induce": (align.induce, unit, unit),
    "align.self_learn": (
        given(align.self_learn, np.eye(D, dtype=np.float32), (1,), most=1), key, unit, unit
    ),
    "graphs.walks.walk": (
        lambda key, starts: walks.walk(key, adjacency.graph(RING), starts, 4, 0.5, 2.0), key, ids
    ),
}  # fmt: skip
"""These draw or search, so they have no derivatives."""
CASES = SMOOTH | DISCRETE


@functools.cache
def case(name):
    """The compiled function, and two sets of its arguments."""
    function, *arguments = CASES[name]
    rng = np.random.default_rng(0)
    return jax.jit(function), [tuple(make(rng) for make in arguments) for _ in range(2)]


def assert_close(found, expected, tolerance=1e-4):
    for ours, theirs in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        theirs = np.asarray(theirs, float)
        bound = tolerance * max(1, abs(theirs).max())
        np.testing.assert_allclose(np.asarray(ours, float), theirs, 0, bound, equal_nan=False)


def stacked(trees):
    return jax.tree.map(lambda *x: np.stack(x), *trees)


def reals(tree):
    return [x for x in jax.tree.leaves(tree) if jnp.issubdtype(x.dtype, jnp.floating)]


@functools.cache
def differences(name):
    """The case as a function of its reals; those; a direction; and the slope that way."""
    function, (arguments, _) = case(name)
    leaves, structure = jax.tree.flatten(arguments)

    def of_reals(values):
        values = iter(values)
        changed = [next(values) if reals(leaf) else leaf for leaf in leaves]
        return reals(function(*structure.unflatten(changed)))

    rng, start = np.random.default_rng(1), reals(arguments)
    direction = [normal(*x.shape)(rng) for x in start]
    above, below = (
        of_reals([x + np.float32(h) * d for x, d in zip(start, direction, strict=True)])
        for h in (STEP, -STEP)
    )
    slope = [
        (np.float64(a) - np.float64(b)) / (2 * STEP) for a, b in zip(above, below, strict=True)
    ]
    assert max(abs(x).max() for x in slope) > 0.1
    return of_reals, start, direction, slope


def test_the_table_has_every_documented_function():
    page = (Path(__file__).parent.parent / "docs/api.md").read_text()
    section = page.split("## Pure functions")[1].split("\n## ")[0]
    listed = {
        f"{owner}.{member}"
        for owners, members in re.findall(r"^\| (`latent.*?) \| (.*?) \|", section, re.MULTILINE)
        for owner in re.findall(r"`latent\.(.*?)`", owners)
        for member in re.findall(r"`(\w+)\(", members)
    }
    assert listed | {"truncated_svd"} == {*CASES, *NO_ARRAYS}


@pytest.mark.parametrize("name", CASES)
def test_jit_gives_what_a_plain_call_does(name):
    function, (arguments, _) = case(name)
    assert_close(function(*arguments), CASES[name][0](*arguments))


@pytest.mark.parametrize("name", [name for name in CASES if len(CASES[name]) > 2])
def test_one_argument_may_be_traced_while_the_others_are_numpys(name):
    function, (arguments, _) = case(name)
    for i, argument in enumerate(arguments):
        shapes = jax.eval_shape(
            lambda x, i=i: CASES[name][0](*arguments[:i], x, *arguments[i + 1 :]), argument
        )
        assert jax.tree.map(np.shape, shapes) == jax.tree.map(np.shape, function(*arguments))


@pytest.mark.parametrize("transform", [jax.vmap, jax.pmap], ids=["vmap", "pmap"])
@pytest.mark.parametrize("name", CASES)
def test_a_map_gives_what_a_loop_does(name, transform):
    function, examples = case(name)
    looped = stacked([function(*arguments) for arguments in examples])
    assert_close(transform(function)(*stacked(examples)), looped)


@pytest.mark.parametrize("name", SMOOTH)
def test_jvp_matches_finite_differences(name):
    function, start, direction, slope = differences(name)
    assert_close(jax.jvp(function, (start,), (direction,))[1], slope, 0.005)


@pytest.mark.parametrize("name", SMOOTH)
def test_grad_matches_finite_differences(name):
    function, start, direction, slope = differences(name)

    def dot(xs, ys):
        return sum((x * y).sum() for x, y in zip(xs, ys, strict=True))

    gradient = jax.jit(jax.grad(lambda values: dot(function(values), slope)))(start)
    assert dot(jax.device_get(gradient), direction) == pytest.approx(dot(slope, slope), rel=0.005)


OTHER_MODELS = {
    "conv": lambda: vae.Model(networks.conv([4, 4], 2 * K, K, [2]), (4, 4), K, bfloat16=True),
    "adagrad": lambda: word2vec.Model(optimizer=rows.adagrad(by_row=True)),
    "own scorer and optimiser": lambda: biggraph.Model(
        scorers.from_function(distance), optimizer=rows.from_optax(optax.adam)
    ),
}


@pytest.mark.parametrize("name", MODELS | OTHER_MODELS)
def test_an_equal_model_is_not_compiled_for_again(name):
    make, traced = (MODELS | OTHER_MODELS)[name], []
    function = jax.jit(lambda model: traced.append(model), static_argnums=0)
    other = dataclasses.replace(make(), bfloat16=not make().bfloat16)
    for model in (make(), make(), pickle.loads(pickle.dumps(make())), other):
        function(model)
    assert traced == [make(), other]


def test_parts_from_other_arguments_differ():
    optimizers = rows.sgd(), rows.sgd(1.0), rows.adagrad(), rows.adagrad(by_row=True)
    parts = *optimizers, scorers.compose(), scorers.compose("diagonal"), scorers.compose("none")
    assert len(set(parts)) == len(parts)


@pytest.mark.parametrize(
    ("module", "model", "arguments"),
    [
        (autoencoder, AE, (params(ae), key, x)),
        (word2vec, WORDS, (params(words), tiles)),
        (biggraph, GRAPH, (params(graph), chunks)),
    ],
    ids=["autoencoder", "word2vec", "biggraph"],
)
def test_bfloat16_on_a_model_changes_its_loss_a_little(module, model, arguments):
    arguments = [make(np.random.default_rng(0)) for make in arguments]
    exact, rounded = (
        np.asarray(jax.jit(given(module.loss, dataclasses.replace(model, bfloat16=on)))(*arguments))
        for on in (False, True)
    )
    assert 1e-5 < abs(rounded - exact).max() / exact.max() < 0.02
