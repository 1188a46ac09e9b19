"""Co-occurrence presets. docs/results.md gives the scores to expect."""

_WIKIPEDIA = {
    "dim": 300,
    "window": 10,
    "decay": "harmonic",
    "power": 0.75,
    "min_count": 5,
    "tokenizer": "whitespace",
    "evaluation": "word-eval",
}

PRESETS = {
    "text8": {"data": "text8", **_WIKIPEDIA},
    "enwiki": {"data": "enwiki", **_WIKIPEDIA},
}
