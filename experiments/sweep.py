"""Usage: latent sweep EXPERIMENT [its --config flags] --workdir=DIR [--grid=FIELD=A,B,C ...]

Runs every combination of the grids, or with --trials that many random draws, for each seed. Ends
with a table ranked by valid_score. The same command resumes, and tries failed trials again.
Put spaces between values that hold commas: --grid='hidden=64,32 128,64'.
"""

import contextlib
import functools
import hashlib
import itertools
import logging
import math
import random
import shlex
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags
from ml_collections import ConfigDict

from latent.errors import InputError, require_choice
from latent.io import runs

from . import command, launch, leaderboard
from .launch import Experiment

if TYPE_CHECKING:
    from latent.methods.model import Model

MAX_TRIALS = 100_000

_FAILED = "It failed"

Choice = dict[str, str]
"""Fields with their values, as they would be typed."""


def main(argv: list[str]) -> None:
    values = flags.FlagValues()
    flags.DEFINE_multi_string("grid", None, "FIELD=A,B,C: values to try.", values)
    flags.DEFINE_multi_string("uniform", None, "FIELD=LOW,HIGH: a range, for --trials.", values)
    flags.DEFINE_multi_string("log_uniform", None, "The same, uniform in the log.", values)
    flags.DEFINE_integer("trials", None, "Draw this many at random.", 1, MAX_TRIALS, values)
    flags.DEFINE_integer("seeds", 1, "Run each with this many seeds.", 1, 1000, values)
    flags.DEFINE_integer("tasks", 1, "The size of a job array.", 1, flag_values=values)
    flags.DEFINE_integer("task", 0, "This process's place in it, from 0.", 0, flag_values=values)
    flags.DEFINE_string("workdir", None, "The folder for all the trials.", values)
    if command.show_help(__doc__, values, argv):
        return
    shared = [argument for argument in argv if argument.startswith(("--config", "--noconfig"))]
    names = command.parse(values, [argument for argument in argv if argument not in shared])
    if len(names) != 1 or not values.workdir or values.task >= values.tasks:
        raise InputError("Give one experiment, a --workdir, and a --task below --tasks.")
    experiment = launch.find(names[0])
    first = experiment.parse(shared)[0].seed
    choices, seeds = _choices(experiment, values, first), range(first, first + values.seeds)
    trials = [choice | {"seed": str(seed)} for choice in choices for seed in seeds]
    commands = [[*shared, *_as_flags(trial)] for trial in trials]
    configs = [experiment.parse(arguments)[0] for arguments in commands]

    from latent.io import writing  # noqa: PLC0415

    folder = writing.local(values.workdir)
    _claim(folder, experiment, commands, configs)
    logging.getLogger("latent").setLevel(logging.WARNING)
    own = range(values.task, len(trials), values.tasks)
    due = {n for n in own if not runs.is_finished(leaderboard.run_of(folder, n))}
    if due:
        print(f"Running {len(due)} of {len(trials)} trials.", file=sys.stderr)
    # A finished trial is opened too, in case it is to be scored again.
    for number, ending in _attempt(experiment, {n: configs[n] for n in own}, folder):
        if number in due or ending.startswith(_FAILED):
            told = " ".join(_as_flags(trials[number]))
            print(f"Trial {number}: {told}\n  {ending}", file=sys.stderr)
    rankings = leaderboard.summarize(folder, choices, len(seeds))
    if len(rankings) == 1:
        words = "latent", experiment.name, *shared, *_as_flags(rankings[0][0].choice)
        print(f"\nThe best:\n  {shlex.join(words)}")
    elif rankings:
        print(
            f"\nThese settings took {len(rankings)} different tests: their held-out data, or "
            "what is asked of it, differs. Scores compare only within a test, so none is the best."
        )
    elif values.tasks == 1:
        raise InputError("No trial has a valid_score.")


