"""What ranking a knowledge graph's test edges at random would score."""

import numpy as np

from ...report.stored import StoredRun


def ranking(run: StoredRun) -> dict[str, float]:
    """Expected filtered figures; none if the candidates were sampled or the graph is large."""
    if "test_filtered_mrr" not in run.results:
        return {}
    types, edges, test = map(run.array, ("types", "edges", "test"))
    if types is None or edges is None or test is None or not len(test):
        return {}
    places = np.concatenate([_places(types, edges, test, side) for side in (0, 2)])
    harmonic = np.cumsum(1 / np.arange(1, places.max() + 1))
    expected = {"mrr": harmonic[places - 1] / places, "mean_rank": (places + 1) / 2}
    expected |= {f"hits_at_{k}": np.minimum(k / places, 1) for k in (1, 3, 10)}
    return {f"chance_test_filtered_{name}": float(x.mean()) for name, x in expected.items()}


def _places(types: np.ndarray, edges: np.ndarray, test: np.ndarray, gap: int) -> np.ndarray:
    """How many ranks each true entity could take: those of its type, less the other answers."""
    shape = len(types), int(edges[:, 1].max()) + 1, int(types.max()) + 1
    known, asked = (
        np.ravel_multi_index((rows[:, 2 - gap], rows[:, 1], types[rows[:, gap]]), shape)
        for rows in (edges, test)
    )
    known.sort()
    answers = known.searchsorted(asked, "right") - known.searchsorted(asked)
    return np.maximum(np.bincount(types)[types[test[:, gap]]] - answers + 1, 1)
