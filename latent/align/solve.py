"""From two normalised spaces to a map, and whether to believe it."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from .. import draws
from ..search import dot, top_k, unit
from .hubs import standing
from .maps import Map, Sources, Square, Targets, reweighted
from .matching import Pairs, induce
from .self_learning import SCHEDULE, self_learn

LEAST_AGREEMENT = 0.5
_JUDGED = 2000
_CHANCE = 0.95
"""The `standing` of unrelated spaces after a search, which makes hubs and so lowers it from 1."""


class Verdict(NamedTuple):
    """Unrelated spaces fail one of two tests.

    In many dimensions a rotation can fit noise, but each search fits it differently. In few,
    searches may agree on matching the spaces' outlines, but then no match stands out.
    """

    rotation: Square
    agreement: float
    """The most words that another search translates as the best one does, as a share."""
    standing: float
    searches: int
    aligned: bool


def restarted(seed: int, x: Sources, y: Targets, rotation: Square, most: int = 6) -> Verdict:
    """Self-learns from `rotation` until the best search so far is confirmed by another.

    Two searches of one stage settle most cases, so only later ones go through them all.
    """
    found: list[tuple[float, Square, np.ndarray]] = []
    for number in range(most):
        key = jax.random.wrap_key_data(draws.key(seed, number), impl="threefry2x32")
        w = self_learn(key, x, y, rotation, SCHEDULE if number >= 2 else SCHEDULE[:1])[0]
        for _ in range(3):
            w, score, targets = _settled(x, y, w)
        found.append((float(score), w, np.asarray(targets)))
        (_, w, best), *others = sorted(found, key=lambda search: -search[0])
        agreement = max((float(np.mean(best == other)) for *_, other in others), default=0.0)
        height = standing(np.asarray(_turned(x, w))[:_JUDGED], np.asarray(y))
        aligned = (
            agreement >= LEAST_AGREEMENT and height > _CHANCE + 3 / min(len(x), _JUDGED) ** 0.5
        )
        if aligned:
            break
    return Verdict(w, agreement, height, len(found), aligned)


def _settled(x: Sources, y: Targets, w: Square) -> tuple[Square, jax.Array, jax.Array]:
    """A round with every candidate: the rotation, its pairs' mean cosine, each x's partner."""
    return _fitted_to(induce(_turned(x, w), y), x, y)


@jax.jit
def _fitted_to(pairs: Pairs, x: Sources, y: Targets) -> tuple[Square, jax.Array, jax.Array]:
    w = pairs.rotation(x, y)
    cosines = (_turned(x, w)[pairs.sources] * y[pairs.targets]).sum(1)
    return w, cosines.mean(), pairs.targets[: len(x)]


@jax.jit
def _turned(x: Sources, w: Square) -> jax.Array:
    return dot(x, w.T)


def carries_over(seed: int, x: Sources, y: Targets, pairs: Pairs) -> bool:
    """Whether a rotation from most of the `pairs` translates a fair share of the others."""
    sources = np.random.default_rng(seed).permutation(np.unique(pairs.sources))
    is_held = np.isin(pairs.sources, sources[: min(500, len(sources) // 5)])
    if is_held.sum() < 5:
        return False
    held, kept = (Pairs(*(ids[rows] for ids in pairs)) for rows in (is_held, ~is_held))
    best = top_k(x[held.sources] @ np.asarray(kept.rotation(x, y)), np.asarray(y), 1)[1][:, 0]
    return bool((best == held.targets).sum() >= max(5, is_held.sum() * (0.05 + 5 / len(y))))


def mutual(x: Sources, y: Targets) -> Pairs:
    """The pairs that are each other's best by CSLS, in a shared space."""
    sources, targets = jax.device_get(induce(x, y))
    forward, backward = targets[: len(x)], sources[len(x) :]
    rows = np.flatnonzero(backward[forward] == np.arange(len(x)))
    return Pairs(rows, forward[rows])  # type: ignore[arg-type]


def refined(
    x: Sources,
    y: Targets,
    start: Map,
    given: Pairs,
    sizes: Iterator[int],
    whiten: bool,
    power: float,
) -> Pairs:
    """The `given` pairs, with the mutual ones among the first n rows, for each n of `sizes`.

    Each round after the first uses the map that fits the pairs of the round before.
    """
    x, y, pairs = np.asarray(x), np.asarray(y), given  # type: ignore[assignment]
    for number, n in enumerate(sizes):
        found = fitted(x, y, pairs, whiten, power) if number else start
        pairs = joined(given, mutual(unit(x[:n] @ found.source), unit(y[:n] @ found.target)))
    return pairs


def joined(given: Pairs, new: Pairs) -> Pairs:
    """The `given` pairs always count, and their words take no other partner."""
    is_free = ~np.isin(new.sources, given.sources) & ~np.isin(new.targets, given.targets)
    return Pairs(*(np.r_[old, ids[is_free]] for old, ids in zip(given, new, strict=True)))


def fitted(x: Sources, y: Targets, pairs: Pairs, whiten: bool, power: float) -> Map:
    return reweighted(x[np.asarray(pairs.sources)], y[np.asarray(pairs.targets)], whiten, power)
