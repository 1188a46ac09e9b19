"""Scores word vectors: on analogies, on similarity ratings, and on held-out text.

Names are matched without regard to case, and the most frequent form of a word stands for it.
"""

import logging
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ... import search
from ...errors import InputError
from ...io import datasets, files, questions
from ...io.questions import Analogies, Questions, Ratings
from ...splits import HeldOut
from ..model import Results

Vectors = Float[np.ndarray, "names dim"]

ANALOGY_WORDS = 30_000

log = logging.getLogger(__name__)


class Measured(NamedTuple):
    value: float | None
    """None if too few questions could be asked."""
    asked: int
    total: int


def benchmarks(evaluation: str | None) -> Questions:
    """Only faulty files that the user asked for stop a run."""
    at_hand, found = datasets.root() / "word-eval", []
    try:
        if evaluation is None and at_hand.exists():
            return questions.read(files.find(at_hand))
        found = datasets.find(evaluation) if evaluation else []
    except InputError as error:
        log.warning("Going on without evaluation. %s", error)
    return questions.read(found)


def analogies(
    names: Sequence[str],
    vectors: Vectors,
    sections: Analogies,
    method: str = "3cosadd",
    words: int = ANALOGY_WORDS,
) -> dict[str, Measured]:
    """The share of a : b :: c : d in which d ranks first, once a, b and c are set aside.

    Answers come from the first `words` names. A question with any other word is not asked.
    """
    rows = _rows(names[:words])
    same_word = np.array([rows[name.casefold()] for name in names[:words]])
    ids = np.array([[rows.get(w.casefold(), -1) for w in q] for s in sections.values() for q in s])
    ids = ids.reshape(-1, 4).astype(int)
    asked, right = (ids >= 0).all(1), np.zeros(len(ids), bool)
    if asked.any():
        abc, unit = ids[asked, :3], search.unit(vectors[:words])
        k = int(3 * np.bincount(same_word).max() + 1)
        best = same_word[search.top_k(unit[abc], unit, k, search.ANALOGY_SCORES[method])[1]]
        allowed = (best[:, :, None] != abc[:, None, :]).all(-1)
        answers = best[np.arange(len(best)), allowed.argmax(1)]
        right[asked] = (answers == ids[asked, 3]) & allowed.any(1)
    cuts = np.cumsum([len(rows) for rows in sections.values()])[:-1]
    parts = zip(sections, np.split(right, cuts), np.split(asked, cuts), strict=False)
    return {name: _accuracy(int(r.sum()), int(a.sum()), len(a)) for name, r, a in parts}


def similarity(names: Sequence[str], vectors: Vectors, ratings: Ratings) -> Measured:
    """Spearman's rank correlation between cosine and rating, over the pairs that are known."""
    rows = _rows(names, {word.casefold() for a, b, _ in ratings for word in (a, b)})
    known = [
        (rows[a.casefold()], rows[b.casefold()], rating)
        for a, b, rating in ratings
        if a.casefold() in rows and b.casefold() in rows
    ]
    if len(known) < 2:
        return Measured(None, len(known), len(ratings))
    first, second, rated = map(np.array, zip(*known, strict=True))
    cosines = np.vecdot(search.unit(vectors[first]), search.unit(vectors[second]))
    ranks = np.stack([_ranks(cosines), _ranks(rated)])
    value = float(np.corrcoef(ranks)[0, 1]) if ranks.std(1).all() else None
    return Measured(value, len(known), len(ratings))


def held_out(vectors: Vectors, held: HeldOut, counts: Int[np.ndarray, " names"]) -> float | None:
    """How often a held-out token is nearer to its own contexts than another held-out token is.

    The rarest quarter is asked, or 500 if that is more: common words test grammar, not meaning.
    Candidates are drawn as the targets are, so frequency alone earns nothing. Chance is 0.5.
    """
    if not len(held.targets):
        return None
    seen, share = counts[held.targets], np.clip(500 / len(held.targets), 0.25, 1)
    asked = np.flatnonzero(seen <= np.quantile(seen, share))
    targets, contexts = held.targets[asked], held.contexts[asked].reshape(len(asked), -1)
    used, places = np.unique(np.c_[targets, contexts], return_inverse=True)
    mean = search.unit(vectors[held.targets]).mean(0, keepdims=True)
    centred = search.unit(search.unit(vectors[used]) - mean) * (used >= 0)[:, None]
    own_places, *columns = places.reshape(len(targets), -1).T
    words, around = centred[own_places], sum(centred[column] for column in columns)
    own, wins = np.vecdot(words, around), []
    for shift in np.unique(np.linspace(0, len(targets), 22).astype(int))[1:-1]:
        margin = own - np.vecdot(np.roll(words, shift, 0), around)
        wins.append((1 + np.sign(margin[targets != np.roll(targets, shift)])) / 2)
    return float(np.concatenate(wins).mean()) if sum(map(len, wins)) else None


def report(names: Sequence[str], vectors: Vectors, sets: Questions) -> Results:
    """Flat figures for every set of questions, each beside its coverage."""
    scores = {}
    if sets.analogies:
        sections = analogies(names, vectors, sets.analogies)
        right = sum(round(s.value * s.asked) for s in sections.values() if s.value)
        asked, total = np.sum([(s.asked, s.total) for s in sections.values()], 0).tolist()
        scores["analogy", "accuracy"] = _accuracy(right, asked, total)
        scores |= {(f"analogy/{name}", "accuracy"): score for name, score in sections.items()}
    for name, ratings in sets.ratings.items():
        scores[name, "spearman"] = similarity(names, vectors, ratings)
    figures = {}
    for (name, measure), score in scores.items():
        figures[f"{name}_{measure}"] = score.value
        figures[f"{name}_coverage"] = score.asked / score.total
    return figures


def _rows(names: Sequence[str], wanted: Container[str] | None = None) -> dict[str, int]:
    """The first row of each word, or of each that is `wanted`."""
    rows: dict[str, int] = {}
    for row, word in enumerate(map(str.casefold, names)):
        if wanted is None or word in wanted:
            rows.setdefault(word, row)
    return rows


def _accuracy(right: int, asked: int, total: int) -> Measured:
    return Measured(right / asked if asked else None, asked, total)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Tied values share their mean rank. Importing SciPy's would take half a second."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]
