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
    ("svd", "mnist"): ("covariance_eigh", "randomized"),
    ("svd", "20newsgroups"): ("arpack", "randomized"),
    ("svd", "small"): ("arpack", "randomized"),
    ("svd", "wide"): ("arpack", "randomized"),
    ("svd", "tall"): ("arpack", "randomized"),
}

SCRIPTS = ("small", "mnist", "20newsgroups")

AVX2 = {"XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "OPENBLAS_CORETYPE": "Haswell"}
"""Comes close to a machine without AVX-512."""


def compare(
    task: str,
    matrix: str,
    flags: list[str],
    scratch: Path,
    environment: dict[str, str] | None = None,
) -> list[measure.Side]:
    def side(solver: str) -> measure.Side:
        cost = measure.python(_script(task, matrix, solver, scratch), scratch, **environment or {})
        first, later, error, _ = json.loads((scratch / f"{solver}.json").read_text())
        quality = {"worst_singular_value_error": error}
        return measure.Side(
            solver, cost._replace(seconds=later), f"first call {first:.3g} s", quality
        )

    measure.python(_script(task, matrix, "prepare", scratch), scratch)
    return list(map(side, ("latent", *SOLVERS[task, matrix])))


def scripts(matrix: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    """Seconds are those of a whole script that loads the matrix, imports, and takes one SVD."""

    def whole(side: measure.Side) -> measure.Side:
        arguments = [*_script("svd", matrix, side.name, scratch), "once"]
        return side._replace(cost=min(measure.python(arguments, scratch) for _ in range(3)))

    return list(map(whole, compare("svd", matrix, flags, scratch)))


def _script(task: str, matrix: str, solver: str, scratch: Path) -> list[str]:
    return ["-m", matrix_sides.__name__, task, matrix, solver, str(scratch)]
