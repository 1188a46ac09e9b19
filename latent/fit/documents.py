"""Latent semantic analysis, from documents to a model that searches them."""

import logging
import time
from typing import Any

import jax
import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from .. import search
from ..embedding import Embedding
from ..errors import InputError
from ..evaluation import retrieval
from ..io import documents, files, runs
from ..methods import sharing
from ..methods.lsa.settings import LSA
from ..svd import truncated_svd
from ..text import lsa as method
from ..training import progress
from . import room, run, text
from .lsa_model import LSAModel
from .trained import Results

log = logging.getLogger(__name__)


def lsa(
    data: Any, *, workdir: files.Location | None = None, verbose: bool = False, **settings: Any
) -> LSAModel:
    """Analyses files, a data set, or texts, token lists or records in a list or a dict by id.

    `settings` are the fields of `latent.settings.LSA`. With `workdir` the call keeps a run there.
    """
    began, requested = time.monotonic(), LSA.of(settings)
    with run.claim(workdir, "lsa", requested) as folder, progress.waiting("Factorising", verbose):
        options = {"encoding": requested.encoding, "text_field": requested.text_field}
        sources = data, requested.queries, requested.judgements
        collection = sharing.once(
            lambda: documents.read(*sources, **options), "documents", *sources, *options.values()
        )
        found, n = collection.documents, len(collection.documents)
        if n < 2:
            raise InputError(f"Found {n} documents; LSA needs several, such as one on each line.")
        weighted = requested.weighting in ("tfidf", "log_entropy")
        asked = requested.filled(**{"min_count": 1 if n < 200 else 2, "normalize": weighted})
        texts = sharing.once(lambda: [document.text for document in found], "texts", found)
        corpus = text.read(texts, asked, folder)
        words, ids = corpus.vocabulary.names, [document.id for document in found]
        counts, most = method.count(corpus.ids, len(words)), min(n, len(words))
        read = time.monotonic()
        resolved: Any = asked.filled(**{"dim": int(min(300, 2 * n**0.5, most))})
        inputs = corpus.ids, words, ids
        resolved, record = run.settle(folder, "lsa", requested, resolved, data, inputs)
        if folder and runs.is_finished(folder):
            return LSAModel.load(folder)
        if resolved.dim > most:
            raise InputError(f"dim is {resolved.dim}; these documents and words allow {most}.")
        queries, relevant = _questions(collection, resolved.seed)

        room.for_svd(counts.shape, resolved.dim, counts.nnz, remedy=" or max_vocabulary")
        weights = method.word_weights(counts, resolved.weighting)
        x = method.weigh(counts, weights, resolved.weighting, resolved.normalize)
        params = _factorize(x, weights, resolved)
        vectors = Embedding(ids, method.documents(params, x, resolved.power))
        model = LSAModel({}, record, resolved, words, params, vectors, [d.snippet() for d in found])
        fitted = time.monotonic()

        model.results.update(valid_score=_held_out(x, weights, resolved), documents=n)
        if queries:
            model.results.update(_retrieval(model, x, queries, relevant, collection))
        model.results.update(
            vocabulary=len(words),
            empty_documents=int(np.count_nonzero(np.diff(counts.indptr) == 0)),
            **run.timings(began, read, fitted),
        )
        model.keep(folder)
    return model


def _factorize(x: csr_array, weights: np.ndarray, settings: Any) -> method.Params:
    svd = truncated_svd(x, settings.dim, tol=settings.tol, seed=settings.seed)
    run.require_converged(svd.converged)
    return method.Params(weights, *jax.device_get((svd.s, svd.vt.T)))


def _held_out(x: csr_array, weights: np.ndarray, settings: Any) -> float | None:
    """The mean reciprocal rank at which half of an unseen document's words find the other half.

    The halves share no word, so only what was learned from other documents can match them.
    """
    rng = np.random.default_rng(settings.seed)
    held = rng.permutation(x.shape[0])[: min(1000, x.shape[0] // 5)]
    if len(held) < 2:
        return None
    rest = x.copy()
    rest.data[np.repeat(np.isin(np.arange(x.shape[0]), held), np.diff(x.indptr))] = 0
    params, unseen, scores = _factorize(rest, weights, settings), x[held], []
    for _ in range(5):
        half = unseen.copy()
        half.data *= rng.random(half.nnz) < 0.5
        a, b = (
            search.unit(method.documents(params, h, settings.power)) for h in (half, unseen - half)
        )
        scores.append(retrieval.average_precision(a @ b.T, np.eye(len(held), dtype=bool)))
    return float(np.mean(scores))


def _questions(
    collection: documents.Collection, seed: int
) -> tuple[list[documents.Document], list[np.ndarray]]:
    """Queries with the rows that are relevant to each: by judgements, or else by a shared label."""
    found, queries, judgements = collection
    if judgements:
        rows = {document.id: row for row, document in enumerate(found)}
        answers = [[rows[d] for d in judgements.get(q.id, ()) if d in rows] for q in queries]
        if not any(answers):
            raise InputError("No judgement names both one of the queries and one of the documents.")
        judged = [i for i, rows in enumerate(answers) if rows]
        return [queries[i] for i in judged], [np.array(answers[i]) for i in judged]
    groups: dict[str | None, list[int]] = {}
    for row, document in enumerate(found):
        groups.setdefault(document.label, []).append(row)
    members = {label: np.array(rows) for label, rows in groups.items() if label is not None}
    pool = queries or found
    order = np.random.default_rng(seed).permutation(len(pool))
    chosen = [i for i in order if len(members.get(pool[i].label, ())) > (not queries)]
    if queries and not chosen:
        log.warning("The queries have no judgements and no known labels, so they are not scored.")
    chosen = chosen[: retrieval.QUERIES * (len(members) > 1)]
    own = [members[pool[i].label] for i in chosen]
    others = own if queries else [rows[rows != i] for rows, i in zip(own, chosen, strict=True)]
    return [pool[i] for i in chosen], others


def _retrieval(
    model: LSAModel, x: csr_array, queries: list, relevant: list, collection: documents.Collection
) -> Results:
    """Mean average precision by cosine, of the latents and of the rows of X themselves."""
    asked = model.weigh(query.text for query in queries)
    latents = method.documents(model.params, asked, model.settings.power)
    unit = search.unit(model.documents.vectors)
    lengths = np.sqrt(x.power(2).sum(1)).clip(1e-30)
    terms = (scipy.sparse.diags_array(1 / lengths) @ x).T.tocsr()
    own = [] if collection.queries else [model.documents.row(query.id) for query in queries]

    def precision(questions: Any, answers: Any) -> float:
        def score(rows: slice) -> np.ndarray:
            scores = questions[rows] @ answers
            scores = scores.toarray() if scipy.sparse.issparse(scores) else scores
            scores[np.arange(len(own[rows])), own[rows]] = -np.inf  # A document is not its own hit.
            return scores

        return retrieval.mean_average_precision(score, relevant)

    return {
        "mean_average_precision": precision(latents, unit.T),
        "term_matching_mean_average_precision": precision(asked, terms),
        "queries": len(queries),
        "query_coverage": len(queries) / len(collection.queries or collection.documents),
    }
