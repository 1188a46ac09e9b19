"""One side of a matrix benchmark as a script: pca|svd MATRIX SOLVER FOLDER [once].

Each side imports only what it needs. With `once` it solves once, in the way that passed before.
"""

import json
import pkgutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

SHAPES = {"small": (1000, 50), "wide": (2000, 50_000), "tall": (2_000_000, 100)}
RANKS = {"mnist": 30, "20newsgroups": 200, "small": 10, "wide": 30, "tall": 10}


def prepare(task: str, name: str, folder: Path) -> None:
    """Stores the matrix, and its singular values in float64."""
    from scipy.sparse.linalg import svds  # noqa: PLC0415
    from sklearn.feature_extraction.text import TfidfVectorizer  # noqa: PLC0415

    from latent.io import documents, examples  # noqa: PLC0415
    from latent.settings import Dense  # noqa: PLC0415

    x: Any
    if name == "20newsgroups":
        texts = [document.text for document in documents.read(name).documents]
        x = TfidfVectorizer(dtype=np.float32).fit_transform(texts)
        scipy.sparse.save_npz(folder / "x.npz", x, compressed=False)
        np.save(folder / "svd.npy", svds(x.astype(float), RANKS[name], tol=1e-3)[1][::-1])
        return
    if name == "mnist":
        x = examples.read(name, Dense()).x[:60_000]
    else:  # Noise with a spectrum that falls as a power.
        x = np.random.default_rng(0).standard_normal(SHAPES[name], np.float32)
        x *= (1 + np.arange(x.shape[1], dtype=np.float32)) ** -0.5
    np.save(folder / "x.npy", x)
    for kind in {task, "pca" if name == "mnist" else task}:
        y = x - x.mean(0, dtype=float) * (kind == "pca")
        gram = y.T @ y if len(y) > y.shape[1] else y @ y.T
        np.save(folder / f"{kind}.npy", np.linalg.eigvalsh(gram)[::-1][: RANKS[name]] ** 0.5)


def solvers(task: str, solver: str, x: Any, k: int) -> list[Callable[[], Any]]:
    """Ways to the singular values, to try in turn: ARPACK gets its loosest fair tolerance."""
    get = pkgutil.resolve_name
    if solver == "latent" and task == "pca":
        fit = get("latent.pca:fit")
        return [lambda: (fit(x, k)[1].variances * (len(x) - 1)) ** 0.5]
    if solver == "latent":
        svd = get("latent:truncated_svd")
        return [lambda: svd(x, k).s]
    decomposition = get("sklearn.decomposition")

    def peer(tol: float) -> Callable[[], Any]:
        if task == "pca":
            return lambda: decomposition.PCA(k, svd_solver=solver, tol=tol).fit(x).singular_values_
        if solver == "arpack":
            return lambda: scipy.sparse.linalg.svds(x, k, tol=tol, rng=0)[1][::-1]
        return lambda: decomposition.TruncatedSVD(k).fit(x).singular_values_

    return [peer(tol) for tol in ((0.9, 0.5, 0.2, 0.05) if solver == "arpack" else (0.0,))]


def main(task: str, name: str, solver: str, scratch: str, once: str = "") -> None:
    folder = Path(scratch)
    if solver == "prepare":
        return prepare(task, name, folder)
    task = "pca" if solver == "covariance_eigh" else task  # scikit-learn has it only there.
    is_dense, truth = (folder / "x.npy").exists(), np.load(folder / f"{task}.npy")
    x = np.load(folder / "x.npy") if is_dense else scipy.sparse.load_npz(folder / "x.npz")

    def timed(solve: Callable[[], Any]) -> tuple[float, float]:
        began = time.perf_counter()
        s = np.asarray(solve())
        return time.perf_counter() - began, float(abs(s / truth - 1).max())

    ways, record = solvers(task, solver, x, RANKS[name]), folder / f"{solver}.json"
    if once:
        ways[json.loads(record.read_text())[-1]]()
        return None
    for solve in ways:
        first, error = timed(solve)
        if error <= 0.01:
            break
    later = [timed(solve)[0]]
    later += [timed(solve)[0] for _ in range(int(np.clip(3 / later[0], 1, 200)))]
    record.write_text(json.dumps([first, min(later), error, ways.index(solve)]))
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
