"""A trained model, and how it is stored and reopened. This module loads no JAX."""

import abc
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from .. import report
from ..embedding import Embedding
from ..errors import InputError
from ..io import checksums, files, runs, vector_folder, writing
from ..settings import Settings
from . import custom, registry, summaries
from .method import Method

if TYPE_CHECKING:
    from matplotlib.figure import Figure

S = TypeVar("S", bound=Settings)

Results = dict[str, float | None]
Arrays = Mapping[str, np.ndarray]
Figures = Mapping[str, "Figure"]


@dataclasses.dataclass(frozen=True, eq=False)
class Model(abc.ABC, Generic[S]):
    """What every fitting call returns. `settings` has every automatic choice filled in."""

    settings: S
    _: dataclasses.KW_ONLY
    results: Results = dataclasses.field(default_factory=dict)
    record: dict = dataclasses.field(default_factory=dict, repr=False)
    """The contents of the run's `config.json`."""
    method: Method | None = dataclasses.field(default=None, repr=False)
    figures: Callable[[], Figures] = dataclasses.field(default=dict, repr=False)
    """Draws the figures, by name. They need the data, so a reopened or unpickled model has none."""

    @abc.abstractmethod
    def write(self, folder: Path) -> None:
        """Writes `model.npz`, the embedding, and any other file that `reopen` reads."""

    @classmethod
    @abc.abstractmethod
    def reopen(cls, folder: Path, settings: S) -> Self: ...

    def with_code(self, requested: S) -> Self:
        """A reopened model, with those functions of the user's that it needs to answer."""
        return self

    def with_results(self, new: Mapping[str, float | None], replacing: str) -> Self:
        """With `new` results, and none of the old whose names that expression is found in."""
        kept = {name: x for name, x in self.results.items() if not re.search(replacing, name)}
        return dataclasses.replace(self, results=kept | dict(new))

    def export(self, table: str) -> Embedding:
        raise InputError("This run has one table. Leave out --table.")

    def summary(self, examples: Sequence[str] = ()) -> Iterator[str]:
        """Lines that a person can judge, about those `examples` if any are given."""
        return summaries.results(self.results)

    def save(self, workdir: files.Location) -> None:
        """Stores the model in a new folder, as a finished run."""
        folder = writing.local(workdir)
        with runs.claim(folder):
            # A save that failed midway may be repeated.
            stored = runs.read_config(folder) if runs.has_begun(folder) else self.record
            is_own = all(stored[key] == self.record[key] for key in ("fingerprint", "requested"))
            if runs.is_finished(folder) or (folder / "checkpoints").exists() or not is_own:
                raise InputError(f"{folder} already holds a run. Choose another folder.")
            store(self, folder, self.write)

    def __getstate__(self) -> dict[str, Any]:
        """Without the data behind `figures`, and without what is cached, such as device arrays."""
        state = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return state | {"figures": dict, "method": None}


@dataclasses.dataclass(frozen=True, eq=False)
class EmbeddingModel(Model[S]):
    """The plainest model: an embedding, and the arrays that were learned, by name."""

    embedding: Embedding
    params: Arrays = dataclasses.field(repr=False)

    def write(self, folder: Path) -> None:
        write_files(folder, self.embedding, self.params)

    @classmethod
    def reopen(cls, folder: Path, settings: S) -> Self:
        return cls(settings, Embedding.load(folder), runs.read_model(folder))


def write_files(folder: Path, embedding: Embedding, arrays: Arrays) -> None:
    runs.write_model(folder, **arrays)
    vector_folder.write(folder, embedding.names, embedding.vectors)


def store(model: Model, folder: Path, write: Callable[[Path], None]) -> None:
    """Completes the run at `folder`. `results.json` follows the model: it marks a finished run."""
    from ..training import devices  # noqa: PLC0415

    if not devices.is_leader():
        return
    runs.begin(folder, model.record)
    checksums.unseal(folder)  # Or else a kill would leave a rescored run looking damaged.
    begun = runs.read_config(folder)
    if is_rescored := begun.get("questions") != model.record.get("questions"):
        runs.write_config(folder, **begun | {"questions": None})  # After a kill, any are new.
    with writing.noting() as written:
        write(folder)
        runs.write_figures(folder, model.figures())
    report.write(folder, model.method, model.results)
    runs.write_json(folder / "results.json", model.results)
    if is_rescored:
        runs.write_config(folder, **model.record)
    records = (folder / name for name in ("config.json", "results.json", "metrics.jsonl"))
    checksums.seal(folder, {*written, *records})


def load(run: files.Location, method: str | Method | None = None) -> Any:
    """A finished run, as the model that its fitting call returned.

    No code that the run names is imported, so for a run of your own give its `method`.
    """
    folder = writing.local(run).absolute()
    record = runs.read_config(folder)
    if runs.is_finished(folder):
        runs.require_sound(folder)
    if not (found := registry.of_run(record["experiment"], method)):
        raise InputError(
            f"{run} holds a run of {record['experiment']}, which is not built in. Give its method "
            "as module:NAME, with --experiment or to latent.load; or upgrade latent."
        )
    if not runs.is_finished(folder):
        raise InputError(f"{run} is not finished: it has no results.json. Its command resumes it.")
    settings = found.settings.of({k: v for k, v in record["config"].items() if k != "data"})
    model = custom.imported(found.model).reopen(folder, settings)
    results = runs.read_results(folder)
    return dataclasses.replace(model, results=results, record=record, method=found)
