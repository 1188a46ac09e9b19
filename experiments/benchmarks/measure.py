"""Runs one side of a benchmark in a process of its own."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from latent.errors import InputError

LATENT = ["-m", __name__.rsplit(".", 2)[0]]
"""Python's arguments for the `latent` command."""

deadline: float | None = None
"""By `time.monotonic`, when any side that is still running is stopped."""

# These pin OpenBLAS to a slower kernel on some machines.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


class Side(NamedTuple):
    name: str
    cost: Cost
    rate: str
    """The steady rate, once reading and compiling are over."""
    quality: dict[str, float | None]


def python(
    arguments: list[str], scratch: Path, executable: str = sys.executable, **environment: str
) -> Cost:
    """The whole of a Python command, with nothing compiled beforehand."""
    inherited = {name: value for name, value in os.environ.items() if name not in _UNSET}
    environment = inherited | {"JAX_COMPILATION_CACHE_DIR": str(scratch / "compiled")} | environment
    # A child's peak memory starts from its parent's, so callers load JAX only afterwards.
    with (scratch / "log.txt").open("w+") as log:
        began = time.monotonic()
        process = subprocess.Popen(
            [executable, *arguments], env=environment, stdout=log, stderr=log
        )
        timer = threading.Timer(deadline and deadline - began, process.kill)  # type: ignore[arg-type]
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds, process.returncode = time.monotonic() - began, status
        if status and deadline and time.monotonic() > deadline:
            raise InputError("The time ran out.")
        if status:
            log.seek(0)
            raise InputError(f"{arguments[1]} failed: {''.join(log.readlines()[-1:])}")
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def results(run: Path) -> dict:
    return json.loads((run / "results.json").read_text())


def peer(arguments: list[str], scratch: Path, **environment: str) -> Cost:
    """A script in the Python that $LATENT_PEER_PYTHON names, whose pins may clash with ours."""
    executable = os.environ.get("LATENT_PEER_PYTHON", sys.executable)
    return python(["-P", *arguments], scratch, executable, **environment)
