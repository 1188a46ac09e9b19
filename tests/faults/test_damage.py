"""A finished run with a damaged file gives one line that names it."""

import contextlib
import dataclasses
import itertools
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import latent
from experiments import cli
from latent import Embedding, InputError
from latent.io import checksums, runs, vector_folder, vectors
from latent.methods import model as models
from tests.stored import make

pytestmark = pytest.mark.usefixtures("one_device")


@pytest.fixture(autouse=True)
def old_runs(tmp_path, monkeypatch):
    """A run of each method, with no checksums. Saving one again gives it them."""
    with tarfile.open(make.ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def damaged(path, how, place=None):
    whole = path.read_bytes()
    data, place = bytearray(whole), len(whole) * 9 // 10 if place is None else place
    data[place] ^= 1
    path.write_bytes(data if how == "flipped" else whole[:place])
    if how == "missing":
        path.unlink()
    yield
    path.write_bytes(whole)


def openers(name):
    commands = [
        ["query", "run", *make.QUESTIONS[name].split()],
        ["encode", "run", "table.csv"],
        ["export", "run", "out.bin", "--overwrite"],
        ["report", "run"],
    ]
    return [lambda: latent.load("run"), *(lambda c=c: cli.dispatch(c) for c in commands)]


@pytest.mark.parametrize("name", make.CALLS)
def test_every_file_of_every_method(name):
    latent.load(name).save("run")
    paths = {path for path in Path("run").rglob("[!.]*") if path.is_file()}
    for path in paths - {Path("run/report.html"), Path("run/dictionary.txt")}:
        for how in ["cut", "missing"] + ["flipped"] * (path.stem not in ("config", "results")):
            with damaged(path, how):
                for opener in openers(name):
                    with pytest.raises(InputError, match=path.name) as error:
                        opener()
                    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["results.json", "config.json", "dictionary.txt"])
def test_an_edited_record_or_a_lost_view_brings_one_warning(name, caplog):
    latent.load("align").save("run")
    Path("run", name).write_text(Path("run", name).read_text().replace("0.", "1.", 1))
    assert make.query("align") and not caplog.messages
    cli.dispatch(["query", "run", "a1"])
    (line,) = caplog.messages
    assert name in line


def test_damaged_checksums_blame_no_other_file():
    Embedding("ab", np.eye(2)).save("out")
    path = Path("out", checksums.NAME)
    for place in range(path.stat().st_size):
        with damaged(path, "flipped", place), pytest.raises(InputError, match="json is damaged"):
            Embedding.load("out")


@pytest.mark.parametrize("is_mapped", [False, True])
def test_a_flipped_bit_anywhere_in_a_long_table(monkeypatch, is_mapped):
    monkeypatch.setattr(checksums, "BLOCK", 8192)
    monkeypatch.setattr(vector_folder, "MAPPED_BYTES", 0 if is_mapped else 1 << 20)
    whole = Embedding(map(str, range(1000)), np.random.default_rng(0).normal(size=(1000, 13)))
    whole.save("out")
    assert Embedding.load("out").nearest(whole.names) == whole.nearest(whole.names)
    path = Path("out/embeddings.npy")
    for place in [*range(0, path.stat().st_size, 1001), -1]:
        with damaged(path, "flipped", place):
            for read in Embedding.load, vectors.read:
                with pytest.raises(InputError, match=r"embeddings\.npy is damaged"):
                    read("out")
    with damaged(path, "flipped", 30_000):  # A limit reads, and checks, only the first rows.
        np.testing.assert_array_equal(Embedding.load("out", 100).vectors, whole.vectors[:100])
        with pytest.raises(InputError, match="damaged"):
            Embedding.load("out", 600)


def test_a_flipped_bit_in_the_shape_of_an_array_is_noticed_with_no_checksums():
    runs.write_model(Path(), x=np.ones((9000, 3)))
    place = Path("model.npz").read_bytes().index(b"9000")
    with damaged(Path("model.npz"), "flipped", place), pytest.raises(InputError, match="npz"):
        runs.read_model(Path())


def test_a_kill_while_a_run_is_rescored_leaves_it_sound(monkeypatch):
    old = latent.load("align")
    old.save("run")
    Path("run/notes.txt").write_text("the user's own")
    params, record = old.params | {"groups": np.arange(40)}, old.record | {"questions": "new"}
    new = dataclasses.replace(old, params=params, results={"valid_score": 0.5}, record=record)
    numbers = itertools.count()

    def replace(source, target):
        os.replace(source, target)
        shutil.copytree("run", f"killed{next(numbers)}")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        models.store(new, Path("run"), new.write)
    Path("run/notes.txt").unlink()
    for run in "run", *Path().glob("killed*"):
        found = latent.load(run)
        if "questions" not in found.record:
            assert found.results == old.results
        elif found.record["questions"]:
            assert found.results == new.results
