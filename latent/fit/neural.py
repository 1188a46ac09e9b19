"""What fitting an autoencoder and a VAE share: scaled data, a start, and the training itself."""

import dataclasses
import itertools
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from .. import keys, pca
from ..autoencoders import core, networks, scaling
from ..embedding import Embedding
from ..errors import InputError
from ..figures import project
from ..io import masks, runs
from ..io.examples import Examples, Rows, Split
from ..pca import moments
from ..training import devices, loop, memory
from ..training.job import Job
from . import dense, neural_job, own, run, seen
from .neural_model import NeuralModel
from .trained import Results

_INHERITED = ("dim", "hidden", "shortcut", "sigmoid", "scaling", "network", "loss", "alpha")

_UNCHANGING = ("dim", "hidden", "shortcut", "sigmoid", "scaling", "network", "covariance", "seed")
_init = jax.jit(lambda seed, *rest: core.init(keys.key(seed), *rest), static_argnums=1)

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    """A run that is ready to train, by itself or beside others. A finished one has no task."""

    task: loop.Task | None
    finish: Callable[[Any], Any]
    """From the loop's outcome to the model."""
    size: int = 0
    """About the bytes that it takes on a device."""

    def complete(self, verbose: bool) -> Any:
        return self.finish(self.task and loop.train(self.task, verbose))


