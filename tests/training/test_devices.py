import functools
import json
import os
import re
import signal
import socket
import time

import jax
import numpy as np
import pytest

import latent
from experiments import machines
from latent.methods.biggraph import ranking
from latent.training import checkpointer, devices, loop, memory, rounds
from tests.training import cases


@functools.cache
def alone(case):
    with devices.using(jax.devices()[:1]):
        return cases.numbers(cases.fit(case))


def assert_close(found, case):
    np.testing.assert_allclose(found, alone(case), atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("case", cases.CASES)
def test_four_devices_give_what_one_does(case):
    assert_close(cases.numbers(cases.fit(case)), case)


@pytest.mark.parametrize("case", ["cbow", "sharded", "vae"])
def test_a_checkpoint_resumes_on_another_number_of_devices(case, tmp_path, monkeypatch):
    save = checkpointer.Checkpointer.save

    def save_and_stop(self, *arguments):
        save(self, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpointer.Checkpointer, "save", save_and_stop)
        cases.fit(case, workdir=tmp_path, checkpoint_seconds=0)
    first = (tmp_path / "metrics.jsonl").read_text()
    with devices.using(jax.devices()[:3]):
        assert_close(cases.numbers(cases.fit(case, workdir=tmp_path)), case)
    assert first and (tmp_path / "metrics.jsonl").read_text().startswith(first + "{")


@pytest.mark.parametrize("case", ["cbow", "biggraph", "autoencoder"])
def test_bfloat16_changes_a_run_only_a_little(case):
    with devices.using(jax.devices()[:1]):
        gaps = abs(cases.numbers(cases.fit(case, bfloat16=True)) - alone(case))
    assert 0 < np.median(gaps[gaps > 0]) < 1e-3


def test_a_sharded_run_continues_another_with_its_rows_frozen(tmp_path):
    old = cases.fit("skipgram", workdir=tmp_path)
    lines = [[*line, "new"] for line in cases.LINES]
    options = cases.WORDS | {"init_from": tmp_path, "freeze": True, "optimizer": "optax:adamw"}
    new, whole = (latent.fit.word2vec(lines, **options, shard=shard) for shard in (True, False))
    np.testing.assert_array_equal(new.params.u[:-1], old.params.u)
    np.testing.assert_allclose(new.params.u[-1], whole.params.u[-1], atol=1e-4)


@pytest.mark.parametrize("shard", [False, True])
def test_devices_exchange_rows_and_never_a_table(shard, monkeypatch):
    """The largest array in any collective, in training and in ranking, is far below a table."""
    texts, beaten = [], ranking._beaten

    def watched(*arguments):
        if len(texts) < 2:
            texts.append(beaten.lower(*arguments).compile().as_text())
        return beaten(*arguments)

    monkeypatch.setattr(ranking, "_beaten", watched)
    monkeypatch.setattr(ranking, "_SCORES", 1)
    monkeypatch.setattr(
        rounds, "require_memory", lambda f, x: texts.append(f.lower(*x).compile().as_text())
    )
    chain = [(i, 0, i + 1) for i in range(4000)]
    latent.fit.biggraph(chain, dim=64, epochs=1, batch_size=100, negatives=10, shard=shard)
    lines = re.findall(r"= (.*) (?:all-\w+|reduce-scatter|collective-permute)\(", "\n".join(texts))
    sizes = [np.prod([*map(int, s.split(","))]) for s in re.findall(r"\[([\d,]+)\]", str(lines))]
    assert 200 * 64 <= max(sizes) < 4001 * 64 / 8


def test_tables_are_sharded_only_where_they_would_not_fit(monkeypatch):
    seen, train = [], loop.train
    monkeypatch.setattr(loop, "train", lambda task, *_: seen.append(task) or train(task))
    monkeypatch.setattr(rounds, "require_memory", lambda *_: None)
    for room in (1e6, 2000):
        monkeypatch.setattr(memory, "free_on_device", lambda room=room: room)
        cases.fit("skipgram")
    assert [task.job.sharded for task in seen] == [False, False, True, True]  # Each refits.
    monkeypatch.setattr(memory, "free_on_device", lambda: 1000)
    with pytest.raises(latent.InputError, match=r"91 rows needs .* on each device.*more devices"):
        cases.fit("skipgram")


@pytest.fixture
def pair(python):
    """Starts a command as two processes that are joined over loopback."""
    started = []

    def start(*arguments):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            flags = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"
        quick = {"XLA_FLAGS": os.environ["XLA_FLAGS"]}
        started.extend(python(*arguments, *flags, f"--process={i}", **quick) for i in (0, 1))
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_two_processes_give_what_one_does(pair, tmp_path):
    for process in pair(cases.__file__, *cases.CASES):
        assert process.wait(300) == 0, process.communicate()[1]
    for case in cases.CASES:
        for process in (0, 1):
            assert_close(np.load(tmp_path / f"{case}-{process}.npy"), case)
        assert_close(cases.numbers(latent.load(tmp_path / case)), case)


def test_if_one_process_dies_the_other_stops_and_the_command_resumes(pair, tmp_path):
    np.savetxt(tmp_path / "facts.tsv", cases.TRIPLES, "%d", "\t")
    settings = cases.GRAPH | {"epochs": 6, "patience": 0, "shard": True}
    flags = [f"--config.{name}={value}" for name, value in settings.items()]
    flags += ["--config.data=facts.tsv", "--workdir=run", "--config.checkpoint_seconds=0"]
    impatient = "from experiments import cli, machines; machines.HEARTBEAT_SECONDS = 6; cli.main()"
    leader, follower = pair("-c", impatient, "biggraph", *flags)
    while not [*tmp_path.glob("run/checkpoints/[0-9]")] and leader.poll() is None:
        time.sleep(0.01)
    follower.send_signal(signal.SIGKILL)
    assert leader.wait(200) != 0 and not (tmp_path / "run/results.json").exists()

    leader, follower = pair("-m", "experiments", "biggraph", *flags[:-1])
    (out, err), (quiet, _) = leader.communicate(timeout=200), follower.communicate(timeout=200)
    assert "Resuming from step" in err and "filtered" in out and "filtered" not in quiet
    lines = (tmp_path / "run/metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == [*range(13, 7 * 13, 13)]


@pytest.mark.parametrize("flags", [["--processes=2"], ["--coordinator=127.0.0.1:1", "--process=0"]])
def test_half_a_request_to_join_is_refused(flags):
    with pytest.raises(latent.InputError, match="--coordinator=HOST:PORT"):
        machines.join(["vae", *flags])
