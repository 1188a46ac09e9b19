"""The life of a run, written once: claim, read, resume or reopen, train, score, refit and store."""

import abc
import contextlib
import dataclasses
import functools
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from ..errors import InputError
from ..io import files, runs
from ..settings import Settings, Training
from ..training import devices, feeds, loop, progress
from ..training.job import Job, State
from . import custom
from .method import Method
from .model import Figures, Model, Results, S, load, store

M = TypeVar("M", bound=Model)
T = TypeVar("T", bound=Training)

Identity = Iterable[np.ndarray | Iterable[str]]
"""Arrays and lists of names."""

Trainer = Callable[[loop.Task, bool], loop.Outcome]


@dataclasses.dataclass
class Run(Generic[S]):
    """What a method's stages know of their run, and their door to the training loop."""

    requested: S
    folder: Path | None
    closing: contextlib.ExitStack
    """Takes what must be undone when the run ends, in whatever way."""
    trainer: Callable[[loop.Task], loop.Outcome]
    checkpoints: Path | None
    record: dict = dataclasses.field(default_factory=dict)

    def begin(self, job: Job, state: State) -> None:
        """Records the run in its folder, once the user's own functions have been traced."""
        if self.requested.custom_fields():
            with custom.user_errors(self.requested):
                feeds.trace_step(job, state)
        if self.folder and devices.is_leader():
            runs.begin(self.folder, self.record)

    def train(
        self: "Run[T]", job: Job, state: State, validation: loop.Validation | None = None
    ) -> loop.Outcome:
        """Takes the job's steps from `state`, or from the run's newest checkpoint."""
        self.begin(job, state)
        job = job._replace(bfloat16=self.requested.bfloat16)
        options = self.checkpoints, self.requested.checkpoint_seconds, self.requested.tensorboard
        return self.trainer(loop.Task(job, state, validation, *options))


class Stages(abc.ABC, Generic[S, M]):
    """What is particular to a method. Making one reads its inputs; `fit` calls the rest."""

    def __init__(self, run: Run[S]) -> None:
        self.run, self.settings = run, run.requested

    @abc.abstractmethod
    def identity(self) -> Identity:
        """What training starts from. A run that has begun must have the same."""

    def resolve(self) -> S:
        """The settings with their automatic fields chosen, which then replace `self.settings`."""
        return self.settings

    @abc.abstractmethod
    def train(self) -> M:
        """Learns from the training part. Figures about the training go in the model's results."""

    @abc.abstractmethod
    def score(self, model: M) -> Results:
        """Figures on the held-out parts, among them `valid_score`, of which higher is better."""

    def refit(self, model: M) -> M:
        """The model to keep, which may learn from the held-out parts too."""
        return model

    def drawing(self, model: M) -> Callable[[], Figures]:
        """What draws the figures, by name. The model keeps it, and all that it refers to."""
        return dict

    def write(self, model: M, folder: Path) -> None:
        model.write(folder)


def fit(
    method: Method,
    arguments: Mapping[str, object],
    workdir: files.Location | None = None,
    verbose: bool = False,
    trainer: Trainer | None = None,
) -> Model:
    """Takes a method from its `arguments`, which are its inputs and settings, to its model."""
    began, (inputs, requested) = time.monotonic(), _parted(method, arguments)
    has_steps = isinstance(requested, Training)
    if devices.mesh().is_multi_process and not has_steps:
        raise InputError(f"{method.name} takes no training steps, so it runs in one process.")
    with contextlib.ExitStack() as closing:
        folder = None if workdir is None else closing.enter_context(_claim(workdir))
        stored = _stored(folder, method, requested) if folder else None
        closing.enter_context(progress.waiting(f"Fitting {method.name}", verbose and not has_steps))
        descend = trainer or loop.train
        run = Run(requested, folder, closing, lambda task: descend(task, verbose), folder)

        stages: Stages = custom.imported(method.stages)(run, **inputs)
        fingerprint = _fingerprint(stages.identity())
        if folder and stored:
            if stored["fingerprint"] != fingerprint:
                raise InputError(f"{folder} holds a run on other input. Choose another workdir.")
            if runs.is_finished(folder):
                return load(folder, method).with_code(requested)
            stages.settings = _as_begun(stages.settings, requested, stored, folder)
        stages.settings = stages.resolve()
        describe = functools.partial(_record, method, inputs.get("data"), requested, fingerprint)
        run.record = describe(stages.settings)
        _require_agreement(run.record)

        read = time.monotonic()
        model = stages.train()
        trained = time.monotonic()
        results = _plain(stages.score(model) | model.results)
        results["read_seconds"], results["train_seconds"] = read - began, trained - read
        results["evaluate_seconds"] = time.monotonic() - trained

        run.checkpoints = folder and folder / "refit"
        model = stages.refit(model)
        model = dataclasses.replace(model, results=results, record=describe(model.settings))
        model = dataclasses.replace(model, method=method, figures=stages.drawing(model))
        if folder:
            store(model, folder, functools.partial(stages.write, model))
    return model


