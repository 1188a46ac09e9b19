"""Keeps a second process out of a folder, in a way that a kill does not outlast."""

import contextlib
import hashlib
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError

BEAT_SECONDS = 5.0
LEASE_SECONDS = 60.0
"""A lease from another machine lapses if it is not renewed for this long."""

log = logging.getLogger(__name__)


@contextlib.contextmanager
def held(mark: Path) -> Iterator[None]:
    """Locks the file `mark`; or where the file system has no locks, takes a lease beside it."""
    with mark.open("ab") as stream, contextlib.ExitStack() as stack:
        try:
            _lock(stream.fileno())
        except BlockingIOError as error:
            raise _in_use(mark) from error
        except OSError:
            stack.enter_context(_leased(mark))
        yield


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        raise OSError("Windows has no flock.")
    import fcntl  # noqa: PLC0415

    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def _leased(mark: Path) -> Iterator[None]:
    """Each process writes its own lease before it looks for others, so two never both go on."""
    own = mark.with_name(f"{mark.name}.{_machine()}.{os.getpid()}.{_start(os.getpid())}")
    try:
        own.touch(exist_ok=False)
    except FileExistsError as error:
        raise _in_use(mark) from error
    ended = threading.Event()
    renewing = threading.Thread(target=_renew, args=(own, ended), daemon=True)
    renewing.start()
    try:
        for lease in set(mark.parent.glob(f"{mark.name}.*.*.*")) - {own}:
            if _is_live(lease, own):
                raise _in_use(mark)
            lease.unlink(missing_ok=True)
        yield
    finally:
        ended.set()
        renewing.join()
        own.unlink(missing_ok=True)


def _renew(lease: Path, ended: threading.Event) -> None:
    while not ended.wait(BEAT_SECONDS):
        with contextlib.suppress(OSError):
            lease.touch()


def _is_live(lease: Path, own: Path) -> bool:
    """This machine's processes are looked up. Another's lease is watched until it lapses."""
    machine, process, start = lease.name.split(".")[-3:]
    if machine == _machine():
        return abs(_start(int(process)) - int(start)) <= 2  # A clock that is set shifts it.
    with contextlib.suppress(FileNotFoundError):
        renewed = _renewed(lease)
        left = min(LEASE_SECONDS, renewed + LEASE_SECONDS - _renewed(own))
        if left > 0:
            log.info(f"Waiting up to {left:.0f} s, in case another machine uses {lease.parent}.")
        deadline = time.monotonic() + left
        while time.monotonic() < deadline and _renewed(lease) == renewed:
            time.sleep(BEAT_SECONDS / 10)
        return _renewed(lease) != renewed
    return False


def _renewed(lease: Path) -> float:
    with lease.open("rb") as stream:  # Opening makes NFS ask its server.
        return os.fstat(stream.fileno()).st_mtime


def _machine() -> str:
    """Containers may share a host's name, and yet not see each other's processes."""
    processes = Path("/proc/self/ns/pid")
    name = f"{socket.gethostname()} {processes.exists() and processes.stat().st_ino}"
    return hashlib.sha256(name.encode()).hexdigest()[:12]


def _start(process: int) -> int:
    """When a process began, which tells it from a later one of its number; 0 if it has ended."""
    import psutil  # noqa: PLC0415

    with contextlib.suppress(psutil.NoSuchProcess):
        if (found := psutil.Process(process)).status() != psutil.STATUS_ZOMBIE:
            return round(found.create_time())
    return 0


def _in_use(mark: Path) -> InputError:
    return InputError(f"{mark.parent} is in use by another run.")
