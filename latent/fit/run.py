"""What every fitting call does around its training: begin or resume a run, then store it."""

import abc
import contextlib
import dataclasses
import hashlib
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .. import report, rows
from ..embedding import Embedding
from ..errors import InputError
from ..io import files, runs, vectors
from ..settings import Settings
from ..training import rounds

AnySettings = TypeVar("AnySettings", bound=Settings)

Results = dict[str, float | None]

_MAY_CHANGE = ("checkpoint_seconds",)


@dataclasses.dataclass(frozen=True, eq=False)
class Trained(abc.ABC):
    """What every fitting call returns."""

    results: Results
    record: dict[str, Any] = dataclasses.field(repr=False)
    """The contents of the run's `config.json`."""

    def save(self, workdir: files.Location) -> None:
        """Stores the model in a new folder, as a finished run."""
        folder = Path(workdir).expanduser()
        with runs.claim(folder):
            if (folder / "config.json").exists():
                raise InputError(f"{folder} already holds a run. Choose another folder.")
            self.keep(folder)

    def keep(self, folder: Path | None) -> None:
        """Records and completes a run in the `folder` that this process holds, if there is one."""
        if folder:
            _announce(folder, self.record)
            self.finish(folder)

    @abc.abstractmethod
    def finish(self, folder: Path) -> None:
        """Completes the run that this process holds at `folder`."""


@contextlib.contextmanager
def claim(
    workdir: files.Location | None, experiment: str, requested: Settings
) -> Iterator[Path | None]:
    """Holds `workdir`, if it is new or holds a run that was asked for in the same terms."""
    if workdir is None:
        yield None
        return
    folder = Path(workdir).expanduser()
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
            functions = " ".join(str(was.get(name)) for name in requested.function_fields())
            if nameless := re.search(r"\S*:(partial|\S*<\w+>\S*)", functions):
                raise InputError(
                    f"{folder} holds a run with {nameless[0]}, which cannot be told from another "
                    "function. Use a top-level function, or another workdir."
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
        if any(":" in str(chosen.get(name)) for name in requested.function_fields()):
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


def begin(folder: Path | None, record: dict[str, Any], job: rounds.Job, state: Any) -> None:
    """Records the run in `folder`, once a user's own functions have been traced without fault."""
    if _own_functions(record):
        batch = jax.tree.map(lambda x: x[0], job.feed(0)[0])
        with own_code(record):
            jax.eval_shape(lambda state: job.step(state, batch, jnp.float32(0), None), state)
    _announce(folder, record)


@contextlib.contextmanager
def own_code(record: dict[str, Any]) -> Iterator[None]:
    """Puts a fault in one line, if the run has functions of the user's that may have caused it."""
    try:
        yield
    except Exception as error:  # Their code may raise anything.
        if isinstance(error, InputError) or not (own := _own_functions(record)):
            raise
        raise InputError(f"Your own {' or '.join(own)} failed: {error}") from error


def _own_functions(record: dict[str, Any]) -> list[str]:
    fields = "loss", "optimizer", "scorer", "network"
    return [name for name in fields if ":" in str(record["config"].get(name))]


def _announce(folder: Path | None, record: dict[str, Any]) -> None:
    """Makes `folder` a run, if it is not one yet."""
    if folder and not (folder / "config.json").exists():
        runs.write_config(folder, **record)


def reopen(folder: Path, kind: type[AnySettings]) -> tuple[Results, dict, AnySettings, dict]:
    """A finished run's results, record, settings and arrays."""
    record = runs.read_config(folder)
    if not runs.is_finished(folder):
        raise InputError(f"{folder} is not finished. Its command resumes it.")
    settings = kind.of({name: v for name, v in record["config"].items() if name != "data"})
    return runs.read_json(folder / "results.json"), record, settings, runs.read_model(folder)


def dim_of(settings: Any, tables: Iterable[Any]) -> int | None:
    """The width of the first table that `init_from` brought, which `dim` must agree with."""
    dim = next((table.shape[1] for table in tables if table is not None), None)
    if dim and settings.dim not in (None, dim):
        raise InputError(f"dim is {settings.dim}, but {settings.init_from} has {dim}.")
    return dim


def initial_state(init: Callable[[jax.Array], Any], seed: int, tables: Iterable[Any]) -> Any:
    """`init(key)`, with each of the `tables` that is not None as the first rows of its own."""

    def build(tables: Iterable[Any]) -> Any:
        state = init(jax.random.key(seed))
        pairs = zip(state.params, tables, strict=True)
        params = (new if old is None else new.at[: len(old)].set(old) for new, old in pairs)
        return state._replace(params=type(state.params)(*params))

    return jax.jit(build)(tables)


def finish(
    folder: Path,
    embedding: Embedding | None,
    arrays: Mapping[str, Any],
    results: Results,
    figures: Mapping[str, Any] = {},
) -> None:
    """Stores the outcome. `results.json` comes last, because it marks a finished run."""
    runs.write_model(folder, **arrays)
    if embedding is not None:
        vectors.write_folder(folder, embedding.names, embedding.vectors)
    runs.write_figures(folder, figures)
    report.write(folder, results)
    runs.write_json(folder / "results.json", results)


def require_converged(converged: Any) -> None:
    if not converged:
        raise InputError("The SVD did not reach its tolerance. Raise tol, or lower dim.")


def function(choice: str | Callable) -> Any:
    """The function that `module:name` names. A built-in name, or a function, stays as it is."""
    if not isinstance(choice, str) or ":" not in choice:
        return choice
    try:
        found = pkgutil.resolve_name(choice)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {choice}: {error}") from error
    if not callable(found):
        raise InputError(f"{choice} is not a function.")
    return found


def row_optimizer(choice: str | Callable) -> rows.Optimizer:
    make = function(choice)
    if not callable(make):
        return getattr(rows, make)()
    require_optax(make)
    return rows.from_optax(make)


def require_optax(make: Callable) -> None:
    if not isinstance(make(1.0), optax.GradientTransformation):
        raise InputError("optimizer must be a function from a rate to an optax optimiser.")
