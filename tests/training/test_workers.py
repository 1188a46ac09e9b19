import signal

import jax.numpy as jnp
import numpy as np
import pytest

import latent
from latent import rows, threads
from latent.methods.word2vec import job as word_job
from latent.methods.word2vec.settings import Word2Vec
from latent.training import feeds, loop
from latent.training.job import Job, Workers

pytestmark = pytest.mark.usefixtures("one_device")


def test_merge_adds_changes_that_differ_and_damps_those_that_agree():
    changes = np.zeros((4, 5, 5), np.float32)
    changes[:, 0, :4] = np.eye(4)  # Unrelated.
    changes[:, 1, 0] = 2  # The same.
    changes[:, 2, :4], changes[:, 2, 4] = np.eye(4), 100  # The same only along the axis.
    changes[0, 3] = [1, 2, 3, 4, 5]  # Made to one copy.
    merged = rows.merge(jnp.asarray(changes), np.array([4, 4, 4, 1, 0]), 7.0 * jnp.eye(5)[4])
    expected = [[1, 1, 1, 1, 0], [3, 0, 0, 0, 0], [1, 1, 1, 1, 150], [1, 2, 3, 4, 5], [0] * 5]
    np.testing.assert_allclose(merged, expected, atol=1e-4)


def test_workers_train_only_their_own_rows_and_lose_no_change():
    """Feed f adds 1 to column f of some rows, so that changes are unrelated and must add up."""
    rng, lengths = np.random.default_rng(0), set()
    touched = [rng.permutation(5000)[: 100 * (1 + f)] for f in range(9)]

    def step(tables, batch, done, axis_name):
        lengths.add(len(tables[0]))
        ids, column = batch
        return tuple(t.at[ids, column].add(1, mode="drop") for t in tables), {"loss": done}

    def feed(f):
        ids = np.pad(touched[f], (0, 900 - len(touched[f])), constant_values=5000)
        return (ids[None], np.full((1, 900), f)), 1

    def narrow(batches):
        ids = batches[0][batches[0] < 5000]
        return (np.where(batches[0] < 5000, np.arange(900), 5000), batches[1]), [ids, ids]

    job = Job(step, feed, 3, 1, workers=Workers(3, narrow, np.array([0]), (0, 2500)))
    start = np.zeros((5000, 10), np.float32)
    start[0, 9] = 1e6  # The axis, along which nothing changes.
    (u, v), history = loop.train(loop.Task(job, (jnp.array(start), jnp.array(start))))
    expected = start.copy()
    for f, ids in enumerate(touched):
        expected[ids, f] += 1
    np.testing.assert_allclose(u, expected, atol=1e-4)
    np.testing.assert_allclose(v, np.r_[start[:2500], expected[2500:]], atol=1e-4)
    assert [line["step"] for line in history] == [3, 6, 9] and max(lengths) < 1100


@pytest.mark.parametrize(
    "changes", [{}, {"architecture": "cbow"}, {"loss": "softmax", "optimizer": "sgd"}]
)
def test_many_workers_learn_planted_topics(topics, purity, changes):
    model = latent.fit.word2vec(topics * 2, dim=16, epochs=20, workers=8, **changes)
    assert purity(model.embedding) > 0.95


def test_a_run_with_workers_resumes_bit_for_bit(tmp_path, monkeypatch):
    text = (np.random.default_rng(0).zipf(1.1, (40, 1000)) % 30_000).astype(str).tolist()
    settings = {"dim": 8, "epochs": 2, "workers": 3, "min_count": 1}
    whole, on_host = latent.fit.word2vec(text, **settings), feeds.on_host

    def stopping(job, number):
        if number == 9:
            signal.raise_signal(signal.SIGTERM)
        return on_host(job, number)

    with monkeypatch.context() as patch, pytest.raises(loop.Interrupted):
        patch.setattr(feeds, "on_host", stopping)
        latent.fit.word2vec(text, workdir=tmp_path, **settings)
    resumed = latent.fit.word2vec(text, workdir=tmp_path, **settings)
    np.testing.assert_array_equal(resumed.params, whole.params)


@pytest.mark.parametrize(
    ("architecture", "cores", "trained", "workers"),
    [
        ("skipgram", 2, 5e6, 2),
        ("skipgram", 64, 1e6, 1),
        ("skipgram", 64, 1e7, 5),
        ("skipgram", 64, 1e10, 16),
        ("cbow", 64, 1e10, 4),
    ],
)
def test_the_workers_that_are_chosen(architecture, cores, trained, workers, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: cores)
    monkeypatch.setattr(word_job.jax, "device_count", lambda: 1)
    settings = Word2Vec(architecture=architecture)
    assert word_job.optimization(settings, int(trained), int(trained))["workers"] == workers
    frozen = Word2Vec(architecture=architecture, init_from="run", freeze=True)
    assert word_job.optimization(frozen, int(trained), int(trained))["workers"] == 1
    assert word_job.optimization(settings, 1000, int(trained))["workers"] == 1
