"""The one truncated SVD, and its symmetric variant. Importing them loads no JAX."""

from .operators import Operator
from .solvers import SVD, Eigenpairs
from .truncated import top_eigenpairs, truncated_svd

__all__ = ["SVD", "Eigenpairs", "Operator", "top_eigenpairs", "truncated_svd"]
