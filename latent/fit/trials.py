"""Many runs of one method: their data read once, the devices shared out, networks under `vmap`."""

import contextlib
import contextvars
import math
import queue
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from .. import fit
from ..io import files
from ..methods import sharing
from ..methods.autoencoders.settings import VAE, Autoencoder
from ..training import devices, loop, memory, signals
from . import autoencoding, neural, run, variational

MOST_TOGETHER = 32

_WAVE = 16
"""Groups that each lane takes before all wait, and compiled code is dropped."""

_PLANNERS: dict[str, Any] = {
    "autoencoder": (Autoencoder, autoencoding.plan),
    "vae": (VAE, variational.plan),
}


class Trial(NamedTuple):
    arguments: Mapping[str, Any]
    """The keywords of the fitting call, with `data`."""
    workdir: files.Location | None = None


Ending = tuple[int, Any]
"""A trial's place in the list, with its model or the exception that stopped it."""


def each(method: str, trials: Sequence[Trial], verbose: bool = False) -> Iterator[Ending]:
    """Fits every trial as `latent.fit.METHOD` would, and gives each as it ends."""
    found = devices.mesh().local_devices
    lanes = [list(lane) for lane in np.array_split(found, max(1, min(len(found), len(trials))))]
    size = min(MOST_TOGETHER, math.ceil(len(trials) / len(lanes))) if method in _PLANNERS else 1
    order = sorted(enumerate(trials), key=lambda pair: _shape(pair[1]) if size > 1 else "")
    groups = [dict(order[i : i + size]) for i in range(0, len(order), max(1, size))]
    with sharing.readings():
        context = contextvars.copy_context()
    step = 1 if len(lanes) == 1 else _WAVE * len(lanes)
    for start in range(0, len(groups), step):
        if len(lanes) == 1:
            yield from context.run(_fit, method, groups[start], verbose)
        else:
            yield from _in_lanes(method, groups[start : start + step], lanes, context)
        jax.clear_caches()  # Or memory would grow with every trial's compiled code.


def _in_lanes(
    method: str, groups: list[dict[int, Trial]], lanes: list[list], context: contextvars.Context
) -> Iterator[Ending]:
    """A thread for each lane of devices. After a signal, all save their runs and stop."""
    idle: queue.SimpleQueue = queue.SimpleQueue()
    for lane in lanes:
        idle.put(lane)

    def work(group: dict[int, Trial]) -> list[Ending]:
        lane = idle.get()
        try:
            with devices.using(lane):
                return [] if heard else _fit(method, group, False)
        finally:
            idle.put(lane)

    stack, pool = contextlib.ExitStack(), ThreadPoolExecutor(len(lanes))
    heard = context.run(stack.enter_context, signals.deferred())
    try:
        for ended in pool.map(lambda group: context.copy().run(work, group), groups):
            yield from ended
    finally:
        pool.shutdown(cancel_futures=True)
        context.run(stack.close)
    if heard:
        raise loop.Interrupted(heard[0])


def _fit(method: str, group: dict[int, Trial], verbose: bool) -> list[Ending]:
    if method in _PLANNERS:
        return _together(method, group, verbose)
    call, endings = getattr(fit, method), dict[int, Any]()
    for number, (arguments, workdir) in group.items():
        with _noted(endings, number):
            endings[number] = call(**arguments, workdir=workdir, verbose=verbose)
    return list(endings.items())


def _together(method: str, group: dict[int, Trial], verbose: bool) -> list[Ending]:
    """Plans trials until their states take a share of the device, then trains those."""
    kind, make_plan = _PLANNERS[method]
    endings, waiting = dict[int, Any](), list(group.items())
    while waiting:
        with contextlib.ExitStack() as claims:
            plans, room = dict[int, neural.Plan](), memory.free_on_device() / 4
            while waiting and (room > 0 or not plans):
                number, (arguments, workdir) = waiting.pop(0)
                with _noted(endings, number):
                    requested = kind.of({k: v for k, v in arguments.items() if k != "data"})
                    folder = claims.enter_context(run.claim(workdir, method, requested))
                    plans[number] = make_plan(arguments["data"], requested, folder)
                    room -= plans[number].size
            tasks = {number: plan.task for number, plan in plans.items() if plan.task}
            outcomes = dict(zip(tasks, loop.together([*tasks.values()], verbose), strict=True))
            for number, plan in plans.items():
                with _noted(endings, number):
                    if isinstance(outcome := outcomes.get(number), Exception):
                        raise outcome
                    endings[number] = plan.finish(outcome)
    return sorted(endings.items())


def _shape(trial: Trial) -> str:
    """Sorting by this brings together the trials that differ only in numbers."""
    numbers = "data", "seed", "learning_rate", "alpha", "weight_decay", "warmup"
    return str([value for name, value in trial.arguments.items() if name not in numbers])


@contextlib.contextmanager
def _noted(endings: dict[int, Any], number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        endings[number] = error
