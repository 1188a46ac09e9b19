"""Scores node vectors: on predicting labels, and on telling held-out edges from non-edges."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array

from ... import search
from ...graphs import adjacency, components

Vectors = Float[np.ndarray, "n dim"]
Marks = Bool[np.ndarray, "n classes"]
Pairs = Int[np.ndarray, "m 2"]

SHARES = {0.1: 3, 0.5: 5, 0.9: 3}
"""The shares of nodes whose labels are known, each with its number of splits."""

MAX_CLASSES, MAX_NODES = 100, 50_000

_BLOCK = 1 << 18
"""About how many neighbours are looked up at a time."""


class Classifier(NamedTuple):
    weights: Float[np.ndarray, "dim classes"]
    bias: Float[np.ndarray, " classes"]

    def __call__(self, x: Vectors) -> Float[np.ndarray, "n classes"]:
        return x @ self.weights + self.bias


def logistic_regression(x: Vectors, y: Marks, tol: float = 3e-3) -> Classifier:
    """One-vs-rest, minimising sum_i loss_i + |w|^2 / 2 as scikit-learn does by default.

    All classes step together. Each is preconditioned by the Hessian that it would have if its
    current curvature were spread evenly over the examples, and a line search sets its step.
    """
    mean, targets = x.mean(0), y.astype(np.float32)
    spectrum, rotation = np.linalg.eigh((x - mean).T @ (x - mean))
    features = np.hstack([(x - mean) @ rotation, np.ones((len(x), 1), np.float32)])
    spectrum = np.array([*spectrum.clip(0), len(x)], np.float32)
    penalty = np.array([1] * len(mean) + [0.01], np.float32)  # A class may have no examples.
    w = np.zeros((len(spectrum), y.shape[1]), np.float32)
    w[-1] = np.log((y.sum(0) + 0.5) / ((~y).sum(0) + 0.5))
    logits, direction, previous = features @ w, 0 * w, None
    for _ in range(300):
        p = 1 / (1 + np.exp(-logits.clip(-30, 30)))
        gradient, curvature = features.T @ (p - targets) + penalty[:, None] * w, p * (1 - p)
        descent = gradient / (np.outer(spectrum, curvature.mean(0)) + penalty[:, None])
        progress = (gradient * descent).sum(0) + 1e-20
        if progress.max() < tol:
            break
        beta = (
            0
            if previous is None
            else ((progress - (gradient * previous[0]).sum(0)) / previous[1]).clip(0)
        )
        direction, previous = beta * direction - descent, (descent, progress)
        change = features @ direction
        second = (curvature * change * change).sum(0) + penalty @ direction**2 + 1e-20
        limit = 3 / (abs(change).max(0) + 1e-20)  # Beyond it the curvature is no guide.
        step = (-(gradient * direction).sum(0) / second).clip(-limit, limit)
        w += step * direction
        logits += step * change
    weights = rotation @ w[:-1]
    return Classifier(weights, w[-1] - mean @ weights)


def f1(scores: Float[np.ndarray, "n classes"], y: Marks) -> tuple[float, float]:
    """Micro- and macro-F1, when each node is given as many labels as it truly has."""
    predicted = np.argsort(np.argsort(-scores, 1), 1) < y.sum(1, keepdims=True)
    right, total = (predicted & y).sum(0), predicted.sum(0) + y.sum(0)
    return float(2 * right.sum() / total.sum()), float(np.mean(2 * right / np.maximum(total, 1)))


def classification(vectors: Vectors, labels: csr_array, seed: int) -> dict[str, float]:
    """Means over random splits. A fixed tenth of the nodes is scored for `valid_score` alone."""
    rng = np.random.default_rng(seed)
    largest = np.argsort(-labels.sum(0), kind="stable")[:MAX_CLASSES]
    nodes = rng.permutation(np.flatnonzero(labels[:, largest].sum(1)))[:MAX_NODES]
    x, y = vectors[nodes], labels[nodes][:, largest].toarray()
    results = {"label_coverage": float(y.sum() / labels.nnz)}
    for share, splits in SHARES.items():
        tested, validated = [], []
        for _ in range(splits):
            known, rest = np.split(rng.permutation(len(x)), [max(1, int(share * len(x)))])
            scores, is_test = logistic_regression(x[known], y[known])(x[rest]), rest >= len(x) // 10
            tested += [f1(scores[is_test], y[rest[is_test]])] if is_test.any() else []
            validated += [f1(scores[~is_test], y[rest[~is_test]])[0]] if not is_test.all() else []
        suffix = "" if share == 0.5 else f"_at_{share:.0%}".replace("%", "_percent")
        if tested:
            results[f"micro_f1{suffix}"], results[f"macro_f1{suffix}"] = np.mean(tested, 0).tolist()
        if validated and not suffix:
            results["valid_score"] = float(np.mean(validated))
    return results


def auc(true: Float[np.ndarray, " m"], false: Float[np.ndarray, " k"]) -> float:
    """How often a true pair outscores a false one. A tie counts as half."""
    false = np.sort(false)
    return float(
        (false.searchsorted(true) + false.searchsorted(true, "right")).mean() / 2 / len(false)
    )


def non_edges(
    rng: np.random.Generator, edges: Pairs, nodes: int, count: int, known: int = 0
) -> Pairs:
    """Up to `count` uniform pairs that have no edge either way, but could have been held out.

    So they lie in one component, on its two sides if it is bipartite, and not both among the first
    `known` nodes. Other pairs would be easy to tell from edges, even in a random graph.
    """
    # In a double cover, a node meets the twins of those that a walk of odd length leads to.
    cover = np.vstack([edges, edges[:, ::-1]]) + np.array([[0, nodes]])
    own, twins = components.labels(adjacency.matrix(cover, 2 * nodes, directed=True)).reshape(2, -1)
    order = np.argsort(twins, kind="stable")
    first, last = (twins[order].searchsorted(own, side) for side in ("left", "right"))
    choices = (last - first) * (np.arange(nodes) >= known)
    u = rng.choice(nodes, 4 * count, p=choices / choices.sum())
    pairs = np.stack([u, order[rng.integers(first[u], last[u])]], 1)
    keys, taken = (np.sort(x, 1).astype(np.int64) @ [nodes, 1] for x in (pairs, edges))
    return pairs[(pairs[:, 0] != pairs[:, 1]) & ~np.isin(keys, taken)][:count]


def common_neighbours(a: csr_array, pairs: Pairs) -> Int[np.ndarray, " m"]:
    """In a symmetric `a`. Those of the end that has fewer are looked up at the other end."""
    n, degrees = a.shape[0], np.diff(a.indptr)
    keys = np.sort(np.repeat(np.arange(n, dtype=np.int64) * n, degrees) + a.indices)
    pairs = np.take_along_axis(pairs, degrees[pairs].argsort(1), 1).astype(np.int64)
    blocks = np.cumsum(degrees[pairs[:, 0]]) // _BLOCK
    counts = []
    for block in np.split(pairs, 1 + np.flatnonzero(np.diff(blocks))):
        pair, neighbours = a[block[:, 0]].nonzero()
        wanted = block[pair, 1] * n + neighbours
        is_common = keys.take(keys.searchsorted(wanted), mode="clip") == wanted
        counts.append(np.bincount(pair[is_common], minlength=len(block)))
    return np.concatenate(counts)


def links(
    vectors: Vectors, train: Pairs, valid: Pairs, test: Pairs, seed: int, known: int = 0
) -> dict[str, float]:
    """AUC on edges that training never saw, by a classifier on elementwise products of vectors.

    It learns from training edges. Beside it stand the plain cosine, and the common neighbours in
    the graph that was trained on. No edge between the first `known` nodes is used.
    """
    if not (len(valid) and len(test)):
        return {}
    rng, n = np.random.default_rng(seed), len(vectors)
    false = non_edges(rng, np.vstack([train, valid, test]), n, 30_000, known)
    if len(false) < 3:
        return {}
    taught, false_valid, false_test = np.array_split(false, 3)
    true = train[train.max(1) >= known]
    lessons = np.vstack([true[rng.permutation(len(true))[: len(taught)]], taught])
    unit, a = search.unit(vectors), adjacency.matrix(train, n)

    def products(pairs: Pairs, x: Vectors = vectors) -> Vectors:
        return x[pairs[:, 0]] * x[pairs[:, 1]]

    is_edge = np.arange(len(lessons))[:, None] < len(lessons) - len(taught)
    classifier = logistic_regression(products(lessons), is_edge)
    scores = {
        "link_auc": lambda pairs: classifier(products(pairs))[:, 0],
        "cosine_link_auc": lambda pairs: products(pairs, unit).sum(1),
        "common_neighbours_link_auc": lambda pairs: common_neighbours(a, pairs),
    }
    results = {name: auc(score(test), score(false_test)) for name, score in scores.items()}
    return results | {"valid_link_auc": auc(*map(scores["link_auc"], (valid, false_valid)))}
