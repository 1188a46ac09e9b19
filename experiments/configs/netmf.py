"""NetMF presets, chosen by `valid_score`. docs/results.md gives the scores to expect."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "blogcatalog": {
        "data": "blogcatalog",
        "rank": 128,
        "window": 5,
        "negatives": 0.5,
        "normalize": True,
    },
    "cora": {"data": "cora"},
    "com-dblp": {"data": "com-dblp"},
}
