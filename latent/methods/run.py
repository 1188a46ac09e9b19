"""The life of a run, written once: claim, read, resume or reopen, train, score, refit and store."""

import abc
import contextlib
import dataclasses
import functools
import hashlib
import logging
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from ..errors import InputError
from ..io import files, runs, writing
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

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Run(Generic[S]):
    """What a method's stages know of their run, and their door to the training loop."""

    requested: S
    folder: Path | None
    closing: contextlib.ExitStack
    """Takes what must be undone when the run ends, in whatever way."""
    trainer: Trainer
    verbose: bool
    checkpoints: Path | None
    is_first_format: bool
    """A run that began in format 1 keeps its split, which let copies fall on both sides."""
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
        options = self.checkpoints, self.requested.checkpoint_seconds, self.requested.tensorboard
        return self.trainer(loop.Task(job, state, validation, *options), self.verbose)


class Stages(abc.ABC, Generic[S, M]):
    """What is particular to a method. Making one reads its inputs; `fit` calls the rest."""

    def __init__(self, run: Run[S]) -> None:
        self.run, self.settings = run, run.requested

    @abc.abstractmethod
    def identity(self) -> Identity:
        """What training starts from. A run that has begun must have the same."""

    def questions(self) -> Identity:
        """What only `evaluate` reads, such as labels. If it changes, a finished run is rescored."""
        return ()

    def validation(self) -> Identity:
        """The test behind `valid_score`. Runs are ranked only among those that took the same."""
        return *self.identity(), [str(self.settings.seed)]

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

    def evaluate(self, model: M) -> M:
        """The model that is kept, or was reopened, with its results on the `questions` renewed."""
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
        stored = runs.read_config(folder) if folder and runs.has_begun(folder) else {}
        if folder and stored:
            requested = _same_request(folder, stored, method, requested)
        closing.enter_context(progress.waiting(f"Fitting {method.name}", verbose and not has_steps))
        descend, version = trainer or loop.train, stored.get("format_version", runs.FORMAT_VERSION)
        run = Run(requested, folder, closing, descend, verbose, folder, version == 1)

        stages: Stages = custom.imported(method.stages)(run, **inputs)
        digests = {
            "fingerprint": _digest(stages.identity()),
            "questions": _digest(stages.questions()),
        }
        if folder and stored:
            if stored["fingerprint"] != digests["fingerprint"]:
                raise InputError(f"{folder} holds a run on other input. Choose another workdir.")
            stages.settings = _as_begun(stages.settings, requested, stored, folder)
            if run.is_first_format:
                log.warning(f"{folder} began before latent 0.5, so its scores may flatter.")
            if runs.is_finished(folder):
                return _reopened(folder, method, stages, digests["questions"])
        stages.settings = stages.resolve()
        digests["validation"] = _test_taken(method, stages)
        describe = functools.partial(_record, method, inputs.get("data"), requested, version)
        run.record = describe(stages.settings) | digests
        _require_agreement(run.record)

        seconds = {"read_seconds": time.monotonic() - began}
        with _timed(seconds, "train"):
            model = stages.train()
        with _timed(seconds, "evaluate"):
            results = {"valid_score": None} | stages.score(model) | model.results
        with _timed(seconds, "refit"):
            run.checkpoints = folder and folder / "refitting"
            model = stages.refit(model)
        with _timed(seconds, "evaluate"):
            model = stages.evaluate(dataclasses.replace(model, results=results))
        record = describe(model.settings) | digests
        model = _completed(stages, model, model.results | seconds, record, method)
        if folder:
            store(model, folder, functools.partial(stages.write, model))
    return model


def _reopened(folder: Path, method: Method, stages: Stages, questions: str) -> Model:
    """The finished run, scored again if its questions have changed."""
    old = load(folder, method).with_code(stages.run.requested)
    if old.record.get("questions", _digest(())) == questions:
        return old
    stages.settings = stages.resolve()
    model, record = stages.evaluate(old), old.record | {"questions": questions}
    if stages.run.is_first_format:  # It did not record its questions, so they may be the same.
        untimed = (name for name in {*old.results, *model.results} if "_seconds" not in name)
        if all(old.results.get(name) == model.results.get(name) for name in untimed):
            return old
    else:
        record["validation"] = _test_taken(method, stages)
    log.info("The files to evaluate on have changed, so the stored model was scored again.")
    model = _completed(stages, model, model.results, record, method)
    store(model, folder, model.write)
    return model


