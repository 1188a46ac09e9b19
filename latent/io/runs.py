"""A run's folder: who may write there, and the files that describe it."""

import contextlib
import functools
import importlib.metadata
import json
import logging
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import checksums, files, locks, npy, writing

FORMAT_VERSION = 2

_MARK = ".latent-run"
"""Locked while the run is in use. Readers pass over a folder that has it."""

_PACKAGES = ("latent-jax", "jax", "jaxlib", "numpy", "optax", "orbax-checkpoint")

_RECORDS = ("config.json", "results.json")
"""People may edit these, so a change that leaves them readable only brings a warning."""
_VIEWS = ("figures/", "metrics.jsonl", "dictionary.txt")
"""No model is read from these, so their loss only brings a warning."""

log = logging.getLogger(__name__)


@contextlib.contextmanager
def claim(workdir: Path) -> Iterator[None]:
    """Holds `workdir` for one process. A folder that holds anything but a run is refused."""
    created = not workdir.exists()
    if not (created or has_begun(workdir) or _is_empty(workdir)):
        raise InputError(
            f"{workdir} exists and is not a run: it has no config.json. Choose another workdir."
        )
    workdir.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as after, locks.held(workdir / _MARK):
        if created:
            after.callback(_remove_if_unused, workdir)
        yield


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
    if not path.exists():
        raise InputError(f"{workdir} is not a run of latent: it has no config.json.")
    config = read_json(path)
    version = config.get("format_version") if isinstance(config, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer latent. Upgrade to open it.")
    if not isinstance(version, int) or "requested" not in config:
        raise InputError(f"{path} is damaged, or its folder is not a run of latent.")
    return config


def require_settings(workdir: Path) -> None:
    config, parts = read_config(workdir), {"experiment": str, "config": dict, "requested": dict}
    if not all(isinstance(config.get(name), kind) for name, kind in parts.items()):
        raise InputError(
            f"{workdir / 'config.json'} is damaged: it does not hold a run's settings."
        )


def read_results(workdir: Path) -> dict:
    if not isinstance(results := read_json(workdir / "results.json"), dict):
        raise InputError(f"{workdir / 'results.json'} is damaged: it does not hold results.")
    return results


def require_sound(workdir: Path) -> None:
    """Checks all of a small file, and the ends of a large one, whose reader checks the rest."""
    if has_begun(workdir) and is_finished(workdir):
        require_settings(workdir)
        read_results(workdir)
    listed = checksums.read(workdir)
    faulty = [n for n in listed if not checksums.is_sound_at_ends(workdir / n, listed[n])]
    for name in faulty:
        if not (name.startswith(_VIEWS) or (name in _RECORDS and (workdir / name).exists())):
            raise checksums.fault(workdir, name)
    if faulty:
        _warn_once(str(checksums.fault(workdir.absolute(), faulty[0])))


def experiment(location: files.Location) -> str | None:
    """The name of the method that made a run; or None if `location` is no run."""
    folder = Path(location).expanduser()
    require_sound(folder)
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
    if path.name not in _RECORDS:
        checksums.require(path)
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing.") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def write_json(path: Path, value: Any) -> None:
    with writing.atomic(path) as stream:
        stream.write(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")


def write_model(workdir: Path, **arrays: Any) -> None:
    """Any of the `arrays` may be `npy.Blocks`."""
    with writing.atomic(workdir / "model.npz") as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write(member, array)


def write_figures(workdir: Path, figures: Mapping[str, Any]) -> None:
    for name, figure in figures.items():
        (workdir / "figures").mkdir(exist_ok=True)
        with writing.atomic(workdir / "figures" / f"{name}.png") as stream:
            figure.savefig(stream, format="png", dpi="figure", pil_kwargs={"compress_level": 2})


def read_model(workdir: Path, names: Iterable[str] = ()) -> dict[str, np.ndarray]:
    path = workdir / "model.npz"
    with files.decoding(path), zipfile.ZipFile(path) as archive:
        stored = (name.removesuffix(".npy") for name in archive.namelist())
        return {name: read_array(archive, name) for name in stored if name in names or not names}


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """A zip member's own checksum is tested at its end, which a damaged header may never reach."""
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member)
        if member.read(1):
            raise ValueError(f"{name} is longer than its header says")
    return array


@functools.cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _remove_if_unused(workdir: Path) -> None:
    if {path.name for path in workdir.iterdir()} <= {_MARK}:
        shutil.rmtree(workdir)


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())
