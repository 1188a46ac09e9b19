"""After each fault, the same call ends with the bits of an unbroken run."""

import errno
import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import latent

SETTINGS = {"dim": 64, "epochs": 4, "checkpoint_seconds": 0, "evaluation": ""}
CHECKPOINT = r"checkpoints/\d+$"


@pytest.fixture(scope="module")
def whole(topics_file, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("whole") / "run"
    latent.fit.word2vec(topics_file, workdir=workdir, **SETTINGS)
    return workdir


@pytest.fixture
def command(topics_file):
    flags = (f"--config.{name}={value}" for name, value in SETTINGS.items())
    return "word2vec", f"--config.data={topics_file}", "--workdir=run", *flags


@pytest.fixture
def resume(topics_file, whole, tmp_path, pieces, caplog):
    def check():
        with caplog.at_level("INFO", "latent"):
            latent.fit.word2vec(topics_file, workdir=tmp_path / "run", **SETTINGS)
        assert "Resuming" in caplog.text
        np.testing.assert_array_equal(*(latent.load(r).params for r in (tmp_path / "run", whole)))
        assert losses(tmp_path / "run") == losses(whole)
        assert not pieces()

    return check


@pytest.fixture
def unfinished(whole, tmp_path):
    """A run that stopped after its last checkpoint."""
    shutil.copytree(whole, tmp_path / "run")
    for name in ("results.json", "model.npz", "embeddings.npy", "names.txt"):
        (tmp_path / "run" / name).unlink()
    return tmp_path / "run"


def losses(run):
    return [json.loads(line)["loss"] for line in (run / "metrics.jsonl").read_text().splitlines()]


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("[!.]*") if path.is_file()}


def test_a_second_run_is_kept_out_and_a_kill_during_a_checkpoint_loses_only_that(
    faulty, command, topics_file, pieces, resume
):
    first = faulty("wait", *command, at=CHECKPOINT, earlier=1)
    try:
        assert first.stdout.readline() == "waiting\n"
        before = contents(Path("run"))
        with pytest.raises(latent.InputError, match="run is in use"):
            latent.fit.word2vec(topics_file, workdir="run", **SETTINGS)
        assert contents(Path("run")) == before
    finally:
        first.kill()
        first.communicate()
    assert first.returncode == -signal.SIGKILL and pieces()
    resume()


def test_a_full_disk_during_a_checkpoint(faulty, command, resume):
    process = faulty(16_000, *command, at=CHECKPOINT)
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert "Traceback" not in errors, errors
    assert errors.splitlines()[-1].startswith("latent: ") and len(errors.splitlines()[-1]) < 300
    resume()


def test_a_full_disk_while_a_run_is_stored(unfinished, topics_file, monkeypatch, pieces, resume):
    replace = Path.replace
    for name in ("model.npz", "names.txt", "results.json"):

        def fail(piece, path, name=name):
            if path.name == name:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(piece, path)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", fail)
            with pytest.raises(OSError, match=f"{name} cannot be written: No space left"):
                latent.fit.word2vec(topics_file, workdir=unfinished, **SETTINGS)
        with pytest.raises(latent.InputError, match="not finished"):
            latent.load(unfinished)
        assert not pieces()
    resume()


@pytest.mark.parametrize("damage", ["cut", "one wrong byte"])
def test_a_damaged_newest_checkpoint(unfinished, damage, resume, caplog):
    newest = max((unfinished / "checkpoints").iterdir(), key=lambda path: int(path.name))
    largest = max(filter(Path.is_file, newest.rglob("*")), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 4] ^= 0x10
    largest.write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    resume()
    assert "damaged" in caplog.text


def test_changed_input_under_an_unfinished_run(unfinished, topics_file, tmp_path, resume):
    before = contents(unfinished)
    (tmp_path / "changed.txt").write_text(topics_file.read_text().replace("t0w0", "t0w1", 1))
    with pytest.raises(latent.InputError, match="other input"):
        latent.fit.word2vec(tmp_path / "changed.txt", workdir=unfinished, **SETTINGS)
    assert contents(unfinished) == before
    resume()


@pytest.mark.parametrize(
    ("method", "settings"), [("word2vec", {}), ("biggraph", {}), ("biggraph", {"partitions": 2})]
)
def test_a_name_that_cannot_be_stored_is_refused_before_training(method, settings, tmp_path):
    rows = [["a\rb", "r", f"n{i}"] for i in range(60)]
    with pytest.raises(latent.InputError, match=r"cannot hold the name 'a|several lines"):
        getattr(latent.fit, method)(rows, workdir=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
