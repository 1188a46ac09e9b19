import errno
import itertools
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import latent
from experiments import cli
from latent import Embedding
from latent.io import writing

OLD = Embedding(["a", "b"], np.eye(2))
NEW = Embedding(["c" * 600, "d" * 600], np.ones((2, 40)))


@pytest.fixture(autouse=True)
def source(tmp_path):
    NEW.save(tmp_path / "new")


def holds(path, embedding):
    found = Embedding.load(path)
    return found.names == embedding.names and np.array_equal(found.vectors, embedding.vectors)


def test_kills_during_an_export_leave_the_old_file_and_one_piece(faulty, pieces):
    OLD.save("out.bin")
    command = "export", "new", "out.bin", "--overwrite"
    for _ in range(2):
        process = faulty("kill", *command, at="out.bin$")
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert holds("out.bin", OLD) and len(pieces()) == 1
    cli.dispatch(list(command))
    assert holds("out.bin", NEW) and not pieces()


def test_a_killed_export_to_a_new_folder_can_be_repeated(faulty, pieces):
    faulty("kill", "export", "new", "out", at="^out|/out/").communicate()
    assert pieces()
    cli.dispatch(["export", "new", "out"])
    assert holds("out", NEW) and not pieces()


@pytest.mark.parametrize(
    ("name", "most"),
    [("out.txt.gz", 20), ("out", 200), ("out", 1000)],
    ids=["file", "rows", "names"],
)
def test_a_full_disk_during_an_export(faulty, pieces, name, most):
    OLD.save(name)
    process = faulty(most, "export", "new", name, "--overwrite")
    (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert name in line and line.endswith("cannot be written: File too large")
    assert holds(name, OLD) and not pieces()


@pytest.fixture(scope="module")
def graphs(tmp_path_factory, one_device):
    """Two runs with equal counts of entities and relations, and no name in common."""
    folder = tmp_path_factory.mktemp("graphs")
    for seed, age in enumerate(["old", "new"]):
        facts = [(f"{age}{i}", f"{age}-r{i % 2}", f"{age}{i * 7 % 20}") for i in range(20)]
        latent.fit.biggraph(facts, dim=4, epochs=1, seed=seed).save(folder / age)
    return folder


def shown(folder):
    found = (path for path in Path(folder).rglob("*") if path.suffix != ".partial")
    return {path.relative_to(folder): path.read_bytes() for path in found if path.is_file()}


@pytest.mark.parametrize("name", ["out", "out.txt"])
def test_an_overwrite_that_stops_at_any_point_mixes_nothing(graphs, tmp_path, monkeypatch, name):
    def export(age, folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        cli.dispatch(["export", str(graphs / age), str(tmp_path / folder / name), "--overwrite"])
        return shown(tmp_path / folder)

    old, new = export("old", "before"), export("new", "after")
    for point in range(2 * len(old)):
        export("old", "failed")
        calls, killed = itertools.count(), tmp_path / f"killed{point}"

        def fail(source, target, calls=calls, point=point, killed=killed):
            if next(calls) == point:
                shutil.copytree(tmp_path / "failed", killed)  # What a kill would leave.
                raise OSError(errno.EIO, "Input/output error")
            os.replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", fail)
            with pytest.raises(OSError, match=r"out.* cannot be written: Input/output"):
                export("new", "failed")
        assert shown(tmp_path / "failed") == old
        assert shown(killed).items() <= old.items() or shown(killed).items() <= new.items()
        assert export("new", killed.name) == new and not list(killed.rglob("*.partial"))


def test_old_relations_are_not_left_beside_another_export(graphs, tmp_path):
    cli.dispatch(["export", str(graphs / "old"), str(tmp_path / "out.txt")])
    with pytest.raises(latent.InputError, match=r"out-relations\.txt goes with the old"):
        cli.dispatch(["export", str(tmp_path / "new"), str(tmp_path / "out.txt"), "--overwrite"])


@pytest.mark.parametrize(
    "command",
    [
        "pca --workdir=URL",
        "sweep pca --grid=dim=1,2 --workdir=URL",
        "tour --workdir=URL",
        "export new URL",
        "export new URL.txt",
        "encode new new URL.csv",
        "report RUN --output=URL.html",
    ],
)
def test_a_url_is_no_output_of_a_command(graphs, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    words = command.replace("URL", "gs://bucket/x").replace("RUN", str(graphs / "old")).split()
    with pytest.raises(latent.InputError, match=r"^gs://bucket/x.* Mount the bucket"):
        cli.dispatch(words)
    assert os.listdir() == ["new"]


@pytest.mark.parametrize("url", ["s3://bucket/x", Path("s3://bucket/x")])
def test_a_url_is_no_output_of_a_call(graphs, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    for write in (
        NEW.save,
        latent.load(graphs / "old").save,
        lambda x: latent.fit.pca([], workdir=x),
    ):
        with pytest.raises(latent.InputError, match=r"^s3://bucket/x.* Mount the bucket"):
            write(url)
    assert os.listdir() == ["new"]


def test_writers_of_one_file_never_mix(tmp_path, pieces):
    def write(byte):
        with writing.atomic(tmp_path / "shared") as stream:
            for _ in range(20):
                stream.write(bytes([byte]) * 10_000)
        found = Path(tmp_path / "shared").read_bytes()
        return len(found), len(set(found))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write, range(24))) == {(200_000, 1)}
    assert not pieces()
