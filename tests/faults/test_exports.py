import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from experiments import cli
from latent import Embedding
from latent.io import files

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


def test_writers_of_one_file_never_mix(tmp_path, pieces):
    def write(byte):
        with files.atomic(tmp_path / "shared") as stream:
            for _ in range(20):
                stream.write(bytes([byte]) * 10_000)
        found = Path(tmp_path / "shared").read_bytes()
        return len(found), len(set(found))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write, range(24))) == {(200_000, 1)}
    assert not pieces()
