"""Offline pages about runs, built from their files alone. Importing this does not load JAX."""

from .pages import compare, rebuild, write

__all__ = ["compare", "rebuild", "write"]
