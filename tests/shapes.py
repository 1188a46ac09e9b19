"""Checks the annotations of the pure modules, shapes included, at every call."""

import sys
from typing import Self

import jax
import jaxtyping
import numpy as np
from beartype import BeartypeConf, FrozenDict, beartype

PACKAGES = "align", "autoencoders", "biggraph", "graphs", "pca", "svd", "text"
MODULES = "losses", "products", "rows", "search"

# Python's numbers also come as NumPy's, and as tracers once a caller applies `jit`.
INT = int | np.integer | jax.core.Tracer
# jaxtyping decorates methods one by one, so beartype cannot tell what `Self` is.
HINTS = FrozenDict({int: INT, float: float | np.floating | INT, Self: object})
checked = beartype(conf=BeartypeConf(hint_overrides=HINTS))


def enforce():
    """For the modules that have not been imported yet."""
    if sys.version_info >= (3, 15):  # jaxtyping's hook fails in its importlib.
        return
    jaxtyping.Array = jax.Array | np.ndarray  # What takes JAX's arrays takes NumPy's too.
    names = [f"latent.{name}" for name in PACKAGES + MODULES]
    jaxtyping.install_import_hook(names, "tests.shapes.checked")
