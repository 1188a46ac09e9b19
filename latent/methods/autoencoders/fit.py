"""The autoencoder and the VAE, from rows of numbers to a trained model."""

import abc
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np

from ... import keys, splits
from ...autoencoders import core, vae
from ...embedding import Embedding
from ...errors import InputError
from ...io import masks, runs
from ...io.examples import Rows
from ...training import devices, loop, memory
from .. import custom, dense, run
from ..model import Figures, Results, load
from . import data, evaluation, figures, job
from .likelihood import Evaluator
from .model import AutoencoderModel, Coder, N, NeuralModel, VAEModel
from .settings import VAE, Autoencoder

M = TypeVar("M", bound=NeuralModel)

_NETWORK = "dim", "hidden", "shortcut", "sigmoid", "scaling", "network"
"""The fields that a continued run takes from the earlier one, and may not change."""

_init = jax.jit(lambda seed, *rest: core.init(keys.key(seed), *rest), static_argnums=1)


class _Stages(dense.Stages[N, M]):
    """What both share. Rows that `init_from` trained on are never held out."""

    kind: type[M]
    pictures: Callable[[], Figures] = dict
    """Draws what shows the model that was scored."""

    def __init__(self, run: run.Run[N], data: object, old: M | None, asked: N) -> None:
        self.old, self.seen = old, old.notes["seen"] if old else np.zeros(0, np.uint64)
        like, version = (old.layout, old.record["format_version"]) if old else (None, None)
        super().__init__(run, data, like, asked.hides, self.seen, lacks_copies=version == 1)
        self.settings = asked

    @abc.abstractmethod
    def start(self, rows: data.Data) -> core.Anchor:
        """The PCA that the networks add to, with `shortcut`."""

    def identity(self) -> run.Identity:
        yield from super().identity()
        yield from self.old.arrays().values() if self.old else ()

    def resolve(self) -> N:
        layout, complete = self.found.layout, self._completed(self.split)
        train = complete.take(self.split.train)
        is_stark, accelerated = data.is_stark(train, layout), devices.are_accelerators()
        settings = self.settings.resolved(len(train), layout, is_stark, accelerated)
        for_arrays = "std" if isinstance(settings, VAE) else "none"
        settings = settings.filled(scaling="none" if settings.sigmoid else self.scaling(for_arrays))
        earlier = self.old.scaling if self.old else None
        self.data = data.scaled(self.found, self.split, complete, settings, earlier)
        return settings

    def refit(self, model: M) -> M:
        """It trains on briefly. It starts anew if the first params were best, or lack a column."""
        settings, steps = self.settings, int(model.results["best_step"] or 0)
        if not settings.refit or len(self.kept) == len(self.split.train):
            return model
        split = splits.Split(self.kept, self.kept[:0], self.kept[:0])
        scaled = functools.partial(data.scaled, self.found, split, self._completed(split), settings)
        whole = scaled(model.scaling)
        if self.old or (steps and (whole.scaling.scale == model.scaling.scale).all()):
            state = self._state(whole, model.params)._replace(step=jnp.int32(steps))
            steps = max(1, steps // 5)
        else:
            state = self._state(whole := scaled(None), None)
        # Validation asks only about new rows. Where rows recur, learning them well matters too.
        recurring = 1 - len(np.unique(self.hashes[self.kept])) / len(self.kept)
        if steps := max(steps, round(recurring * self.job.rounds * self.job.steps)):
            more = job.continuation(self.job, steps, whole, settings.seed)
            state, _ = self.run.train(more, state)
        scored = {} if self.found.labels is None else {"scored": model.embedding.vectors}
        return self._model(state.params, whole, **scored)

    def evaluate(self, model: M) -> M:
        return self.labelled(model)

    def drawing(self, model: M) -> Callable[[], Figures]:
        return functools.partial(figures.with_map, self.pictures, model, self.found)

    @functools.cached_property
    def coder(self) -> Coder:
        settings = self.settings
        with custom.user_errors(settings):
            return Coder(settings, self.found.layout, self.data.scaling, settings.own_network)

    def descend(self, score: Callable[[core.Params], float], **fields: Any) -> M:
        """Trains the pure model with those `fields`, and keeps the params with the best `score`."""
        settings, (train, valid, _) = self.settings, self.split
        with custom.user_errors(settings):
            is_own = settings.optimizer != "adamw"
            fields["optimizer"] = custom.optimizer(settings.optimizer) if is_own else job.adamw
        fields |= {"freeze_encoder": settings.freeze, "bfloat16": settings.bfloat16}
        self.pure = dataclasses.replace(self.coder.model, **fields)
        self.job = job.job(self.pure, self.data.part("train"), self.data, settings)
        state = self._state(self.data, self.old.params if self.old else None)
        self.run.begin(self.job, state)
        if len(valid):
            # Up to 40 validations, which together read a tenth as many rows as training at most.
            checks = np.clip(settings.epochs * len(train) // len(valid) // 10, 1, 40)
            every, first = math.ceil(self.job.rounds / checks), score(state.params)
            validation = loop.Validation(
                lambda p: score(devices.local(p)), every, settings.patience, first
            )
            params, history = self.run.train(self.job, state, validation)
            best = max(history, key=lambda line: line.get("valid_score", -math.inf))
            best_step = best["step"] if best["valid_score"] > first else 0
        else:
            (params, *_), history = self.run.train(self.job, state)
            best_step = history[-1]["step"]
        results: Results = {
            "best_step": best_step,
            "steps": history[-1]["step"],
            "weights": sum(x.size for x in jax.tree.leaves(params)),
            "examples_per_second": loop.throughput(history, "examples"),
        }
        return dataclasses.replace(self._model(params, self.data), results=results | self.sizes())

    def _completed(self, split: splits.Split) -> Rows:
        return data.completed(self.found, split) if self.settings.hides else self.found.x

    def _anchor(self, rows: data.Data) -> core.Anchor:
        mean: Any = rows.moments.mean
        return devices.broadcast(self.start(rows) if self.settings.shortcut else core.Anchor(mean))

    def _state(self, rows: data.Data, params: core.Params | None) -> core.State:
        """At those `params`, or at new ones."""
        anchor = params.anchor if params else self._anchor(rows)
        arguments = self.settings.seed, self.pure, anchor
        with custom.user_errors(self.settings):
            # The state, the best params, and their gradients and updates.
            size = 2 * memory.size(_init.eval_shape(*arguments))
            memory.require(size, "This network", "Lower hidden or dim.", on_device=True)
            state = _init(*arguments)
        return state._replace(params=jax.tree.map(jnp.array, params)) if params else state

    def _model(self, params: core.Params, rows: data.Data, **notes: np.ndarray) -> M:
        """With the latents of all the rows, and the marks of those that it has learned."""
        settings, found, params = self.settings, self.found, jax.device_get(params)
        coder = Coder(settings, found.layout, rows.scaling, settings.own_network)
        embedding = Embedding(found.row_names, coder.latents(jax.device_put(params), found.x))
        notes["seen"] = np.union1d(self.marks[rows.split.train], self.seen)
        parts = found.layout, embedding, params, rows.scaling, settings.own_network
        return self.kind(settings, *parts, notes=notes)


class AutoencoderStages(_Stages[Autoencoder, AutoencoderModel]):
    kind = AutoencoderModel

    def __init__(self, run: run.Run[Autoencoder], data: object) -> None:
        asked, old = _continued(run.requested, "autoencoder", ["loss"], ["seed"])
        if old and asked.hides != old.settings.hides:
            raise InputError(
                f"{asked.init_from} has hide={old.settings.hide}; both runs hide, or neither."
            )
        super().__init__(run, data, old, asked)

    def identity(self) -> run.Identity:
        yield from super().identity()
        yield from self._mask()

    def validation(self) -> run.Identity:
        """Damage is part of the test, and noise is in scaled units."""
        s = self.settings
        noise = [s.noise, s.noise_level, s.scaling, s.sigmoid, s.seed] if s.noise != "none" else []
        hide = [s.hide, s.hide_share, s.seed] if s.hides else []
        return *super().validation(), *self._mask(), map(str, noise + hide)

    def start(self, rows: data.Data) -> core.Anchor:
        return data.pca_start(rows)

    def train(self) -> AutoencoderModel:
        settings, layout, dim = self.settings, self.found.layout, self.settings.dim
        noise, hide = data.noise(settings, layout), data.hide(settings, layout)
        if dim >= math.prod(layout.shape) and not (noise or hide):
            raise InputError(
                f"dim is {dim} and rows have {math.prod(layout.shape)} numbers, so the network "
                "could copy them. Lower dim, or set noise or hide."
            )
        self.valid = self.given = self.data.sample(self.data.best_of("valid"))
        if damage := (*noise, *map(data.sometimes, hide)):
            self.valid = evaluation.repeated(self.valid)
            self.given = evaluation.damaged(self.coder, settings.seed, self.valid, noise + hide)
        return self.descend(
            self._valid_score, loss=custom.function(settings.loss), corruptions=damage
        )

    def score(self, model: AutoencoderModel) -> Results:
        results, drawings = evaluation.report(model, self.data)
        self.pictures = functools.partial(figures.of_autoencoder, drawings)
        return results | {
            "valid_score": self._valid_score(model.params) if len(self.split.valid) else None
        }

    def evaluate(self, model: AutoencoderModel) -> AutoencoderModel:
        """The probes take the latents of the model that was scored, which a refit has kept."""
        is_blind = not self.settings.refit or len(self.kept) == len(self.split.train)
        z = model.embedding.vectors if is_blind else model.notes.get("scored")
        each, probed = self.settings.probe_labels, Results()
        if each and z is not None and self.found.labels is not None and len(self.split.test):
            probed = evaluation.features(z, self.data, each, self.settings.seed)
        return self.labelled(model).with_results(probed, replacing="probe_|kmeans_")

    def _mask(self) -> list[np.ndarray]:
        mask, size = self.settings.mask, self.settings.image_size
        return [masks.read(mask, self.found.layout.shape, size=size)] if mask else []

    def _valid_score(self, params: core.Params) -> float:
        params, units = jax.device_put(params), self.units[None]
        rebuilt = self.coder.rows(params, self.coder.latents(params, self.given))
        return -evaluation.squared_error(rebuilt / units, self.valid / units)


class VAEStages(_Stages[VAE, VAEModel]):
    kind = VAEModel

    def __init__(self, run: run.Run[VAE], data: object) -> None:
        asked, old = _continued(run.requested, "vae", ["loss", "alpha"], ["covariance", "seed"])
        super().__init__(run, data, old, asked)

    def resolve(self) -> VAE:
        settings = super().resolve().completed(len(self.split.test), self.found.layout)
        if settings.loss == "bernoulli":
            return settings.filled(alpha=0.5)
        return settings.filled(alpha=float(devices.broadcast(data.ppca_alpha(self.data))))

    def validation(self) -> run.Identity:
        """A density does not depend on the scaling, but is no probability of bits."""
        settings = self.settings
        return self.hashes[self.split.valid], [str(settings.loss), str(settings.binarize)]

    def start(self, rows: data.Data) -> core.Anchor:
        return data.ppca_start(rows, self.settings)

    def train(self) -> VAEModel:
        settings, valid = self.settings, self.data.sample(self.data.best_of("valid"))
        self.evaluator = Evaluator(self.data, self.coder, settings.seed)

        def score(params: core.Params) -> float:  # The bound that training raises.
            elbo, weighted = self.evaluator.bounds(params, valid, settings.samples, valid)
            return weighted if settings.samples > 1 else elbo

        return self.descend(score, samples=settings.samples, free_bits=settings.free_bits)

    def score(self, model: VAEModel) -> Results:
        pure = cast(vae.Model, self.pure)
        self.pictures = functools.partial(figures.of_vae, model, pure, self.evaluator)
        return self.evaluator.scores(model)


def _continued(requested: N, name: str, inherited: list[str], fixed: list[str]) -> tuple[N, Any]:
    """The settings that `init_from` implies, and its model. Both lists are beyond `_NETWORK`."""
    if not requested.init_from:
        return requested, None
    if not runs.holds(requested.init_from, name):
        raise InputError(f"init_from must be a run of {name}, and {requested.init_from} is not.")
    old = load(requested.init_from)
    return requested.continuing(old.settings, [*_NETWORK, *inherited], [*_NETWORK, *fixed]), old
