"""PPMI and SVD by SciPy and scikit-learn, as a script: TEXT CONFIG.json FOLDER."""

import collections
import json
import sys
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.utils.extmath import randomized_svd


def main(text: str, config_file: str, folder: str) -> None:
    config = json.loads(Path(config_file).read_text())["config"]
    lines = [line.split() for line in Path(text).read_text("utf-8").splitlines()]
    counts = collections.Counter(word for line in lines for word in line)
    names = [word for word, count in counts.most_common() if count >= config["min_count"]]
    rows, window = {word: row for row, word in enumerate(names)}, config["window"]
    ratio = config["subsample"] * counts.total() / np.array([counts[word] for word in names])
    rng, gap, parts = np.random.default_rng(0), np.full(window, -1, np.int32), []
    for line in lines:
        ids = np.array([rows[word] for word in line if word in rows], np.int32)
        parts += [
            ids[rng.random(len(ids)) < (ratio + np.sqrt(ratio))[ids]] if len(ids) else ids,
            gap,
        ]
    ids, m = np.concatenate(parts), scipy.sparse.csr_array((len(names),) * 2, dtype=np.float32)
    for j in range(1, window + 1):
        real = (ids[j:] >= 0) & (ids[:-j] >= 0)
        decay = {"flat": 1, "linear": (window - j + 1) / window, "harmonic": 1 / j}
        weights = np.full(real.sum(), decay[config["decay"]], np.float32)
        m += scipy.sparse.csr_array((weights, (ids[j:][real], ids[:-j][real])), m.shape)
    m = (m + m.T).tocoo()
    n_i, n_j = m.sum(1), m.sum(0) ** config["smoothing"]
    m.data = np.log(m.data * n_j.sum() / (config["shift"] * n_i[m.row] * n_j[m.col])).clip(0)
    m.eliminate_zeros()
    u, s, _ = randomized_svd(m.tocsr().astype(np.float32), config["dim"], random_state=0)
    np.save(Path(folder, "embeddings.npy"), u * s ** config["power"])
    Path(folder, "names.txt").write_text("\n".join(names), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
