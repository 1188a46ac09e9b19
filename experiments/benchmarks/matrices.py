"""PCA and the truncated SVD beside scikit-learn and ARPACK, as functions on a matrix in memory.

Seconds are the best of the later calls. Every solver that can finish in reasonable time is run.
"""

import json
from pathlib import Path

from . import matrix_sides, measure

SOLVERS = {
    ("pca", "mnist"): ("covariance_eigh", "randomized"),
    ("pca", "small"): ("covariance_eigh", "full"),
    ("pca", "wide"): ("randomized", "arpack"),
    ("pca", "tall"): ("covariance_eigh",),
    ("svd", "20newsgroups"): ("arpack", "randomized"),
    ("svd", "small"): ("arpack", "randomized"),
    ("svd", "wide"): ("arpack", "randomized"),
    ("svd", "tall"): ("arpack", "randomized"),
}


def compare(task: str, matrix: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    def side(solver: str) -> measure.Side:
        cost = measure.python(
            ["-m", matrix_sides.__name__, task, matrix, solver, str(scratch)], scratch
        )
        if solver == "prepare":
            return measure.Side(solver, cost, "", {})
        first, later, error = json.loads((scratch / "times.json").read_text())
        quality = {"worst_singular_value_error": error}
        return measure.Side(
            solver, cost._replace(seconds=later), f"first call {first:.3g} s", quality
        )

    return list(map(side, ("prepare", "latent", *SOLVERS[task, matrix])))[1:]
