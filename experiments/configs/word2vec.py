"""word2vec presets. `latent word2vec --config=enwiki` answers about 41% of the analogies."""

_WIKIPEDIA = {
    "dim": 100,
    "window": 5,
    "negatives": 5,
    "subsample": 1e-4,
    "min_count": 5,
    "epochs": 5,
    "tokenizer": "whitespace",
    "evaluation": "word-eval",
}

PRESETS = {
    "text8": {"data": "text8", **_WIKIPEDIA},
    "enwiki": {"data": "enwiki", **_WIKIPEDIA},
}
