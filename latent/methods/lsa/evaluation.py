"""Scores an analysis: on finding relevant documents, and on matching halves of unseen ones."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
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

log = logging.getLogger(__name__)


class Questions(NamedTuple):
    queries: list[Document]
    relevant: list[np.ndarray]
    """The rows of the documents that are relevant to each."""


def average_precision(
    scores: Float[np.ndarray, "queries n"], relevant: Bool[np.ndarray, "queries n"]
) -> Float[np.ndarray, " queries"]:
    """The mean of the precision at each relevant document. Ties are spread evenly.

    So the order of the documents earns nothing, and a constant score gets about the base rate.
    """

    def of_query(all_scores: np.ndarray, is_relevant: np.ndarray) -> float:
        others, own = np.sort(-all_scores[~is_relevant]), np.sort(-all_scores[is_relevant])
        found = np.arange(1, len(own) + 1)
        (above, tied), (own_above, own_tied) = (
            (x.searchsorted(own), x.searchsorted(own, "right") - x.searchsorted(own))
            for x in (others, own)
        )
        return np.mean(found / (found + above + tied * (found - own_above) / (own_tied + 1))).item()

    return np.array(list(map(of_query, scores, relevant)))


def mean_average_precision(
    score: Callable[[slice], np.ndarray], relevant: Sequence[Int[np.ndarray, " _"]]
) -> float:
    """`score` gives those queries' scores for every document; `relevant` has each one's rows."""
    values = []
    for start in range(0, len(relevant), 128):
        scores = score(slice(start, start + 128))
        marks = np.zeros(scores.shape, bool)
        for row, ids in zip(marks, relevant[start : start + 128], strict=True):
            row[ids] = True
        values.append(average_precision(scores, marks))
    return float(np.concatenate(values).mean())


def held_out(
    x: csr_array, factorize: Callable[[csr_array], lsa.Params], settings: LSA
) -> float | None:
    """The mean reciprocal rank at which half of an unseen document's words find the other half.

    The halves share no word, so only what was learned from other documents can match them.
    """
    rng = np.random.default_rng(settings.seed)
    held = splits.documents(rng, x.shape[0])
    if len(held) < 2:
        return None
    rest = x.copy()
    rest.data[np.repeat(np.isin(np.arange(x.shape[0]), held), np.diff(x.indptr))] = 0
    params, unseen, scores = factorize(rest), x[held], []
    for _ in range(5):
        half = unseen.copy()
        half.data *= rng.random(half.nnz) < 0.5
        a, b = (
            search.unit(lsa.documents(params, h, settings.power)) for h in (half, unseen - half)
        )
        scores.append(average_precision(a @ b.T, np.eye(len(held), dtype=bool)))
    return float(np.mean(scores))


def questions(collection: Collection, seed: int) -> Questions:
    """Relevance is by judgements, or else by a shared label."""
    found, queries, judgements = collection
    if judgements:
        rows = {document.id: row for row, document in enumerate(found)}
        answers = [[rows[d] for d in judgements.get(q.id, ()) if d in rows] for q in queries]
        if not any(answers):
            raise InputError("No judgement names both one of the queries and one of the documents.")
        judged = [i for i, rows in enumerate(answers) if rows]
        return Questions([queries[i] for i in judged], [np.array(answers[i]) for i in judged])
    groups: dict[str | None, list[int]] = {}
    for row, document in enumerate(found):
        groups.setdefault(document.label, []).append(row)
    members = {label: np.array(rows) for label, rows in groups.items() if label is not None}
    pool = queries or found
    order = np.random.default_rng(seed).permutation(len(pool))
    chosen = [i for i in order if len(members.get(pool[i].label, ())) > (not queries)]
    if queries and not chosen:
        log.warning("The queries have no judgements and no known labels, so they are not scored.")
    chosen = chosen[: QUERIES * (len(members) > 1)]
    own = [members[pool[i].label] for i in chosen]
    others = own if queries else [rows[rows != i] for rows, i in zip(own, chosen, strict=True)]
    return Questions([pool[i] for i in chosen], others)


def retrieval(model: LSAModel, x: csr_array, asked: Questions, collection: Collection) -> Results:
    """Mean average precision by cosine, of the latents and of the rows of X themselves."""
    queries, relevant = asked
    if not queries:
        return {}
    own = [] if collection.queries else [model.documents.row(query.id) for query in queries]
    weighed = x[own] if own else model.weigh(query.text for query in queries)
    latents = lsa.documents(model.params, weighed, model.settings.power)
    unit = search.unit(model.documents.vectors)
    lengths = np.sqrt(x.power(2).sum(1)).clip(1e-30)
    terms = (scipy.sparse.diags_array(1 / lengths) @ x).T.tocsr()

    def precision(questions: np.ndarray | csr_array, answers: np.ndarray | csr_array) -> float:
        def score(rows: slice) -> np.ndarray:
            scores = questions[rows] @ answers
            scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
            scores[np.arange(len(own[rows])), own[rows]] = -np.inf  # A document is not its own hit.
            return scores

        return mean_average_precision(score, relevant)

    return {
        "mean_average_precision": precision(latents, unit.T),
        "term_matching_mean_average_precision": precision(weighed, terms),
        "queries": len(queries),
        "query_coverage": len(queries) / len(collection.queries or collection.documents),
    }