class Data(NamedTuple):
    """Rows as they were read, with what training takes from them."""

    found: Examples
    split: Split
    complete: Rows
    """All the rows, with the training mean in any that is missing."""
    scaling: scaling.Scaling
    moments: moments.Moments
    """Of the scaled training rows: their mean and their variance."""
    start: Any
    """The model that `init_from` names."""
    seen: np.ndarray
    """Hashes of the rows that this run, or one that it continues, trains on."""

    def part(self, name: str) -> Rows:
        return self.found.x.take(getattr(self.split, name))

    def sample(self, name: str, most: int = 10_000) -> np.ndarray:
        """Evenly spaced rows of a part, few enough to hold in memory several times."""
        return self.part(name)[:: self.spacing(name, most)]

    def spacing(self, name: str, most: int = 10_000) -> int:
        n, d = self.part(name).shape
        return math.ceil(n / min(most, max(16, (1 << 23) // d)))


def prepare(
    data: Any, requested: Any, kind: type[NeuralModel], folder: Path | None, name: str
) -> tuple[Data, Any, dict]:
    """The data, the settings to train with, and their record."""
    asked, start = _start(requested, kind, name)
    may_miss = getattr(asked, "hide", "none") != "none"
    found, split, inputs = dense.read(data, asked, start and start.layout, may_miss)
    hashes, earlier = seen.hashes(found.x), start.notes.get("seen") if start else np.zeros(0, "u8")
    if earlier is None:
        log.warning(f"{asked.init_from} does not record its rows. Test it only on the same data.")
        earlier = hashes[:0]
    split = seen.apart(found, split, np.isin(hashes, earlier), asked.seed)
    complete = _complete(found, split) if may_miss else found.x
    train = complete.take(split.train)
    resolved = neural_job.resolve(asked, train, found.layout)
    kind_of_scaling = resolved.scaling or ("none" if resolved.sigmoid else None)
    resolved = resolved.filled(
        **{"scaling": kind_of_scaling or dense.scaling(found, split, name == "vae")}
    )

    scaled, spread = _scaled(found, train, resolved, start)
    more = [*start.arrays().values()] if start else []
    if mask := getattr(asked, "mask", None):
        more.append(masks.read(mask, found.layout.shape, size=asked.image_size))
    inputs = itertools.chain(inputs, more)
    resolved, record = run.settle(folder, name, requested, resolved, data, inputs)
    trained = seen.trained(hashes, split, earlier)
    return Data(found, split, complete, scaled, spread, start, trained), resolved, record


def _scaled(
    found: Examples, train: Rows, settings: Any, start: Any
) -> tuple[scaling.Scaling, moments.Moments]:
    """How rows are scaled, and the mean and variance of the training rows then."""
    mean, squares = moments.of(train, diagonal=True)
    variance = squares.clip(0) / len(train)
    if not variance.any():
        raise InputError("All the training rows are the same, so there is nothing to learn.")
    if settings.sigmoid and any(((x < 0) | (x > 1)).any() for x in found.x.blocks()):
        raise InputError("A sigmoid, and the Bernoulli loss, need data from 0 to 1.")
    if found.layout.pixels or settings.sigmoid:
        if settings.scaling != "none":
            raise InputError("Pixels and probabilities are not scaled. Leave out `scaling`.")
        scaled = scaling.identity(len(mean))
    elif start:
        scaled = start.scaling
    else:
        scaled = scaling.of(mean.astype(train.dtype), variance, settings.scaling)
    if (frozen := (variance > 0) & (scaled.scale == 0)).any():
        column = found.layout.column_names[frozen.argmax()]
        log.warning(f"Columns that were constant in init_from, such as {column!r}, stay so.")
    return scaled, moments.Moments(
        scaled.apply(mean[None])[0], (variance**0.5 / scaled.divisor) ** 2
    )


def components(data: Data, dim: int) -> tuple[pca.Params, pca.Spectrum]:
    """PCA of the training rows, from the input's units to latents in the networks' units."""
    train, scale = data.complete.take(data.split.train), data.scaling.scale
    is_even = (scale == scale[0]).all()
    scaling = "none" if is_even else "std"
    params, spectrum = pca.fit(train.matrix(), min(dim, *train.shape), scaling=scaling)
    unit = 1 / scale[0] if is_even else (len(train) / (len(train) - 1)) ** 0.5
    spectrum = pca.Spectrum(spectrum.variances * unit**2, spectrum.total * unit**2)
    return params._replace(scale=params.scale / np.float32(unit)), spectrum


def anchor(data: Data, v: Any, down: Any, up: Any, bias: np.ndarray, dim: int) -> core.Anchor:
    """A start at the components v, each scaled by `down` into a latent and by `up` out of it."""
    spare = [(0, dim - len(v)), (0, 0)]
    parts = (
        data.moments.mean,
        np.pad(v * down[:, None], spare).T,
        np.pad(v * up[:, None], spare),
        bias,
    )
    return core.Anchor(*(np.float32(part) for part in parts))  # type: ignore[arg-type]


def trainable(model: Any, settings: Any, **fields: Any) -> Any:
    """The pure `model` with its optimiser, and other `fields` that only training needs."""
    make = neural_job.adamw if settings.optimizer == "adamw" else own.function(settings.optimizer)
    own.require_optax(make)
    return dataclasses.replace(model, optimizer=make, freeze_encoder=settings.freeze, **fields)


def plan(
    data: Data,
    settings: Any,
    job: Job,
    start: core.Anchor | None,
    score: Callable[[core.Params], float],
    finish: Callable[[core.Params, Results], Any],
    record: dict,
    folder: Path | None,
) -> Plan:
    """`finish` gets the params with the best `score`, which may be the first, and some figures."""
    began, first = time.monotonic(), start or core.Anchor(data.moments.mean)  # type: ignore[arg-type]
    arguments = settings.seed, job.step.model, devices.broadcast(first)  # type: ignore[attr-defined]
    with own.blamed(record):
        # The state, the best params, and their gradients and updates.
        size = 2 * memory.size(_init.eval_shape(*arguments))
        memory.require(size, "This network", "Lower hidden or dim.", on_device=True)
        state = _init(*arguments)
    if data.start:
        state = state._replace(params=jax.tree.map(jax.numpy.array, data.start.params))
    run.begin(folder, record, job, state)
    # Up to 40 validations, which together read a tenth as many rows as training at most.
    checks = np.clip(settings.epochs * len(data.split.train) // len(data.split.valid) // 10, 1, 40)
    every, start_score = math.ceil(job.rounds / checks), score(state.params)
    validation = loop.Validation(
        lambda p: score(devices.local(p)), every, settings.patience, start_score
    )

    def conclude(outcome: loop.Outcome) -> Any:
        params, history = jax.device_get(outcome[0]), outcome[1]
        best = max(history, key=lambda line: line.get("valid_score", -math.inf))
        figures: Results = {
            "best_step": best["step"] if best["valid_score"] > start_score else 0,
            "steps": history[-1]["step"],
            "weights": sum(x.size for x in jax.tree.leaves(params)),
            "examples_per_second": loop.throughput(history, "examples"),
            "train_seconds": time.monotonic() - began,
        }
        return finish(params, figures)

    task = run.task(settings, job, state, folder, validation)
    return Plan(task, conclude, 2 * size + 12 * neural_job.ROUND_NUMBERS)


def draft(kind: type, data: Data, settings: Any, record: dict) -> Any:
    """A model that has no params, results or embedding yet."""
    network = settings.network if settings.network not in networks.BUILT_IN else None
    parts = data.found.layout, None, None, data.scaling, network
    return kind({}, record, settings, *parts)


def finished(model: Any, data: Data, figures: Callable, folder: Path | None, began: float) -> Any:
    """`model` with the latents of all the rows, and stored if there is a `folder`."""
    z = model.latents(data.found.x)
    model.results.update(dense.sizes(data.split), evaluate_seconds=time.monotonic() - began)

    def with_map() -> dict[str, Any]:
        flat = project(z) if z.shape[1] > 2 else z
        return figures() | {"map": dense.latent_map(flat, data.found, "Latents")}

    notes = dense.notes({"groups": dense.groups(data.found), "seen": data.seen})
    model = dataclasses.replace(
        model, notes=notes, embedding=Embedding(data.found.row_names, z), figures=with_map
    )
    model.keep(folder)
    return model


def _start(requested: Any, kind: type[NeuralModel], name: str) -> tuple[Any, Any]:
    if not requested.init_from:
        return requested, None
    if not runs.holds(requested.init_from, name):
        raise InputError(f"init_from must be a run of {name}, and {requested.init_from} is not.")
    old = kind.load(requested.init_from)
    was = old.settings.as_dict()
    # A user's own code is never imported on a stored run's word.
    asked = requested.filled(
        **{k: was[k] for k in _INHERITED if k in was and ":" not in str(was[k])}
    )
    for field in _UNCHANGING:
        if asked.as_dict().get(field) != was.get(field):
            raise InputError(f"{asked.init_from} has {field}={was[field]}; continue with the same.")
    if (getattr(asked, "hide", "none") == "none") != (was.get("hide", "none") == "none"):
        raise InputError(f"{asked.init_from} has hide={was['hide']}; both runs hide, or neither.")
    return asked, old


def _complete(found: Examples, split: Split) -> Rows:
    if not any(np.isnan(block).any() for block in found.x.blocks()):
        return found.x
    x = found.x[:]
    if (empty := np.isnan(x[split.train]).all(0)).any():
        raise InputError(
            f"The column {found.layout.column_names[empty.argmax()]!r} has no numbers."
        )
    return Rows(np.where(np.isnan(x), np.nanmean(x[split.train], 0), x), found.x.ids)
