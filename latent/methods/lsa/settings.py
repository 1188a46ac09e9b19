"""The settings of latent semantic analysis."""

import dataclasses

from ...settings import Counting, automatic, held_out, setting


@dataclasses.dataclass(frozen=True)
class LSA(Counting):
    """Vectors for documents and their words, to search by meaning."""

    weighting: str = setting(
        "log_entropy",
        "What stands in the matrix of documents and words.",
        choices=("presence", "counts", "tfidf", "log_entropy"),
    )
    normalize: bool = automatic("Scale documents to length 1: with tfidf and log_entropy.")
    power: float = setting(
        1.0, "Documents are U S^power, and words are V S^(1 - power).", least=0, most=1
    )
    held_out: float | None = held_out("documents", "a fifth, and 1,000 at most")
    queries: str | None = setting(None, "Queries to evaluate on, in any form that documents have.")
    judgements: str | None = setting(None, "A table of queries and their relevant documents.")
