"""The autoencoder and the VAE, from rows of numbers to a trained model."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from ... import keys, splits
from ...autoencoders import autoencoder, core, vae
from ...embedding import Embedding
from ...errors import InputError
from ...io import masks, runs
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

    def __init__(self, run: run.Run[N], data: object, old: M | None, asked: N) -> None:
        super().__init__(run, data, old.layout if old else None, asked.hides)
        self.settings, self.old, x = asked, old, self.found.x
        hashed = splits.hashes(x.blocks(), x.shape[1])
        earlier = old.notes["seen"] if old else hashed[:0]
        self.split = splits.unseen(
            self.split, self.found.test, np.isin(hashed, earlier), asked.seed
        )
        self.seen = splits.learned(hashed, self.split, earlier)

    def identity(self) -> run.Identity:
        yield from super().identity()
        yield from self.old.arrays().values() if self.old else ()

    def resolve(self) -> N:
        found, asked = self.found, self.settings
        complete = data.completed(found, self.split) if asked.hides else found.x
        train = complete.take(self.split.train)
        is_stark = data.is_stark(train, found.layout)
        settings = asked.resolved(len(train), found.layout, is_stark, devices.are_accelerators())
        if not settings.scaling:
            always = isinstance(settings, VAE)
            settings = settings.filled(
                scaling="none" if settings.sigmoid else self.usual_scaling(always)
            )
        earlier = self.old.scaling if self.old else None
        self.data = data.scaled(found, self.split, complete, settings, earlier)
        return settings

    @functools.cached_property
    def coder(self) -> Coder:
        settings = self.settings
        with custom.user_errors(settings):
            return Coder(settings, self.found.layout, self.data.scaling, settings.own_network)

    def trainable(self, **fields: Any) -> Any:
        """The pure model with its optimiser, and the other `fields` that only training needs."""
        settings = self.settings
        with custom.user_errors(settings):
            make = (
                job.adamw if settings.optimizer == "adamw" else custom.optimizer(settings.optimizer)
            )
        fields |= {
            "optimizer": make,
            "freeze_encoder": settings.freeze,
            "bfloat16": settings.bfloat16,
        }
        return dataclasses.replace(self.coder.model, **fields)

    def descend(
        self,
        kind: type[M],
        pure: autoencoder.Model | vae.Model,
        start: core.Anchor | None,
        score: Callable[[core.Params], float],
    ) -> M:
        """Trains from `start`, and keeps the params with the best `score`, even the first."""
        settings, (train, valid, _) = self.settings, self.split
        made, state = (
            job.job(pure, self.data.part("train"), self.data, settings),
            self._state(pure, start),
        )
        self.run.begin(made, state)
        # Up to 40 validations, which together read a tenth as many rows as training at most.
        checks = np.clip(settings.epochs * len(train) // len(valid) // 10, 1, 40)
        every, first = math.ceil(made.rounds / checks), score(state.params)
        validation = loop.Validation(
            lambda p: score(devices.local(p)), every, settings.patience, first
        )
        params, history = self.run.train(made, state, validation)

        best = max(history, key=lambda line: line.get("valid_score", -math.inf))
        results: Results = {
            "best_step": best["step"] if best["valid_score"] > first else 0,
            "steps": history[-1]["step"],
            "weights": sum(x.size for x in jax.tree.leaves(params)),
            "examples_per_second": loop.throughput(history, "examples"),
        }
        params = jax.device_get(params)
        embedding = Embedding(
            self.found.row_names, self.coder.latents(jax.device_put(params), self.found.x)
        )
        parts = self.found.layout, embedding, params, self.data.scaling, settings.own_network
        notes = self.groups() | {"seen": self.seen}
        return kind(settings, *parts, notes=notes, results=results | self.sizes())

    def _state(self, pure: core.Model, start: core.Anchor | None) -> core.State:
        anchor = devices.broadcast(start or core.Anchor(self.data.moments.mean))  # type: ignore[arg-type]
        with custom.user_errors(self.settings):
            # The state, the best params, and their gradients and updates.
            size = 2 * memory.size(_init.eval_shape(self.settings.seed, pure, anchor))
            memory.require(size, "This network", "Lower hidden or dim.", on_device=True)
            state = _init(self.settings.seed, pure, anchor)
        return (
            state._replace(params=jax.tree.map(jax.numpy.array, self.old.params))
            if self.old
            else state
        )


class AutoencoderStages(_Stages[Autoencoder, AutoencoderModel]):
    def __init__(self, run: run.Run[Autoencoder], data: object) -> None:
        asked, old = _continued(run.requested, "autoencoder", ["loss"], ["seed"])
        if old and asked.hides != old.settings.hides:
            raise InputError(
                f"{asked.init_from} has hide={old.settings.hide}; both runs hide, or neither."
            )
        super().__init__(run, data, old, asked)

    def identity(self) -> run.Identity:
        yield from super().identity()
        if mask := self.settings.mask:
            yield masks.read(mask, self.found.layout.shape, size=self.settings.image_size)

    def train(self) -> AutoencoderModel:
        settings, layout, dim = self.settings, self.found.layout, self.settings.dim
        noise, hide = data.noise(settings, layout), data.hide(settings, layout)
        if dim >= math.prod(layout.shape) and not (noise or hide):
            raise InputError(
                f"dim is {dim} and rows have {math.prod(layout.shape)} numbers, so the network "
                "could copy them. Lower dim, or set noise or hide."
            )
        damage = *noise, *map(data.sometimes, hide)
        pure = self.trainable(loss=custom.function(settings.loss), corruptions=damage)
        self.linear, spectrum = data.components(self.data, dim)
        start = data.pca_start(self.data, self.linear, spectrum, dim) if settings.shortcut else None
        self.valid = self.given = self.data.sample("valid")
        if damage:
            self.valid = evaluation.repeated(self.valid)
            self.given = evaluation.damaged(self.coder, settings.seed, self.valid, noise + hide)
        return self.descend(AutoencoderModel, pure, start, self._valid_score)

    def score(self, model: AutoencoderModel) -> Results:
        results, self.drawings = evaluation.report(model, evaluation.Linear(self.linear), self.data)
        return results | {"valid_score": self._valid_score(model.params)}

    def drawing(self, model: AutoencoderModel) -> Callable[[], Figures]:
        return functools.partial(figures.of_autoencoder, model, self.found, self.drawings)

    def _valid_score(self, params: core.Params) -> float:
        params = jax.device_put(params)
        rebuilt = self.coder.rows(params, self.coder.latents(params, self.given))
        return -evaluation.squared_error(rebuilt, self.valid)


class VAEStages(_Stages[VAE, VAEModel]):
    def __init__(self, run: run.Run[VAE], data: object) -> None:
        asked, old = _continued(run.requested, "vae", ["loss", "alpha"], ["covariance", "seed"])
        super().__init__(run, data, old, asked)

    def resolve(self) -> VAE:
        settings = super().resolve().completed(len(self.split.test), self.found.layout)
        if settings.loss == "bernoulli":
            return settings.filled(alpha=0.5)
        self.linear, self.spectrum = data.components(self.data, settings.dim)
        return settings.filled(
            alpha=float(devices.broadcast(data.ppca_alpha(self.data, self.spectrum)))
        )

    def train(self) -> VAEModel:
        settings, valid = self.settings, self.data.sample("valid")
        self.pure = self.trainable(samples=settings.samples, free_bits=settings.free_bits)
        self.evaluator = Evaluator(self.data, self.coder, settings.seed)
        start = None
        if settings.shortcut:
            start = data.ppca_start(self.data, self.linear, self.spectrum, settings)

        def score(params: core.Params) -> float:  # The bound that training raises.
            elbo, weighted = self.evaluator.bounds(params, valid, settings.samples, valid)
            return weighted if settings.samples > 1 else elbo

        return self.descend(VAEModel, self.pure, start, score)

    def score(self, model: VAEModel) -> Results:
        return self.evaluator.scores(model)

    def drawing(self, model: VAEModel) -> Callable[[], Figures]:
        return functools.partial(figures.of_vae, model, self.pure, self.evaluator)


def _continued(requested: N, name: str, inherited: list[str], fixed: list[str]) -> tuple[N, Any]:
    """The settings that `init_from` implies, and its model. Both lists are beyond `_NETWORK`."""
    if not requested.init_from:
        return requested, None
    if not runs.holds(requested.init_from, name):
        raise InputError(f"init_from must be a run of {name}, and {requested.init_from} is not.")
    old = load(requested.init_from)
    return requested.continuing(old.settings, [*_NETWORK, *inherited], [*_NETWORK, *fixed]), old
