"""What a page knows of a run."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import json
import math
import pkgutil
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import settings
from ..errors import InputError
from ..io import files, runs

MAX_EXTRA_BYTES = 1 << 24
"""A page does without labels, colours and baselines that would need more than this to be read."""

Results = Mapping[str, float | None]


class Run(NamedTuple):
    folder: Path
    record: dict[str, Any]
    """The contents of `config.json`."""
    results: Results
    """Empty until the run is finished."""

    @property
    def kind(self) -> type[settings.Settings] | None:
        """The class of its settings, if this version has the experiment."""
        return _kinds().get(self.record["experiment"])

    @property
    def is_dense(self) -> bool:
        """Whether its embedding holds the latents of rows of numbers."""
        return bool(self.kind and issubclass(self.kind, settings.Dense))

    @property
    def fields(self) -> dict[str, dataclasses.Field]:
        return {field.name: field for field in dataclasses.fields(self.kind)} if self.kind else {}

    def metrics(self) -> Iterator[dict[str, float]]:
        """The numbers of each line that is whole."""
        path = self.folder / "metrics.jsonl"
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with contextlib.suppress(ValueError, AttributeError):
                numbers = {k: v for k, v in json.loads(line).items() if _is_number(v)}
                if "step" in numbers:
                    yield numbers

    def extra(self, name: str, kind: type) -> Any:
        """The list or dict in a JSON file; an empty one if the file is absent or large."""
        path = self.folder / name
        is_small = path.exists() and path.stat().st_size <= MAX_EXTRA_BYTES
        return _read(path, kind) if is_small else kind()

    def array(self, name: str) -> np.ndarray | None:
        """One of the model's arrays, or None if it is absent, large or damaged."""
        unreadable = OSError, KeyError, ValueError, zipfile.BadZipFile
        with contextlib.suppress(*unreadable), zipfile.ZipFile(self.folder / "model.npz") as model:
            if model.getinfo(f"{name}.npy").file_size <= MAX_EXTRA_BYTES:
                with model.open(f"{name}.npy") as stream:
                    return np.lib.format.read_array(stream)
        return None


def read(location: files.Location, results: Results | None = None) -> Run:
    """`results` stand in for `results.json`, which a finishing run has yet to write."""
    folder = Path(location).expanduser()
    record = runs.read_config(folder)
    parts = {"experiment": str, "config": dict, "requested": dict}
    if not all(isinstance(record.get(name), kind) for name, kind in parts.items()):
        raise InputError(f"{folder / 'config.json'} is damaged: it does not hold a run's settings.")
    if results is None:
        results = _read(folder / "results.json", dict) if runs.is_finished(folder) else {}
    return Run(folder, record, {k: v if _is_number(v) else None for k, v in results.items()})


@functools.cache
def _kinds() -> dict[str, type[settings.Settings]]:
    """An experiment has the name of its class of settings, in lower case."""
    names = (module.name for module in pkgutil.iter_modules(settings.__path__))
    modules = (importlib.import_module(f".{name}", settings.__name__) for name in names)
    found = (pair for module in modules for pair in inspect.getmembers(module, inspect.isclass))
    return {name.lower(): kind for name, kind in found if issubclass(kind, settings.Settings)}


def _read(path: Path, kind: type) -> Any:
    if not isinstance(found := runs.read_json(path), kind):
        raise InputError(f"{path} is damaged: it does not hold a {kind.__name__}.")
    return found


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
