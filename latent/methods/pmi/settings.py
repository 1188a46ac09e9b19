"""The settings of co-occurrence factorisation."""

import dataclasses

from ...settings import Counting, automatic, held_out, refit, setting


@dataclasses.dataclass(frozen=True)
class PMI(Counting):
    """Word vectors from co-occurrence counts; or vectors from your own similarity matrix."""

    matrix: bool = automatic("Whether data is a matrix and not text: if it is an array.")
    window: int = setting(5, "Context words on each side.", least=1, most=200)
    decay: str = setting(
        "linear", "How weight falls with distance.", choices=("flat", "linear", "harmonic")
    )
    subsample: float | None = setting(
        None, "Frequency above which words are thinned; 0 keeps all.", least=0, most=1
    )
    weighting: str = automatic(
        "What is factorised: ppmi for text, raw for a matrix.",
        choices=("raw", "log", "pmi", "ppmi"),
    )
    smoothing: float = automatic("The power on a context's count, in PMI.", least=0, most=1)
    shift: float = setting(1.0, "Its log is subtracted from PMI.", least=1e-6)
    symmetric: bool = automatic("One table, from the top positive eigenvalues.")
    power: float = automatic("Vectors are U S^power.", least=0, most=1)
    export: str = setting(
        "words", "The table that is the embedding.", choices=("words", "contexts", "mean")
    )
    max_pairs: int = setting(40_000_000, "Beyond this many pairs the rarest are dropped.", least=1)
    held_out: float | None = held_out("a text's tokens", "2%, and about 20,000 at most")
    refit: bool = refit()
    evaluation: str | None = setting(
        None, "Analogy and similarity files; by default word-eval if it is at hand; empty for none."
    )
