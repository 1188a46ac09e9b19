import signal

import jax
import numpy as np
import pytest

import latent
from latent.fit import trials
from latent.io import corpus, examples
from latent.training import devices, feeds, loop, memory, rounds, signals
from tests.training import cases


def spy(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


def trial(case, workdir=None, **changes):
    return trials.Trial({"data": cases.CASES[case][1], **cases.CASES[case][2], **changes}, workdir)


@pytest.mark.parametrize(
    ("case", "other"), [("vae", {"alpha": 0.8}), ("autoencoder", {"weight_decay": 0.5})]
)
def test_trials_under_vmap_give_what_each_gives_alone(case, other, monkeypatch):
    changes = [
        {},
        {"seed": 3},
        {"learning_rate": 1e30},
        {"learning_rate": 0.01} | other,
        {"hidden": "5"},
    ]
    with devices.using(jax.devices()[:1]):
        with monkeypatch.context() as patch:
            reads, teams = spy(patch, examples, "read"), spy(patch, rounds, "run")
            found = dict(trials.each(case, [trial(case, **change) for change in changes]))
        assert len(reads) == 1 and sorted(len(jobs) for jobs, *_ in teams if not jobs[0].span) == [
            1,
            4,
        ]
        assert isinstance(found.pop(2), latent.Diverged)
        for number, model in found.items():
            expected = cases.numbers(cases.fit(case, **changes[number]))
            np.testing.assert_allclose(cases.numbers(model), expected, atol=1e-4, rtol=1e-4)


def test_other_trials_share_out_the_devices_and_all_stop_on_a_signal(tmp_path, monkeypatch):
    wanted = [trial("skipgram", tmp_path / str(seed), seed=seed) for seed in range(2)]
    prepare, meshes = feeds.on_host, set()

    def signalling(job, number):
        meshes.add(tuple(device.id for device in devices.mesh().devices))
        signals._received.get().append(signal.SIGTERM)  # As the main thread's handler does.
        return prepare(job, number)

    with monkeypatch.context() as patch, pytest.raises(loop.Interrupted):
        patch.setattr(feeds, "on_host", signalling)
        list(trials.each("word2vec", wanted))
    assert meshes == {(0, 1), (2, 3)} and len([*tmp_path.glob("*/checkpoints/1")]) == 2
    reads = spy(monkeypatch, corpus, "encode")
    found = dict(trials.each("word2vec", wanted))
    assert len(reads) == 1
    np.testing.assert_allclose(
        cases.numbers(found[1]), cases.numbers(cases.fit("skipgram", seed=1)), atol=1e-4
    )


def test_a_team_whose_step_would_not_fit_is_halved(monkeypatch):
    def require_memory(_, arguments):
        if len(arguments[0]) > 1:
            raise memory.TooLarge

    monkeypatch.setattr(rounds, "require_memory", require_memory)
    with devices.using(jax.devices()[:1]):
        found = dict(trials.each("autoencoder", [trial("autoencoder", seed=s) for s in range(3)]))
    assert [model.results["steps"] for model in found.values()] == [6] * 3


def test_trials_read_their_documents_or_their_matrix_once(monkeypatch):
    texts = iter(["cats chase mice", "mice eat cheese", "dogs chase cats", "dogs eat bones"])
    matrix = np.eye(4) + 1
    encodings, readings = spy(monkeypatch, corpus, "encode"), spy(monkeypatch, examples, "read")
    for method, data in {"lsa": texts, "pmi": matrix}.items():
        wanted = [trials.Trial({"data": data, "dim": dim}) for dim in (1, 2)]
        assert [model.settings.dim for _, model in trials.each(method, wanted)] == [1, 2]
    assert len(encodings) == len(readings) == 1
