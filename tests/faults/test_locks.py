"""A workdir on a file system that has no flock."""

import errno
import os

import pytest

from latent import InputError
from latent.io import locks, runs

HOLDER = """
import errno, fcntl, pathlib, time
from latent.io import runs

def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock = flock
with runs.claim(pathlib.Path("run")):
    print("held", flush=True)
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def no_flock(monkeypatch, request):
    def flock(*_):
        raise OSError(getattr(request, "param", errno.ENOSYS), "No locks")

    monkeypatch.setattr("fcntl.flock", flock)


@pytest.mark.parametrize("no_flock", [errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP], indirect=True)
def test_a_workdir_is_held_once_at_a_time(tmp_path):
    for _ in range(2):
        with runs.claim(tmp_path), pytest.raises(InputError, match="in use"), runs.claim(tmp_path):
            pass
    assert os.listdir(tmp_path) == [".latent-run"]


def test_a_kill_frees_the_workdir_at_once(python, tmp_path):
    holder = python("-c", HOLDER)
    try:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(InputError, match="in use"), runs.claim(tmp_path / "run"):
            pass
    finally:
        holder.kill()
        holder.communicate()
    with runs.claim(tmp_path / "run"):
        assert len(os.listdir(tmp_path / "run")) == 2


def test_another_machine_holds_it_only_while_it_renews_its_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.02)
    with runs.claim(tmp_path):
        (lease,) = tmp_path.glob(".latent-run.*")
        monkeypatch.setattr(locks, "_machine", lambda: "other")
        with pytest.raises(InputError, match="in use"), runs.claim(tmp_path):
            pass
    lease.touch()  # As a kill leaves it.
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.1)
    with runs.claim(tmp_path):
        assert not lease.exists()
