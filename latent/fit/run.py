"""What every fitting call does around its training: claim a run, and begin or resume it."""

import contextlib
import dataclasses
import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import InputError
from ..io import files, runs
from ..settings import Settings, Training
from ..training import devices, feeds, loop
from ..training.job import Job
from . import own
from .trained import AnySettings, announce


@contextlib.contextmanager
def claim(
    workdir: files.Location | None, experiment: str, requested: Settings
) -> Iterator[Path | None]:
    """Holds `workdir`, if it is new or holds a run that was asked for in the same terms."""
    if devices.mesh().is_multi_process and not isinstance(requested, Training):
        raise InputError(f"{experiment} takes no training steps, so it runs in one process.")
    if workdir is None:
        yield None
        return
    folder = Path(workdir).expanduser()
    with runs.claim(folder) if devices.is_leader() else contextlib.nullcontext():
        devices.allgather(0)  # Waits for the leader to make the folder.
        if not devices.allgather(folder.exists()).all():
            raise InputError(f"Every process must see the same folder at {folder}.")
        if (folder / "config.json").exists():
            _require_same(folder, experiment, requested)
        yield folder


def _require_same(folder: Path, experiment: str, requested: Settings) -> None:
    """A field that the stored run lacks had its default."""
    stored = runs.read_config(folder)
    usual = {field.name: field.default for field in dataclasses.fields(requested)}
    was = usual | {"experiment": stored["experiment"], **stored["requested"]}
    for field, value in {"experiment": experiment, **requested.as_dict()}.items():
        if was[field] != value and field not in requested.free_fields():
            raise InputError(
                f"{folder} holds a run with {field}={was[field]}, not {value}. "
                "Choose another workdir."
            )
    functions = " ".join(str(was[name]) for name in requested.function_fields())
    if nameless := re.search(r"\S*:(partial|\S*<\w+>\S*)", functions):
        raise InputError(
            f"{folder} holds a run with {nameless[0]}, which cannot be told from another "
            "function. Use a top-level function, or another workdir."
        )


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
        unset = {name for name, value in vars(requested).items() if value is None}
        chosen = {name: stored["config"].get(name) for name in unset - {*requested.free_fields()}}
        if any(":" in str(chosen.get(name)) for name in requested.function_fields()):
            raise InputError(f"{folder / 'config.json'} names code that this run did not ask for.")
        resolved = dataclasses.replace(
            resolved, **{k: v for k, v in chosen.items() if v is not None}
        )
    _require_agreement(digest.hexdigest(), resolved)
    source = str(data) if isinstance(data, str | Path) else None
    return resolved, {
        "experiment": experiment,
        "config": {"data": source, **resolved.as_dict()},
        "requested": requested.as_dict(),
        "fingerprint": digest.hexdigest(),
        "devices": [device.device_kind for device in devices.mesh().devices],
    }


def _require_agreement(fingerprint: str, settings: Settings) -> None:
    digests = devices.allgather(
        list(hashlib.sha256(f"{fingerprint}{settings.as_dict()}".encode()).digest())
    )
    if (digests != digests[0]).any():
        raise InputError("The processes differ in their input or their settings.")


def begin(folder: Path | None, record: dict[str, Any], job: Job, state: Any) -> None:
    """Records the run in `folder`, once a user's own functions have been traced without fault."""
    if own.fields(record):
        batches = feeds.on_host(job, 0)[0]
        batch = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), batches)
        with own.blamed(record):
            jax.eval_shape(
                lambda *x: job.step(*x, jnp.float32(0), None, **job.numbers), state, batch
            )
    announce(folder, record)


def task(
    settings: Training,
    job: Job,
    state: Any,
    folder: Path | None,
    validation: loop.Validation | None = None,
) -> loop.Task:
    """What the loop needs, with the fields that every trained method has."""
    job = job._replace(bfloat16=settings.bfloat16)
    return loop.Task(
        job, state, validation, folder, settings.checkpoint_seconds, settings.tensorboard
    )


def require_converged(converged: Any) -> None:
    if not converged:
        raise InputError("The SVD did not reach its tolerance. Raise tol, or lower dim.")


def timings(began: float, read: float, fitted: float) -> dict[str, float]:
    """The seconds of each stage, from `time.monotonic` at its start. Evaluation ends now."""
    return {
        "read_seconds": read - began,
        "train_seconds": fitted - read,
        "evaluate_seconds": time.monotonic() - fitted,
    }
