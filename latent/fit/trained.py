"""A trained model, and how it is stored and reopened. Reopening imports no JAX."""

import abc
import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from .. import report
from ..embedding import Embedding
from ..errors import InputError
from ..io import files, runs, vector_folder
from ..settings import Settings

AnySettings = TypeVar("AnySettings", bound=Settings)

Results = dict[str, float | None]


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
            # A save that failed midway may be repeated.
            stored = runs.read_config(folder) if (folder / "config.json").exists() else self.record
            is_own = all(stored[key] == self.record[key] for key in ("fingerprint", "requested"))
            if runs.is_finished(folder) or (folder / "checkpoints").exists() or not is_own:
                raise InputError(f"{folder} already holds a run. Choose another folder.")
            self.keep(folder)

    def keep(self, folder: Path | None) -> None:
        """Records and completes a run in the `folder` that this process holds, if there is one."""
        if folder and _is_leader():
            announce(folder, self.record)
            self.finish(folder)

    @abc.abstractmethod
    def finish(self, folder: Path) -> None:
        """Completes the run that this process holds at `folder`."""


def announce(folder: Path | None, record: dict[str, Any]) -> None:
    """Makes `folder` a run, if it is not one yet."""
    if folder and _is_leader() and not (folder / "config.json").exists():
        runs.write_config(folder, **record)


def reopen(
    folder: Path, kind: type[AnySettings], names: Iterable[str] = ()
) -> tuple[Results, dict, AnySettings, dict]:
    """A finished run's results, record, settings and arrays: those `names`, or all."""
    record = runs.read_config(folder)
    if not runs.is_finished(folder):
        raise InputError(f"{folder} is not finished. Its command resumes it.")
    settings = kind.of({name: v for name, v in record["config"].items() if name != "data"})
    return runs.read_json(folder / "results.json"), record, settings, runs.read_model(folder, names)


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
        vector_folder.write(folder, embedding.names, embedding.vectors)
    runs.write_figures(folder, figures)
    report.write(folder, None, results)
    runs.write_json(folder / "results.json", results)


def _is_leader() -> bool:
    from ..training import devices  # noqa: PLC0415

    return devices.is_leader()
