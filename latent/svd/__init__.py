"""The one truncated SVD, and its symmetric variant."""

from .operators import Operator
from .truncated import SVD, Eigenpairs, top_eigenpairs, truncated_svd

__all__ = ["SVD", "Eigenpairs", "Operator", "top_eigenpairs", "truncated_svd"]
