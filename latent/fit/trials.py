"""Many runs of one method: their data read once, the devices shared out, networks under `vmap`."""

import contextlib
import contextvars
import functools
import math
import queue
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import numpy as np

from ..io import files
from ..methods import Method, registry, run, sharing
from ..methods.model import Model
from ..training import devices, loop, memory, signals

MOST_TOGETHER = 32

_WAVE = 16
"""Groups that each lane takes before all wait, and compiled code is dropped."""

_BATCH_BYTES = 1e8
"""About what the batches of a trial's round take."""


class Trial(NamedTuple):
    arguments: Mapping[str, object]
    """The keywords of the fitting call, with `data`."""
    workdir: files.Location | None = None


Ending = tuple[int, Model | Exception]
"""A trial's place in the list, with its model or the exception that stopped it."""


def each(method: str | Method, trials: Sequence[Trial], verbose: bool = False) -> Iterator[Ending]:
    """Fits every trial as its fitting call would, and gives each as it ends."""
    method, found = registry.find(method), devices.mesh().local_devices
    lanes = [list(lane) for lane in np.array_split(found, max(1, min(len(found), len(trials))))]
    size = min(MOST_TOGETHER, math.ceil(len(trials) / len(lanes))) if method.shared_step else 1
    order = sorted(enumerate(trials), key=lambda pair: _shape(method, pair[1]) if size > 1 else "")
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
    method: Method, groups: list[dict[int, Trial]], lanes: list[list], context: contextvars.Context
) -> Iterator[Ending]:
    """A thread for each lane of devices. After a signal, all save their runs and stop."""
    idle: queue.SimpleQueue = queue.SimpleQueue()
    for lane in lanes:
        idle.put(lane)

    def work(group: dict[int, Trial]) -> list[Ending]:
        lane = idle.get()
        try:
            with devices.using(lane):
                return [] if received else _fit(method, group, False)
        finally:
            idle.put(lane)

    stack, pool = contextlib.ExitStack(), ThreadPoolExecutor(len(lanes))
    received = context.run(stack.enter_context, signals.deferred())
    try:
        for ended in pool.map(lambda group: context.copy().run(work, group), groups):
            yield from ended
    finally:
        pool.shutdown(cancel_futures=True)
        context.run(stack.close)
    if received:
        raise loop.Interrupted(received[0])


def _fit(method: Method, group: dict[int, Trial], verbose: bool) -> list[Ending]:
    """A trial that is ready to train starts the next from within its call, and so waits for it.

    The last to start trains all that wait. It is the last once they take a share of the device.
    """
    unstarted, endings = list(group), dict[int, Model | Exception]()
    ready, outcomes = dict[int, loop.Task](), dict[int, loop.Outcome | Exception]()
    share = memory.free_on_device() / 4

    def start() -> None:
        arguments, workdir = group[number := unstarted.pop(0)]
        try:
            trainer = functools.partial(train, number)
            endings[number] = run.fit(method, arguments, workdir, verbose, trainer)
        except Exception as error:
            endings[number] = error

    def train(number: int, task: loop.Task, verbose: bool) -> loop.Outcome:
        ready[number] = task
        held = sum(4 * memory.size(other.state) + _BATCH_BYTES for other in ready.values())
        while number in ready and unstarted and held < share:
            start()
        if number in ready:
            outcomes.update(zip(ready, loop.together([*ready.values()], verbose), strict=True))
            ready.clear()
        if isinstance(outcome := outcomes.pop(number), Exception):
            raise outcome
        return outcome

    while unstarted:
        start()
    return sorted(endings.items(), key=lambda ending: ending[0])


def _shape(method: Method, trial: Trial) -> str:
    """Sorting by this brings together the trials that take the same step."""
    differing = *method.inputs, *method.shared_step
    return str([value for name, value in trial.arguments.items() if name not in differing])
