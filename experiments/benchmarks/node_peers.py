"""PecanPy and dense SciPy, as a script that needs no latent: CASE FOLDER."""

import json
import os
import sys
from pathlib import Path

import numpy as np


def pecanpy(edges: Path, config: dict) -> np.ndarray:
    """In its fastest mode for p and q, for one pass over its walks."""
    from pecanpy import pecanpy  # noqa: PLC0415

    is_first_order = config["p"] == config["q"] == 1
    mode = pecanpy.FirstOrderUnweighted if is_first_order else pecanpy.SparseOTF
    graph = mode(config["p"], config["q"], workers=len(os.sched_getaffinity(0)))
    graph.read_edg(str(edges), weighted=False, directed=False)
    vectors = graph.embed(config["dim"], config["walks"], config["length"], config["window"])
    return vectors[np.argsort([int(node) for node in graph.nodes])]


def scipy_netmf(edges: Path, config: dict) -> np.ndarray:
    import scipy.sparse  # noqa: PLC0415
    from scipy.sparse.linalg import eigsh, svds  # noqa: PLC0415

    pairs, window = np.loadtxt(edges, np.int32), config["window"]
    a = scipy.sparse.csr_array((np.ones(len(pairs), np.float32), pairs.T), (pairs.max() + 1,) * 2)
    degrees = (a + a.T).sum(1)
    roots = scipy.sparse.diags_array(degrees**-0.5)
    values, vectors = eigsh(roots @ (a + a.T) @ roots, config["rank"], which="LA", tol=0.01)
    sums = np.maximum(0, sum(values**r for r in range(1, window + 1)))
    x = roots @ vectors * np.sqrt(sums * degrees.sum() / (window * config["negatives"]))
    m = x @ x.T
    u, s, _ = svds(np.log(np.maximum(m, 1, out=m), out=m), config["dim"], tol=0.2)
    return u * np.sqrt(s)


if __name__ == "__main__":
    case, folder = sys.argv[1], Path(sys.argv[2])
    settings = json.loads((folder / "run/config.json").read_text())["config"]
    np.save(
        folder / "peer.npy",
        (scipy_netmf if case == "netmf" else pecanpy)(folder / "edges.tsv", settings),
    )
