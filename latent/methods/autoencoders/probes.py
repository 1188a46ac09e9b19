"""How well features serve a classifier with few labels, and clustering."""

import time
import warnings

import numpy as np
from jaxtyping import Float
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score

DRAWS = 5
MAX_CLASSES = 200


def few_labels(rng: np.random.Generator, labels: np.ndarray, each: int) -> np.ndarray:
    """`DRAWS` sets of rows, each with up to `each` of every class."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return np.array([np.hstack([rng.permutation(m)[:each] for m in members]) for _ in range(DRAWS)])


def report(
    train: Float[np.ndarray, "draws n k"],
    train_labels: np.ndarray,
    test: Float[np.ndarray, "m k"],
    test_labels: np.ndarray,
    seed: int,
) -> dict[str, float]:
    """Logistic regression's mean accuracy over the draws, and how k-means fits the labels."""
    unit = np.sqrt(train.var(1).sum(-1).mean()) / 5 or 1  # So that one penalty suits all features.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        began = time.monotonic()
        accuracies = [
            LogisticRegression(max_iter=300).fit(x / unit, y).score(test / unit, test_labels)
            for x, y in zip(train, train_labels, strict=True)
        ]
        probed = time.monotonic()
        classes = len(np.unique(test_labels))
        clusters = KMeans(classes, n_init=DRAWS, random_state=seed).fit_predict(test)
    return {
        "probe_accuracy": float(np.mean(accuracies)),
        "probe_seconds": (probed - began) / len(train),
        "kmeans_nmi": float(normalized_mutual_info_score(test_labels, clusters)),
        "kmeans_seconds": (time.monotonic() - probed) / DRAWS,
    }
