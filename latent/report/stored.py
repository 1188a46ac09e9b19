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

from ..errors import InputError
from ..io import files, runs, writing
from ..methods import Method, Score, registry
from ..settings import Dense

MAX_EXTRA_BYTES = 1 << 24
"""A page does without labels, colours and baselines that would need more than this to be read."""

Results = Mapping[str, float | None]


class StoredRun(NamedTuple):
    folder: Path
    record: dict[str, Any]
    """The contents of `config.json`."""
    results: Results
    """Empty until the run is finished."""
    method: Method | None = None
    """None for a user's own that was not given, and for one that this version lacks."""

    @property
    def is_dense(self) -> bool:
        """Whether its embedding holds the latents of rows of numbers."""
        return bool(self.method and issubclass(self.method.settings, Dense))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The fields that name its data."""
        return self.method.inputs if self.method else ("data",)

    @property
    def fields(self) -> dict[str, dataclasses.Field]:
        found = dataclasses.fields(self.method.settings) if self.method else ()
        return {field.name: field for field in found}

    def score(self, name: str) -> Score:
        """How to show that result."""
        usual = Score(headline=name == "valid_score", detail="/" in name)
        return self.method.scores.get(name, usual) if self.method else usual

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
        """One of the model's arrays, or None if it is absent or large."""
        path, absent = self.folder / "model.npz", contextlib.suppress(FileNotFoundError, KeyError)
        with files.decoding(path), absent, zipfile.ZipFile(path) as model:
            if model.getinfo(f"{name}.npy").file_size <= MAX_EXTRA_BYTES:
                return runs.read_array(model, name)
        return None


def read(
    location: files.Location, method: str | Method | None = None, results: Results | None = None
) -> StoredRun:
    """`results` stand in for `results.json`, which a finishing run has yet to write."""
    folder = writing.local(location)
    runs.require_settings(folder)
    record = runs.read_config(folder)
    if results is None:
        runs.require_sound(folder)
        results = runs.read_results(folder) if runs.is_finished(folder) else {}
    numbers = {name: x if _is_number(x) else None for name, x in results.items()}
    return StoredRun(folder, record, numbers, registry.of_run(record["experiment"], method))


def _read(path: Path, kind: type) -> Any:
    if not isinstance(found := runs.read_json(path), kind):
        raise InputError(f"{path} is damaged: it does not hold a {kind.__name__}.")
    return found


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
