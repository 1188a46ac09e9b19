"""What every fitting call does around its training: begin or resume a run, then store it."""

import contextlib
import dataclasses
import hashlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from .. import rows
from ..embedding import Embedding
from ..errors import InputError
from ..io import files, runs
from ..settings import Settings

AnySettings = TypeVar("AnySettings", bound=Settings)

Results = dict[str, float | None]

_MAY_CHANGE = ("checkpoint_seconds",)


@contextlib.contextmanager
def claim(
    workdir: files.Location | None, experiment: str, requested: Settings
) -> Iterator[Path | None]:
    """Holds `workdir`, if it is new or holds a run that was asked for in the same terms."""
    if workdir is None:
        yield None
        return
    folder = Path(workdir)
    with runs.claim(folder):
        if (folder / "config.json").exists():
            stored = runs.read_config(folder)
            was = {"experiment": stored["experiment"], **stored["requested"]}
            for field, value in {"experiment": experiment, **requested.as_dict()}.items():
                if was.get(field, value) != value and field not in _MAY_CHANGE:
                    raise InputError(
                        f"{folder} holds a run with {field}={was[field]}, not {value}. "
                        "Choose another workdir."
                    )
        yield folder


def settle(
    folder: Path | None,
    experiment: str,
    requested: Settings,
    resolved: AnySettings,
    data: object,
    inputs: Iterable[Any],
) -> tuple[AnySettings, dict[str, Any]]:
    """The settings to train with, and the record of them for `config.json`.

    `inputs` are the arrays and names that training starts from. A run that has begun must have
    the same ones, and keeps the values that were chosen for it then.
    """
    digest = hashlib.sha256()
    for part in inputs:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ascontiguousarray(part).data if is_array else "\n".join(part).encode())
    if folder and (folder / "config.json").exists():
        stored = runs.read_config(folder)
        if stored["fingerprint"] != digest.hexdigest():
            raise InputError(f"{folder} holds a run on other input. Choose another workdir.")
        chosen = {k: stored["config"].get(k) for k, v in vars(requested).items() if v is None}
        if any(":" in str(value) for value in chosen.values()):
            raise InputError(f"{folder / 'config.json'} names code that this run did not ask for.")
        resolved = dataclasses.replace(
            resolved, **{k: v for k, v in chosen.items() if v is not None}
        )
    source = str(data) if isinstance(data, str | Path) else None
    return resolved, {
        "experiment": experiment,
        "config": {"data": source, **resolved.as_dict()},
        "requested": requested.as_dict(),
        "fingerprint": digest.hexdigest(),
        "devices": [device.device_kind for device in jax.local_devices()],
    }


def finish(folder: Path, embedding: Embedding, arrays: Mapping[str, Any], results: Results) -> None:
    """Stores the outcome. `results.json` comes last, because it marks a finished run."""
    runs.write_model(folder, **arrays)
    embedding.save(folder, "npy")
    runs.write_json(folder / "results.json", results)


def function(choice: str | Callable) -> Any:
    """The function that `module:name` names. A built-in name, or a function, stays as it is."""
    if not isinstance(choice, str) or ":" not in choice:
        return choice
    try:
        return pkgutil.resolve_name(choice)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {choice}: {error}") from error


def row_optimizer(choice: str | Callable) -> rows.Optimizer:
    make = function(choice)
    return rows.from_optax(make) if callable(make) else getattr(rows, make)()
