"""Faults known from other tools, which no test of a single module looks for."""

import importlib
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from experiments import cli
from latent.autoencoders import networks, vae
from latent.graphs import adjacency, walks
from latent.text import windows
from latent.text.vocabulary import BREAK
from latent.training import loop
from latent.training.rounds import Job

KEY = jax.random.key(0)
ROOT = Path(__file__).parents[2]


def test_short_lines_take_no_more_steps_than_one_long_line():
    def steps(ids):
        rng, counts = np.random.default_rng(0), np.ones(2)
        return len(windows.batches(rng, np.int32(ids), counts, window=5, tiles=4, noise=3)[0])

    assert steps([0, 1, BREAK] * 5000) == steps([0, 1] * 5000)


def test_a_small_loss_is_still_reported_after_a_total_of_2_to_the_27():
    def step(state, batch, done, axis_name):
        return state, {"loss": batch[0]}

    def feed(number):
        return np.full((256, 4), [2.0**20, 0.25][number], np.float32), 1

    _, history = loop.train(loop.Task(Job(step, feed, 2, 256), jnp.zeros(())))
    assert [line["loss"] for line in history] == [2**20, 0.25]


def test_second_order_walks_need_no_table_of_pairs_of_edges():
    leaves = np.arange(1, 50_000)  # Such a table would have 2.5 billion entries.
    graph = adjacency.graph(adjacency.matrix(np.c_[0 * leaves, leaves], 50_000))
    compiled = walks.walk.lower(KEY, graph, np.arange(100), 10, 0.5, 2.0).compile()
    memory = compiled.memory_analysis()
    assert memory.argument_size_in_bytes + memory.temp_size_in_bytes < 5 << 20


def test_a_vaes_loss_is_finite_whatever_log_variance_its_encoder_gives():
    model = vae.Model(networks.mlp((5,), vae.outputs(3, False), 3), (5,), 3)
    shapes = jax.eval_shape(lambda: vae.init(KEY, model))
    params = jax.tree.map(lambda x: np.ones(x.shape, x.dtype), shapes.params)
    x = np.float32([[1e4] * 5, [-1e4] * 5])
    value, gradient = jax.jit(jax.value_and_grad(lambda p: vae.loss(p, KEY, x, model).sum()))(
        params
    )
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((value, gradient)))


def test_every_preset_that_the_docs_run_exists():
    text = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    pattern = rf"latent ({'|'.join(cli.EXPERIMENTS)}) --config=([a-z0-9-]+)(?![\w./-])"
    named = set(re.findall(pattern, text))
    assert len(named) >= 5
    for name, preset in named:
        assert preset in importlib.import_module(f"experiments.{name}").EXPERIMENT.presets
