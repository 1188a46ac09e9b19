"""The settings of the methods that factorise counts of words."""

import dataclasses

from .base import Settings, setting, tolerance


@dataclasses.dataclass(frozen=True)
class Counting(Settings):
    dim: int | None = setting(None, "Reals a vector.", least=1, most=10_000)
    min_count: int | None = setting(None, "Rarer words are left out.", least=1)
    max_vocabulary: int = setting(200_000, "Most words kept.", least=2, most=1 << 27)
    tokenizer: str = setting(
        "prose",
        "Lower-case words without punctuation, or ready tokens between spaces.",
        choices=("prose", "whitespace"),
    )
    text_field: str = setting("text", "The field of JSON Lines, or the column, with the text.")
    tol: float = tolerance()


@dataclasses.dataclass(frozen=True)
class LSA(Counting):
    """Vectors for documents and their words, to search by meaning."""

    weighting: str = setting(
        "log_entropy",
        "What stands in the matrix of documents and words.",
        choices=("presence", "counts", "tfidf", "log_entropy"),
    )
    normalize: bool | None = setting(
        None, "Scale documents to length 1: with tfidf and log_entropy."
    )
    power: float = setting(
        1.0, "Documents are U S^power, and words are V S^(1 - power).", least=0, most=1
    )
    queries: str | None = setting(None, "Queries to evaluate on, in any form that documents have.")
    judgements: str | None = setting(None, "A table of queries and their relevant documents.")


@dataclasses.dataclass(frozen=True)
class PMI(Counting):
    """Word vectors from co-occurrence counts; or vectors from your own similarity matrix."""

    matrix: bool | None = setting(None, "Whether data is a matrix and not text: if it is an array.")
    window: int = setting(5, "Context words on each side.", least=1, most=200)
    decay: str = setting(
        "linear", "How weight falls with distance.", choices=("flat", "linear", "harmonic")
    )
    subsample: float | None = setting(
        None, "Frequency above which words are thinned; 0 keeps all.", least=0, most=1
    )
    weighting: str | None = setting(
        None,
        "What is factorised: ppmi for text, raw for a matrix.",
        choices=("raw", "log", "pmi", "ppmi"),
    )
    smoothing: float | None = setting(
        None, "The power on a context's count, in PMI.", least=0, most=1
    )
    shift: float = setting(1.0, "Its log is subtracted from PMI.", least=1e-6)
    symmetric: bool | None = setting(None, "One table, from the top positive eigenvalues.")
    power: float | None = setting(None, "Vectors are U S^power.", least=0, most=1)
    export: str = setting(
        "words", "The table that is the embedding.", choices=("words", "contexts", "mean")
    )
    max_pairs: int = setting(40_000_000, "Beyond this many pairs the rarest are dropped.", least=1)
    evaluation: str | None = setting(
        None, "Analogy and similarity files; by default word-eval if it is at hand; empty for none."
    )
