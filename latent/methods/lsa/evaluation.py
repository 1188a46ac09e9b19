"""Scores an analysis: on finding relevant documents, and on queries drawn from unseen ones."""

import collections
import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array

from ... import search, splits
from ...errors import InputError
from ...io.documents import Collection, Document
from ...text import lsa
from ..model import Results
from .model import LSAModel
from .settings import LSA

QUERIES = 2000
"""The most queries that are drawn where every document could be one."""

QUERY_TOKENS, NEIGHBOURS, CANDIDATES = 12, 10, 10_000
"""For `valid_score`: a query's mean length, the documents it should find, and among how many."""

log = logging.getLogger(__name__)


class Questions(NamedTuple):
    queries: list[Document]
    relevant: list[np.ndarray]
    """The rows of the documents that are relevant to each."""
    present: list[float]
    """The share of its relevant documents that the collection has. The others count as missed."""


def average_precision(
    scores: Float[np.ndarray, "queries n"], relevant: Bool[np.ndarray, "queries n"]
) -> Float[np.ndarray, " queries"]:
    """The mean of the precision at each relevant document. Ties are spread evenly.

    So the order of the documents earns nothing, and a constant score gets about the base rate.
    With none to find, it is 0.
    """

    def of_query(all_scores: np.ndarray, is_relevant: np.ndarray) -> float:
        others, own = np.sort(-all_scores[~is_relevant]), np.sort(-all_scores[is_relevant])
        found = np.arange(1, len(own) + 1)
        (above, tied), (own_above, own_tied) = (
            (x.searchsorted(own), x.searchsorted(own, "right") - x.searchsorted(own))
            for x in (others, own)
        )
        ranks = found + above + tied * (found - own_above) / (own_tied + 1)
        return np.sum(found / ranks).item() / max(1, len(own))

    return np.array(list(map(of_query, scores, relevant)))


def mean_average_precision(
    score: Callable[[slice], np.ndarray],
    relevant: Sequence[Int[np.ndarray, " _"]],
    present: Sequence[float] | float = 1.0,
) -> float:
    """`score` gives those queries' scores for every document; `relevant` has each one's rows."""
    values = []
    for start in range(0, len(relevant), 128):
        scores = score(slice(start, start + 128))
        marks = np.zeros(scores.shape, bool)
        for row, ids in zip(marks, relevant[start : start + 128], strict=True):
            row[ids] = True
        values.append(average_precision(scores, marks))
    return float(np.mean(np.concatenate(values) * present))