def _completed(stages: Stages, model: M, results: Results, record: dict, method: Method) -> M:
    """Results are as JSON can hold them: Python's own numbers, and None for one not finite."""
    known = {name: x for name, x in results.items() if x is not None and np.isfinite(x)}
    plain = dict.fromkeys(results) | {name: np.asarray(x).item() for name, x in known.items()}
    model = dataclasses.replace(model, results=plain, record=record, method=method)
    return dataclasses.replace(model, figures=stages.drawing(model))


@contextlib.contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    began = time.monotonic()
    yield
    seconds[f"{stage}_seconds"] = seconds.get(f"{stage}_seconds", 0) + time.monotonic() - began


def _parted(method: Method, arguments: Mapping[str, object]) -> tuple[dict[str, object], Settings]:
    """The inputs, and the settings. An input that has a field is recorded there if it is a path."""
    inputs = {name: arguments.get(name) for name in (*method.inputs, *method.extras)}
    fields = {name: value for name, value in arguments.items() if name not in inputs}
    paths = {name: x for name, x in inputs.items() if isinstance(x, str | os.PathLike)}
    fields |= {name: path for name, path in paths.items() if name in method.settings.kinds()}
    return inputs, method.settings.of(fields)


@contextlib.contextmanager
def _claim(workdir: files.Location) -> Iterator[Path]:
    folder = writing.local(workdir)
    with runs.claim(folder) if devices.is_leader() else contextlib.nullcontext():
        devices.allgather(0)  # Waits for the leader to make the folder.
        if not devices.allgather(folder.exists()).all():
            raise InputError(f"Every process must see the same folder at {folder}.")
        yield folder


def _same_request(folder: Path, stored: dict, method: Method, requested: S) -> S:
    """Refuses a request in other terms than those of the run that has begun."""
    # A field that the stored run lacks had its default.
    was = {field.name: field.default for field in dataclasses.fields(requested)}
    was |= {"experiment": stored["experiment"], **stored["requested"]}
    if stored["format_version"] == 1:  # These are automatic now, and such a run keeps its own.
        fields = {"refit", "tokenizer"} & requested.kinds().keys()
        kept = {name: stored["config"].get(name, False) for name in fields}
        was, requested = was | kept, requested.filled(**kept)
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
    return requested


def _as_begun(settings: S, requested: S, stored: dict, folder: Path) -> S:
    """`settings` with what was chosen for the run when it began."""
    unset = {name for name, value in vars(requested).items() if value is None}
    chosen = {name: stored["config"].get(name) for name in unset - {*requested.free_fields()}}
    begun = dataclasses.replace(settings, **{k: v for k, v in chosen.items() if v is not None})
    if begun.custom_fields() != requested.custom_fields():
        raise InputError(f"{folder / 'config.json'} names code that this run did not ask for.")
    return begun


def _digest(identity: Identity) -> str:
    digest = hashlib.sha256()
    for part in identity:
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update("\n".join(part).encode())
    return digest.hexdigest()


def _test_taken(method: Method, stages: Stages) -> str:
    """Each method has its own `valid_score`, so its name is part of the test."""
    return _digest([[method.name], *stages.validation()])


def _record(
    method: Method, data: object, requested: Settings, version: int, settings: Settings
) -> dict:
    """The contents of `config.json`, but for the digests."""
    source = str(data) if isinstance(data, str | Path) else None
    return {
        "format_version": version,
        "experiment": method.name,
        **({"origin": method.origin} if method.origin else {}),
        "config": {"data": source, **settings.as_dict()},
        "requested": requested.as_dict(),
        "devices": [device.device_kind for device in devices.mesh().devices],
    }


def _require_agreement(record: dict) -> None:
    text = f"{record['fingerprint']}{record['config'] | {'data': None}}"
    digests = devices.allgather(list(hashlib.sha256(text.encode()).digest()))
    if (digests != digests[0]).any():
        raise InputError("The processes differ in their input or their settings.")