def _choices(experiment: Experiment, values: flags.FlagValues, seed: int) -> list[Choice]:
    kinds = experiment.settings.kinds()
    axes: dict[str, tuple[str, list[str]]] = {}
    for how in ("grid", "uniform", "log_uniform"):
        for text in values[how].value or ():
            field, _, listed = text.partition("=")
            require_choice("field", field, list(experiment.config()))
            if field == "seed" or field in axes or not listed:
                raise InputError(
                    f"{text}: give a field once, as FIELD=A,B; and use --seeds for seeds."
                )
            axes[field] = how, listed.split() if " " in listed else listed.split(",")
    count = values.trials or math.prod(len(listed) for _, listed in axes.values())
    if count * values.seeds > MAX_TRIALS:
        raise InputError(
            f"A sweep may have {MAX_TRIALS:,} trials; this has {count * values.seeds:,}."
        )
    if values.trials:
        rng = random.Random(seed)
        rows: Iterable = (
            [_draw(rng, *axes[f], kinds.get(f, str)) for f in axes] for _ in range(count)
        )
    elif all(how == "grid" for how, _ in axes.values()):
        rows = itertools.product(*(listed for _, listed in axes.values()))
    else:
        raise InputError("A range needs --trials.")
    return [dict(zip(axes, row, strict=True)) for row in dict.fromkeys(map(tuple, rows))]


def _draw(rng: random.Random, how: str, listed: list[str], kind: type) -> str:
    if how == "grid":
        return rng.choice(listed)
    try:
        low, high = map(math.log if how == "log_uniform" else float, map(float, listed))
        value = math.exp(rng.uniform(low, high)) if how == "log_uniform" else rng.uniform(low, high)
        return str(round(value)) if kind is int else f"{value:.4g}"
    except (ValueError, OverflowError) as error:
        raise InputError(f"{','.join(listed)} is no range for --{how}.") from error


def _as_flags(choice: Choice) -> list[str]:
    return [f"--config.{field}={value}" for field, value in choice.items()]


def _claim(folder: Path, experiment: Experiment, commands: list, configs: list) -> None:
    """Trials that are ranked together must come from one plan, and from the same files."""
    inputs = dict.fromkeys(config[name] for config in configs for name in experiment.method.inputs)
    plan = {
        "experiment": experiment.name,
        "trials": commands,
        "configs": [experiment.workdir(config).name for config in configs],
        "inputs": [_digest(data) for data in inputs if data],
    }
    present = [path.name for path in folder.glob("[!.]*")]
    if not present:
        folder.mkdir(parents=True, exist_ok=True)
        runs.write_json(folder / "sweep.json", plan)
        return
    stored = runs.read_json(folder / "sweep.json") if "sweep.json" in present else {}
    if any(stored.get(key) != plan[key] for key in ("experiment", "configs")):
        raise InputError(f"{folder} holds another sweep, or other files. Choose another workdir.")
    if stored["inputs"] != plan["inputs"]:
        raise InputError(f"{folder} holds a sweep on other input. Choose another workdir.")


def _digest(data: str) -> str:
    """Of the files. A run that serves as data may get a new report meanwhile."""
    from latent.io import datasets, files  # noqa: PLC0415

    found = (file for file in datasets.find(data) if file.name != "report.html")
    return hashlib.sha256("".join(map(files.digest, found)).encode()).hexdigest()


def _attempt(
    experiment: Experiment, configs: dict[int, ConfigDict], folder: Path
) -> Iterator[tuple[int, str]]:
    """How each trial ends. What it would print goes to a log beside it."""
    from latent.fit import trials  # noqa: PLC0415
    from latent.training import devices  # noqa: PLC0415

    if devices.mesh().is_multi_process:
        raise InputError("A sweep does not join machines. Give each a --task of --tasks.")
    experiment = experiment._replace(demo=experiment.demo and functools.cache(experiment.demo))
    numbers, runs = list(configs), [leaderboard.run_of(folder, number) for number in configs]
    wanted = list(map(trials.Trial, map(experiment.arguments, configs.values()), runs))
    for i, model in trials.each(experiment.method, wanted, verbose=sys.stderr.isatty()):
        path = runs[i].with_suffix(".log")
        with path.open("w", encoding="utf-8") as log, contextlib.redirect_stdout(log):
            ending = _ending(experiment, model, configs[numbers[i]], runs[i])
        yield numbers[i], ending


def _ending(
    experiment: Experiment, model: "Model | Exception", config: ConfigDict, run: Path
) -> str:
    """Prints what the trial's own command would, or why it failed; and gives that in one line."""
    try:
        if isinstance(model, Exception):
            raise model
        experiment.show(model, config, run)
    except Exception as error:
        traceback.print_exception(error, file=sys.stdout)
        return f"{_FAILED}: {' '.join(str(error).split()) or type(error).__name__}"
    score = model.results["valid_score"]
    return f"valid_score {'none' if score is None else format(score, '.5g')}"


if __name__ == "__main__":
    command.execute(main)