def held_out(
    counts: csr_array, analyse: Callable[[csr_array], lsa.Params], settings: LSA
) -> float | None:
    """How well a few tokens of an unseen document find those that share most with the rest of it.

    This is a mean average precision. The test is the same whatever the model's settings.
    """
    rng = np.random.default_rng(settings.seed)
    _, firsts, group = np.unique(lsa.fingerprints(counts), True, True)
    held = splits.documents(rng, len(firsts), settings.held_out)
    if len(held) < 2:
        return None
    candidates = counts[rng.permutation(np.delete(firsts, held))[:CANDIDATES]]
    queries, rests = _parted(rng, counts[np.tile(firsts[held], np.clip(1500 // len(held), 1, 5))])
    relevant = _neighbours(rests, candidates)
    asked = np.flatnonzero([len(rows) for rows in relevant])
    if not len(asked):
        return None
    params = analyse(counts[~np.isin(group, held)])
    options = params.weights, settings.weighting, settings.normalize
    a, b = (
        search.unit(lsa.documents(params, lsa.weigh(part, *options), settings.power))
        for part in (queries[asked], candidates)
    )
    return mean_average_precision(lambda rows: a[rows] @ b.T, [relevant[i] for i in asked])


def _parted(rng: np.random.Generator, counts: csr_array) -> tuple[csr_array, csr_array]:
    """About `QUERY_TOKENS` of each document's tokens, or half if that is fewer; and the rest."""
    tokens = counts.ceil().astype(np.int64)
    chances = QUERY_TOKENS / np.maximum(tokens.sum(1), 2 * QUERY_TOKENS)
    drawn = rng.binomial(tokens.data, np.repeat(chances, np.diff(tokens.indptr)))
    queries = counts.copy()
    queries.data *= drawn / tokens.data
    queries.eliminate_zeros()
    return queries, counts - queries


def _neighbours(counts: csr_array, candidates: csr_array) -> list[np.ndarray]:
    """For each document, the candidates with which it shares the most and the rarest words.

    The weighting is none of the model's, so as to favour none.
    """
    n, words = candidates.shape
    rarity = np.log((1 + n) / (1 + np.bincount(candidates.indices, minlength=words)), dtype="f4")
    a, b = (lsa.weigh(part, rarity, "presence", True) for part in (counts, candidates))
    columns, k, found = b.T.tocsr(), int(np.clip(n // 10, 1, NEIGHBOURS)), []
    for start in range(0, a.shape[0], 128):
        cosines = (a[start : start + 128] @ columns).toarray()
        best = np.argpartition(-cosines, k - 1)[:, :k]
        found += [rows[own[rows] > 0] for own, rows in zip(cosines, best, strict=True)]
    return found


def questions(collection: Collection, counts: csr_array, seed: int) -> Questions:
    """Relevance is by judgements, or else by a shared label. No document is to find its copies."""
    found, queries, judgements = collection
    if judgements:
        rows = {document.id: row for row, document in enumerate(found)}
        judged = [query for query in queries if judgements.get(query.id)]
        answers = [sorted(rows[d] for d in judgements[q.id] if d in rows) for q in judged]
        if not any(answers):
            raise InputError("No judgement names both one of the queries and one of the documents.")
        present = [len(a) / len(judgements[q.id]) for q, a in zip(judged, answers, strict=True)]
        return Questions(judged, [np.array(rows, int) for rows in answers], present)
    groups: dict[str | None, list[int]] = {}
    for row, document in enumerate(found):
        groups.setdefault(document.label, []).append(row)
    members: dict[str | None, np.ndarray] = {
        label: np.array(rows) for label, rows in groups.items() if label is not None
    }
    pool, marks = queries or found, lsa.fingerprints(counts)
    copies = collections.Counter(zip((d.label for d in found), marks, strict=True))

    def has_answers(i: int) -> bool:
        label = pool[i].label
        return label in members and (bool(queries) or len(members[label]) > copies[label, marks[i]])

    chosen = list(filter(has_answers, np.random.default_rng(seed).permutation(len(pool))))
    if queries and not chosen:
        log.warning("The queries have no judgements and no known labels, so they are not scored.")
    chosen = chosen[: QUERIES * (len(members) > 1)]
    relevant = [members[pool[i].label] for i in chosen]
    if not queries:
        relevant = [r[marks[r] != marks[i]] for r, i in zip(relevant, chosen, strict=True)]
    return Questions([pool[i] for i in chosen], relevant, [1.0] * len(chosen))


def retrieval(
    model: LSAModel, counts: csr_array, asked: Questions, collection: Collection
) -> Results:
    """Mean average precision by cosine, of the latents and of the rows of X themselves."""
    queries, relevant, present = asked
    if not queries:
        return {}
    own = [] if collection.queries else [model.documents.row(query.id) for query in queries]
    counted = counts[own] if own else model.count(query.text for query in queries)
    settings, marks, asking = model.settings, lsa.fingerprints(counts), lsa.fingerprints(counted)
    weighed = lsa.weigh(counted, model.params.weights, settings.weighting, settings.normalize)
    latents = lsa.documents(model.params, weighed, settings.power)
    unit = search.unit(model.documents.vectors)
    terms = lsa.weigh(counts, model.params.weights, settings.weighting, True).T.tocsr()

    def precision(questions: np.ndarray | csr_array, answers: np.ndarray | csr_array) -> float:
        def score(rows: slice) -> np.ndarray:
            scores = questions[rows] @ answers
            scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
            if own:
                scores[asking[rows, None] == marks[None]] = -np.inf
            return scores

        return mean_average_precision(score, relevant, present)

    results: Results = {
        "mean_average_precision": precision(latents, unit.T),
        "term_matching_mean_average_precision": precision(weighed, terms),
        "queries": len(queries),
        "query_coverage": len(queries) / len(collection.queries or collection.documents),
    }
    if collection.queries:
        results["test_overlap"] = float(np.isin(asking, marks[marks > 0]).mean())
    return results
