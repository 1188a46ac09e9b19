"""Latent semantic analysis (Deerwester et al. 1990): the uncentred SVD of documents x words.

With X ~ U S V^T, documents are the rows of U S^power and words are the rows of V S^(1-power).
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from ..errors import require_choice
from .vocabulary import BREAK

WEIGHTINGS = ("presence", "counts", "tfidf", "log_entropy")


class Params(NamedTuple):
    weights: Float[np.ndarray, " words"]
    s: Float[np.ndarray, " k"]
    v: Float[np.ndarray, "words k"]


def count(ids: Int[np.ndarray, " stream"], words: int) -> csr_array:
    """Documents x words, from a stream of ids in which `BREAK` ends each document."""
    ends = np.flatnonzero(ids == BREAK)
    starts, found = np.append(0, ends - np.arange(len(ends))), np.asarray(ids[ids != BREAK])
    counts = csr_array((np.ones(len(found), np.float32), found, starts), (len(ends), words))
    counts.sum_duplicates()
    return counts


def fingerprints(counts: csr_array) -> Float[np.ndarray, " n"]:
    """A number for each document, which only those with the same counts share."""
    return counts @ np.random.default_rng(0).random(counts.shape[1])


def word_weights(counts: csr_array, weighting: str) -> Float[np.ndarray, " words"]:
    """For n documents: 1 + log((1 + n) / (1 + df)) in tf-idf, and 1 - H / log n in log-entropy.

    df counts the documents that hold the word. H is the entropy of its spread over them.
    """
    require_choice("weighting", weighting, WEIGHTINGS)
    (n, words), column = counts.shape, counts.indices
    weights = np.ones(words)
    if weighting == "tfidf":
        weights += np.log((1 + n) / (1 + np.bincount(column, minlength=words)))
    if weighting == "log_entropy":
        p = counts.data / np.bincount(column, counts.data, words)[column]
        weights += np.bincount(column, p * np.log(p), words) / np.log(max(2, n))
    return weights.clip(0).astype(np.float32)


def weigh(counts: csr_array, weights: np.ndarray, weighting: str, normalize: bool) -> csr_array:
    """X: presence, count or log(1 + count), times the word's weight; with unit rows if asked."""
    local = {"presence": np.sign, "log_entropy": np.log1p}.get(weighting, np.asarray)
    values = local(counts.data) * weights[counts.indices]  # type: ignore[operator]
    if normalize:
        row = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(row, values**2)).clip(1e-30)[row]
    return csr_array((values, counts.indices, counts.indptr), counts.shape)


def documents(params: Params, x: csr_array, power: float = 1.0) -> Float[np.ndarray, "n k"]:
    """X V S^(power-1): U S^power for the training documents, and any others folded in."""
    return x @ params.v * _power(params.s, power - 1)


def words(params: Params, power: float = 1.0) -> Float[np.ndarray, "words k"]:
    """A vector for each word: the rows of V S^(1-power)."""
    return params.v * _power(params.s, 1 - power)


def _power(s: np.ndarray, exponent: float) -> np.ndarray:
    """Null directions are arbitrary, so they get no weight."""
    return np.power(s, exponent, out=np.zeros_like(s), where=s > 1e-6 * s[0])
