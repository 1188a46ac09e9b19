"""What a page knows of a run."""

import contextlib
import dataclasses
import json
import math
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
        kinds = {name.lower(): kind for name, kind in vars(settings).items() if name[0].isupper()}
        return kinds.get(self.record["experiment"])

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

    def extra(self, name: str) -> Any:
        """A JSON file, or None if it is absent or large."""
        path = self.folder / name
        is_small = path.exists() and path.stat().st_size <= MAX_EXTRA_BYTES
        return runs.read_json(path) if is_small else None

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
        results = runs.read_json(folder / "results.json") if runs.is_finished(folder) else {}
    if not isinstance(results, Mapping):
        raise InputError(f"{folder / 'results.json'} is damaged: it does not hold named figures.")
    return Run(folder, record, {k: v if _is_number(v) else None for k, v in results.items()})


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
