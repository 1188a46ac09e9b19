"""Node2Vec presets, chosen by `valid_score`. docs/results.md gives the scores to expect."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "blogcatalog": {"data": "blogcatalog", "window": 4, "epochs": 4, "normalize": True},
    "cora": {"data": "cora"},
    "com-dblp": {"data": "com-dblp"},
}
