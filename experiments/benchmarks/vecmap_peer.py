"""Artetxe et al. (2018) in plain NumPy, as a script: SOURCE TARGET SOURCE_OUT TARGET_OUT."""

import sys

import numpy as np

WORDS, PATIENCE = 4000, 50


def read(path: str) -> tuple[list[str], np.ndarray]:
    with open(path, encoding="utf-8") as lines:
        rows = [line.split(" ", 1) for line in lines][1:]
    return [row[0] for row in rows], normalize(
        np.array([row[1].split() for row in rows], np.float32)
    )


def normalize(x: np.ndarray) -> np.ndarray:
    x = x / np.linalg.norm(x, axis=1, keepdims=True)
    x -= x.mean(0)
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def induce(similarities: np.ndarray, keep: float, rng: np.random.Generator) -> tuple:
    """The union of both directions by CSLS, and the mean of the best similarities."""
    both = similarities, np.ascontiguousarray(similarities.T)
    crowding = [np.partition(s, -10)[:, -10:].mean(1) for s in both]
    forward, backward = (
        ((s - r / 2) * (rng.random(s.shape, np.float32) < keep)).argmax(1)
        for s, r in zip(both, crowding[::-1], strict=True)
    )
    score = np.mean([s.max(1).mean() for s in both])
    return np.r_[: len(forward), backward], np.r_[forward, : len(backward)], score


def profiles(x: np.ndarray) -> np.ndarray:
    u, s, _ = np.linalg.svd(x, full_matrices=False)
    return normalize(np.sort((u * s) @ u.T))


def main(source: str, target: str, *outputs: str) -> None:
    (source_names, x), (target_names, y), rng = read(source), read(target), np.random.default_rng(0)
    rows, columns, _ = induce(profiles(x[:WORDS]) @ profiles(y[:WORDS]).T, 1, rng)
    keep, best, stale = 0.1, -np.inf, 0
    while stale <= PATIENCE or keep < 1:
        if stale > PATIENCE:
            keep, stale = min(1, 2 * keep), 0
        p, _, qt = np.linalg.svd(x[rows].T @ y[columns])
        rows, columns, score = induce(x[:WORDS] @ p @ qt @ y[:WORDS].T, keep, rng)
        best, stale = (score, 0) if score - best >= 1e-6 else (best, stale + 1)

    def root(z: np.ndarray) -> np.ndarray:
        _, s, vt = np.linalg.svd(z, full_matrices=False)
        return vt.T * s @ vt

    roots = root(x[rows]), root(y[columns])
    x, y = x @ np.linalg.inv(roots[0]), y @ np.linalg.inv(roots[1])
    p, s, qt = np.linalg.svd(x[rows].T @ y[columns])
    for path, names, z, w, r in zip(
        outputs, (source_names, target_names), (x, y), (p, qt.T), roots, strict=True
    ):
        with open(path, "w", encoding="utf-8") as stream:
            print(*z.shape, file=stream)
            for name, row in zip(names, z @ (w * s**0.5) @ w.T @ r @ w, strict=True):
                print(name, " ".join(f"{value:.6g}" for value in row.tolist()), file=stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