def _parted(method: Method, arguments: Mapping[str, object]) -> tuple[dict[str, object], Settings]:
    """The inputs, and the settings. An input that has a field is recorded there if it is a path."""
    inputs = {name: arguments.get(name) for name in (*method.inputs, *method.extras)}
    fields = {name: value for name, value in arguments.items() if name not in inputs}
    paths = {name: x for name, x in inputs.items() if isinstance(x, str | os.PathLike)}
    fields |= {name: path for name, path in paths.items() if name in method.settings.kinds()}
    return inputs, method.settings.of(fields)


@contextlib.contextmanager
def _claim(workdir: files.Location) -> Iterator[Path]:
    folder = Path(workdir).expanduser()
    with runs.claim(folder) if devices.is_leader() else contextlib.nullcontext():
        devices.allgather(0)  # Waits for the leader to make the folder.
        if not devices.allgather(folder.exists()).all():
            raise InputError(f"Every process must see the same folder at {folder}.")
        yield folder


def _stored(folder: Path, method: Method, requested: Settings) -> dict | None:
    """The record of a run that has begun, which must have been asked for in the same terms."""
    if not runs.has_begun(folder):
        return None
    stored = runs.read_config(folder)
    # A field that the stored run lacks had its default.
    was = {field.name: field.default for field in dataclasses.fields(requested)}
    was |= {"experiment": stored["experiment"], **stored["requested"]}
    for field, value in {"experiment": method.name, **requested.as_dict()}.items():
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
    return stored


def _as_begun(settings: S, requested: S, stored: dict, folder: Path) -> S:
    """`settings` with what was chosen for the run when it began."""
    unset = {name for name, value in vars(requested).items() if value is None}
    chosen = {name: stored["config"].get(name) for name in unset - {*requested.free_fields()}}
    begun = dataclasses.replace(settings, **{k: v for k, v in chosen.items() if v is not None})
    if begun.custom_fields() != requested.custom_fields():
        raise InputError(f"{folder / 'config.json'} names code that this run did not ask for.")
    return begun


def _fingerprint(identity: Identity) -> str:
    digest = hashlib.sha256()
    for part in identity:
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update("\n".join(part).encode())
    return digest.hexdigest()


def _record(
    method: Method, data: object, requested: Settings, fingerprint: str, settings: Settings
) -> dict:
    """The contents of `config.json`."""
    source = str(data) if isinstance(data, str | Path) else None
    return {
        "experiment": method.name,
        **({"origin": method.origin} if method.origin else {}),
        "config": {"data": source, **settings.as_dict()},
        "requested": requested.as_dict(),
        "fingerprint": fingerprint,
        "devices": [device.device_kind for device in devices.mesh().devices],
    }


def _require_agreement(record: dict) -> None:
    text = f"{record['fingerprint']}{record['config'] | {'data': None}}"
    digests = devices.allgather(list(hashlib.sha256(text.encode()).digest()))
    if (digests != digests[0]).any():
        raise InputError("The processes differ in their input or their settings.")


def _plain(results: Results) -> Results:
    """NumPy's and JAX's scalars as Python's."""
    return {name: np.asarray(value).item() for name, value in results.items()}
