"""The real matrices in a MATLAB file of version 4 to 7.

SciPy's reader is compiled code that trusts the file, and a damaged one can crash it. So this
module runs as a program of its own, which turns the file into plain arrays. Nothing is pickled.
"""

import io
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

_NOT_NUMBERS = ("cell", "struct", "object", "char", "function", "opaque")


def arrays(data: bytes) -> dict[str, Any]:
    """By name. Of structures only SuiteSparse's is read; cells, text and complex numbers never."""
    child = subprocess.run([sys.executable, "-P", __file__], input=data, capture_output=True)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "a crash"
        raise ValueError(f"it is damaged, or newer than version 7 ({cause:.80}). Save it with -v7.")
    parts = np.load(io.BytesIO(child.stdout), allow_pickle=False)
    found = {}
    for number, name in enumerate(parts["names"].tolist()):
        found[name] = parts[f"values{number}"]
        if f"coords{number}" in parts:
            entries = found[name], tuple(parts[f"coords{number}"])
            found[name] = scipy.sparse.coo_array(entries, tuple(parts[f"shape{number}"]))
    return found


def _matrices(stream: io.BytesIO) -> Iterator[tuple[str, Any]]:
    from scipy.io import loadmat, whosmat  # noqa: PLC0415

    listed = whosmat(stream)
    if ("Problem", (1, 1), "struct") in listed:
        yield "A", loadmat(stream, variable_names=["Problem"])["Problem"]["A"][0, 0]
        return
    names = [name for name, _, kind in listed if kind not in _NOT_NUMBERS and name[:2] != "__"]
    loaded = loadmat(stream, variable_names=names)
    yield from ((name, loaded[name]) for name in names if loaded[name].dtype.kind in "biuf")


def _main() -> None:
    """From a MATLAB file on standard input, to an `.npz` on standard output."""
    found = dict(_matrices(io.BytesIO(sys.stdin.buffer.read())))
    parts: dict[str, Any] = {"names": np.array(list(found), str)}
    for number, x in enumerate(found.values()):
        if scipy.sparse.issparse(x):
            if x.format == "csc":
                x.check_format()
            x = x.tocoo()
            parts |= {f"coords{number}": x.coords, f"shape{number}": x.shape}
            x = x.data
        parts[f"values{number}"] = x.astype(x.dtype.newbyteorder("="), copy=False)
    np.savez(sys.stdout.buffer, **parts)


if __name__ == "__main__":
    _main()
