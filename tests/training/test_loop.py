import json
import shutil
import signal

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from latent import Diverged, InputError
from latent.training import checkpointer, devices, loop
from latent.training.job import Job


@pytest.fixture(autouse=True)
def free_checkpoints(monkeypatch):
    monkeypatch.setattr(checkpointer, "MAX_OVERHEAD", np.inf)


def feed(number):
    """Round n has n + 1 steps, each with a batch of four times n + 1."""
    return np.full((number + 1, 4), number + 1.0, np.float32), 10


def add(state, batch, done, axis_name):
    total = jax.lax.psum(batch.sum(), axis_name)
    return {"sum": state["sum"] + total, "done": done}, {"loss": total}


def train(workdir=None, step=add, feed=feed):
    state = {"sum": jnp.zeros(()), "done": jnp.zeros(())}
    return loop.train(
        loop.Task(Job(step, feed, 4, 4, ragged=True), state, None, workdir, checkpoint_seconds=0)
    )


def logged(workdir):
    lines = map(json.loads, (workdir / "metrics.jsonl").read_text().splitlines())
    return [(line["step"], line["loss"]) for line in lines]


WHOLE = [(1, 4), (3, 8), (6, 12), (10, 16)]


def test_every_step_of_every_round_runs_once_from_one_trace(tmp_path):
    chex.clear_trace_counter()
    state, _ = train(tmp_path, chex.assert_max_traces(add, n=1))
    assert state == {"sum": 4 * (1 + 4 + 9 + 16), "done": 15 / 16}
    assert logged(tmp_path) == WHOLE


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_checkpoints_and_the_run_resumes(tmp_path, number):
    def interrupted(round):
        if round == 2:
            signal.raise_signal(number)
        return feed(round)

    handler, state = signal.getsignal(number), {"sum": jnp.zeros(()), "done": jnp.zeros(())}
    with pytest.raises(loop.Interrupted):
        loop.train(loop.Task(Job(add, interrupted, 4, 4, ragged=True), state, workdir=tmp_path))
    assert signal.getsignal(number) == handler
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["2"]
    fed = []
    state, _ = train(tmp_path, feed=lambda round: fed.append(round) or feed(round))
    assert (state["sum"], fed, logged(tmp_path)) == (120, [2, 3], WHOLE)


@pytest.mark.parametrize("fault", ["loss", "state"])
def test_divergence_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, fault):
    def diverging(state, batch, done, axis_name):
        poison = jnp.where(done >= 0.5, jnp.nan, 0)
        state, metrics = add(state, batch, done, axis_name)
        if fault == "loss":
            return state, {"loss": metrics["loss"] + poison}
        return state | {"sum": state["sum"] + poison}, metrics

    with pytest.raises(Diverged, match=f"step 6: the {fault}"):
        train(tmp_path, diverging)
    assert logged(tmp_path) == WHOLE[:2]
    assert train(tmp_path)[0]["sum"] == 120


def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path):
    train(tmp_path)
    shutil.rmtree(tmp_path / "checkpoints/4/default")
    with (tmp_path / "metrics.jsonl").open("a") as stream:
        stream.write('{"step": 1')
    assert train(tmp_path)[0]["sum"] == 120
    assert logged(tmp_path) == WHOLE
    for folder in (tmp_path / "checkpoints").glob("*/default"):
        shutil.rmtree(folder)
    with pytest.raises(InputError, match="No checkpoint"):
        train(tmp_path)


def test_resuming_frees_the_first_state(tmp_path):
    train(tmp_path)
    state = {"sum": jnp.zeros(()), "done": jnp.zeros(())}
    assert (
        loop.train(loop.Task(Job(add, feed, 4, 4, ragged=True), state, workdir=tmp_path))[0]["sum"]
        == 120
    )
    assert state["sum"].is_deleted()


def count(state, batch, done, axis_name):
    return {"steps": state["steps"] + 1, "done": done}, {"loss": state["steps"]}


def counting(rounds, steps, workdir=None, feed=lambda number: None):
    job = Job(count, lambda n: (feed(n), (np.zeros((steps, 4)), 1))[1], rounds, steps)
    state = {"steps": jnp.zeros(()), "done": jnp.zeros(())}
    return loop.train(loop.Task(job, state, workdir=workdir, checkpoint_seconds=99))


def test_an_accelerators_loss_is_read_a_round_late_and_recorded_rightly(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "are_accelerators", lambda: True)
    read = []
    counting(5, 3, tmp_path, lambda _: read.append(len(logged(tmp_path))))
    assert read == [0, 0, 0, 1, 2]  # Round 2 is fed, and round 1 started, before round 0 is read.
    assert logged(tmp_path) == [(3 * n + 3, pytest.approx(3 * n + 1)) for n in range(5)]


@pytest.mark.parametrize(("rounds", "steps"), [(4, 15), (30, 2), (12, 5)])
def test_a_checkpoint_resumes_at_its_step_under_rounds_of_another_length(tmp_path, rounds, steps):
    with pytest.raises(loop.Interrupted):
        counting(12, 5, tmp_path, lambda n: n == 6 and signal.raise_signal(signal.SIGTERM))
    for _ in range(2):
        state, history = counting(rounds, steps, tmp_path)
        assert (state["steps"], state["done"]) == (60, pytest.approx(59 / 60))
        assert [line["step"] for line in history] == [*range(5, 30, 5), *range(30, 61, steps)]


def test_only_a_long_run_saves_its_last_state_before_a_checkpoint_is_due(tmp_path, monkeypatch):
    counting(3, 2, tmp_path / "short")
    monkeypatch.setattr(loop, "SHORT_SECONDS", 0)
    counting(3, 2, tmp_path / "long")
    assert [*tmp_path.glob("*/checkpoints/*")] == [tmp_path / "long/checkpoints/3"]


def test_tensorboard_mirrors_the_metrics_of_a_resumed_run_once(tmp_path):
    def run(feed):
        state = {"sum": jnp.zeros(()), "done": jnp.zeros(())}
        loop.train(
            loop.Task(Job(add, feed, 4, 4, ragged=True), state, None, tmp_path, 0, tensorboard=True)
        )

    with pytest.raises(ZeroDivisionError):
        run(lambda number: feed(number + 0 // (3 - number)))
    run(feed)
    [file], found = (tmp_path / "tensorboard").iterdir(), []
    records = file.read_bytes()
    while records:  # A length and its checksum, then an event and its own.
        size = int.from_bytes(records[:8], "little")
        event, records = Event.FromString(records[12 : 12 + size]), records[16 + size :]
        found += [(event.step, x.simple_value) for x in event.summary.value if x.tag == "loss"]
    assert found == WHOLE
