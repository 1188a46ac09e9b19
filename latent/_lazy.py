"""Lets a package export names without importing JAX until one of them is used."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any


def exports(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`. `homes` gives the submodule that holds each name."""
    namespace = vars(sys.modules[package])

    def lookup(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        # Kept, or a submodule of the same name would hide it from now on.
        namespace[name] = getattr(importlib.import_module(f".{homes[name]}", package), name)
        return namespace[name]

    return lookup, lambda: sorted({*namespace, *homes})
