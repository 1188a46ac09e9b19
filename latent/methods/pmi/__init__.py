"""Factorisation of co-occurrence counts, or of a similarity matrix."""

from ..method import Method
from ..word2vec import METHOD as WORD2VEC
from .settings import PMI

METHOD = Method(
    "pmi",
    PMI,
    f"{__name__}.fit:stages",
    f"{__name__}.model:PMIModel",
    data=f"{WORD2VEC.data} Or a square matrix.",
    extras=("names",),
    scores=WORD2VEC.scores,
)
