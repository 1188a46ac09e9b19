"""A run's folder: who may write there, and the files that describe it."""

import contextlib
import importlib.metadata
import json
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ..errors import InputError
from . import files, npy

FORMAT_VERSION = 2

_MARK = ".latent-run"
"""Locked while the run is in use. Readers pass over a folder that has it."""

_PACKAGES = ("latent-jax", "jax", "jaxlib", "numpy", "optax", "orbax-checkpoint")


@contextlib.contextmanager
def claim(workdir: Path) -> Iterator[None]:
    """Holds `workdir` for one process. A folder that holds anything but a run is refused."""
    created = not workdir.exists()
    if not (created or has_begun(workdir) or _is_empty(workdir)):
        raise InputError(f"{workdir} exists and is not a run. Choose another workdir.")
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir / _MARK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(f"{workdir} is in use by another run.") from error
    try:
        yield
    finally:
        lock.release()
        (workdir / _MARK).touch()  # On some systems releasing removes it.
        if created and {path.name for path in workdir.iterdir()} <= {_MARK}:
            shutil.rmtree(workdir)


def begin(workdir: Path, record: Mapping[str, Any]) -> None:
    """Makes `workdir` a run, if it is not one yet."""
    if not has_begun(workdir):
        write_config(workdir, **record)


def write_config(workdir: Path, **config: Any) -> None:
    """Writes `config.json`, with the format's version and those of the packages."""
    versions = {}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # A bare checkout.
            versions[package] = importlib.metadata.version(package)
    config = {"format_version": FORMAT_VERSION, "versions": versions, **config}
    write_json(workdir / "config.json", config)


def read_config(workdir: Path) -> dict:
    if not workdir.exists():
        raise files.missing(workdir)
    path = workdir / "config.json"
    config = read_json(path) if path.exists() else None
    if not isinstance(config, dict) or not {"format_version", "requested"} <= config.keys():
        raise InputError(f"{workdir} is not a run of latent.")
    if config["format_version"] > FORMAT_VERSION:
        raise InputError(f"{workdir} was written by a newer latent. Upgrade to open it.")
    return config


def experiment(location: files.Location) -> str | None:
    """The name of the method that made a run; or None if `location` is no run."""
    folder = Path(location).expanduser()
    return read_config(folder)["experiment"] if has_begun(folder) else None


def holds(location: files.Location, name: str) -> bool:
    return experiment(location) == name


def require_none(folder: Path) -> None:
    if has_begun(folder):
        raise InputError(f"{folder} holds a run, which this would damage. Choose another folder.")


def has_begun(workdir: Path) -> bool:
    return (workdir / "config.json").exists()


def is_finished(workdir: Path) -> bool:
    return (workdir / "results.json").exists()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def write_json(path: Path, value: Any) -> None:
    with files.atomic(path) as stream:
        stream.write(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")


def write_model(workdir: Path, **arrays: Any) -> None:
    """Any of the `arrays` may be `npy.Blocks`."""
    with files.atomic(workdir / "model.npz") as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write(member, array)


def write_figures(workdir: Path, figures: Mapping[str, Any]) -> None:
    for name, figure in figures.items():
        (workdir / "figures").mkdir(exist_ok=True)
        with files.atomic(workdir / "figures" / f"{name}.png") as stream:
            figure.savefig(stream, format="png", dpi="figure", pil_kwargs={"compress_level": 2})


def read_model(workdir: Path, names: Iterable[str] = ()) -> dict[str, np.ndarray]:
    try:
        with (workdir / "model.npz").open("rb") as stream:
            stored = np.load(stream)
            return {name: stored[name] for name in stored if name in names or not names}
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{workdir / 'model.npz'} cannot be read: {error}") from error


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())
