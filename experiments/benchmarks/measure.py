"""Runs one side of a benchmark in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from latent.errors import InputError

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
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - began, status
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
