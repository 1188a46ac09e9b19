"""Sorts flat results into tables, with each score beside its baselines and its coverage."""

import re
from typing import NamedTuple

from .stored import Results

_HEADLINE = re.compile(
    r"test_(squared_error|elbo|log_likelihood|(sampled_)?filtered_(mrr|hits_at_10))|link_auc"
    r"|analogy_accuracy|mean_average_precision|precision_at_1|m[ia]cro_f1|valid_score"
)
_PREFIXES = {
    "pca_": "PCA",
    "raw_": "raw inputs",
    "cosine_": "plain cosine",
    "common_neighbours_": "common neighbours",
    "term_matching_": "term matching",
    "chance_": "chance",
}
"""A result with one of these before another's name is that one's baseline."""
_BASELINES = {
    "test_squared_error": {"test_variance": "the mean row"},
    "test_log_likelihood": {"independent_log_likelihood": "independent columns"},
    "denoised_squared_error": {"noisy_squared_error": "the noisy input"},
    "inpainted_squared_error": {"mean_filled_squared_error": "filled with the mean"},
    "compressed_psnr": {"pca_psnr_at_those_bytes": "PCA at those bytes", "jpeg_psnr": "JPEG"},
    "compressed_bytes": {"jpeg_bytes": "JPEG at the nearest PSNR"},
}
_COVERAGE = {
    r"(.*)_(accuracy|spearman)": r"\1_coverage",
    r"precision_at_\d+": "coverage",
    r"mean_average_precision": "query_coverage",
    r"m[ia]cro_f1": "label_coverage",
}


class Score(NamedTuple):
    name: str
    value: float | None
    baselines: dict[str, float | None]
    coverage: float | None

    @property
    def table(self) -> str:
        if re.search("/|(^|_)(source|destination|raw)_", self.name):
            return "parts"
        is_cost = isinstance(self.value, int) or self.name.endswith(("_seconds", "_per_second"))
        return "costs" if is_cost and not self.baselines else "scores"


def arrange(results: Results) -> list[Score]:
    """Every result once, as a score or beside one, with the main ones first."""
    scores, beside = [], set()
    for name, value in results.items():
        rivals = {prefix + name: label for prefix, label in _PREFIXES.items()}
        rivals |= _BASELINES.get(name, {})
        baselines = {label: results[key] for key, label in rivals.items() if key in results}
        matches = ((re.fullmatch(pattern, name), key) for pattern, key in _COVERAGE.items())
        coverage = next((match.expand(key) for match, key in matches if match), "")
        scores.append(Score(name, value, baselines, results.get(coverage)))
        beside |= {*rivals, coverage}
    kept = (score for score in scores if score.name not in beside)
    return sorted(
        kept, key=lambda score: (score.name == "valid_score", not is_headline(score.name))
    )


def is_headline(name: str) -> bool:
    return bool(_HEADLINE.fullmatch(name))


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
