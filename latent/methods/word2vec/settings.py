"""The settings of word2vec."""

import dataclasses
from collections.abc import Callable

from ...settings import (
    Training,
    automatic,
    held_out,
    refit,
    row_optimizer,
    setting,
    sharding,
    threads,
    tokenization,
)


@dataclasses.dataclass(frozen=True)
class Word2Vec(Training):
    """Word vectors from text, by skip-gram or CBOW."""

    architecture: str = automatic(
        "What predicts what: skipgram, or as in init_from.", choices=("skipgram", "cbow")
    )
    dim: int = automatic("Reals a vector: 100, or as in init_from.", least=1, most=10_000)
    window: int = setting(5, "Context words on each side.", least=1, most=200)
    loss: str | Callable = setting(
        "shared",
        "Negative sampling with shared noise words or with each pair's own; the full softmax; "
        "or module:function, of (logits, labels).",
        choices=("shared", "per_pair", "softmax"),
        custom=True,
    )
    negatives: int = setting(5, "Noise words a prediction.", least=1, most=200)
    subsample: float = automatic(
        "Frequency above which words are thinned; 0 keeps all.", least=0, most=1
    )
    min_count: int = automatic("Rarer words are left out.", least=1)
    max_vocabulary: int | None = setting(
        None, "Most words kept, but for those of init_from; by default all.", least=2
    )
    epochs: int = automatic("Passes over the text.", least=1)
    learning_rate: float = automatic("First rate; it falls linearly to 0.", least=0)
    weight_decay: float = automatic("Shrinks a row each time it is read.", least=0)
    optimizer: str | Callable = row_optimizer(None)
    batch_size: int = automatic("Centre words a step.", least=1, most=1 << 20)
    workers: int = threads()
    shard: bool | None = sharding()
    export: str = automatic(
        "The table that is the embedding: input, or as in init_from.",
        choices=("input", "output", "mean"),
    )
    tokenizer: str = tokenization()
    text_field: str = setting("text", "The field of JSON Lines, or the column, with the text.")
    held_out: float | None = held_out("tokens", "2%, and about 20,000 at most")
    refit: bool = refit()
    evaluation: str | None = setting(
        None, "Analogy and similarity files; by default word-eval if it is at hand; empty for none."
    )
