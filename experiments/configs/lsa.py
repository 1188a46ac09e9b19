"""LSA presets, which keep the default settings. docs/results.md gives the scores to expect."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "med": {"data": "med"},
    "cisi": {"data": "cisi"},
    "20newsgroups": {"data": "20newsgroups"},
}
