"""latent beside itself: a sweep and its trials as commands; more cores, devices or processes."""

import json
import os
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from latent.errors import InputError

from .. import cli, leaderboard
from . import measure

_SMALL_VAE = ["vae", "--config.hidden=64,64", "--config.dim=8", "--config.batch_size=64"]
_RATES = "0.001", "0.002", "0.004", "0.008"
_QUALITY = (
    "valid_score",
    "test_elbo",
    "test_squared_error",
    "analogy_accuracy",
    "test_filtered_mrr",
    "micro_f1",
)


def sweep(
    seeds: int, flags: list[str], scratch: Path, commands: int | None = None
) -> list[measure.Side]:
    """Small VAEs at four rates. Each side starts with nothing compiled, and then has a cache."""
    grid = (
        f"--grid=learning_rate={','.join(_RATES)}",
        f"--seeds={seeds}",
        f"--workdir={scratch / 'sweep'}",
    )
    ours = measure.python([*measure.LATENT, "sweep", *_SMALL_VAE, *flags, *grid], scratch)
    trials, costs, gaps = [(rate, seed) for rate in _RATES for seed in range(seeds)], [], []
    for number, (rate, seed) in enumerate(trials[:commands]):
        own = (
            f"--config.learning_rate={rate}",
            f"--config.seed={seed}",
            f"--workdir={scratch / str(number)}",
        )
        cache = str(scratch / "commands")
        costs.append(
            measure.python(
                [*measure.LATENT, *_SMALL_VAE, *flags, *own],
                scratch,
                JAX_COMPILATION_CACHE_DIR=cache,
            )
        )
        runs = scratch / str(number), leaderboard.run_of(scratch / "sweep", number)
        a, b = (measure.results(run)["test_elbo"] for run in runs)
        gaps.append(abs(a / b - 1))
    theirs = measure.Cost(
        sum(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs)
    )
    return [
        measure.Side(
            f"A sweep of {len(trials)}", ours, "", {"largest_relative_gap_in_elbo": max(gaps)}
        ),
        measure.Side(
            f"{len(costs)} as commands", theirs, f"the first {costs[0].seconds:.1f} s", {}
        ),
    ]


def cores(flags: list[str], scratch: Path) -> list[measure.Side]:
    """On all the cores and on one, under Linux. Seconds are for a million units of training.

    The sides take three turns each, and each counts with its best.
    """
    _require_experiment(flags)
    allowed = os.sched_getaffinity(0)

    def side(chosen: set[int], name: str) -> measure.Side:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        os.sched_setaffinity(0, chosen)
        cost = measure.python([*measure.LATENT, *flags, f"--workdir={folder / 'run'}"], folder)
        os.sched_setaffinity(0, allowed)
        results = measure.results(folder / "run")
        [rate] = (value for key, value in results.items() if key.endswith("_per_second"))
        figures = {k: v for k, v in results.items() if k in (*_QUALITY, "read_seconds")}
        return measure.Side(
            name, cost._replace(seconds=1e6 / rate), f"in all {cost.seconds:.1f} s", figures
        )

    each = {f"{len(allowed)} cores": allowed, "one core": {min(allowed)}}
    turns = [[side(chosen, name) for name, chosen in each.items()] for _ in range(3)]
    return [min(sides, key=lambda x: x.cost) for sides in zip(*turns, strict=True)]


def devices(flags: list[str], scratch: Path) -> list[measure.Side]:
    """On the CPU. The bytes are all that cross the loopback interface, in both directions."""
    _require_experiment(flags)

    def run(name: str, count: int, *more: str) -> measure.Cost:
        (logs := scratch / f"{name} {more[-1:]}").mkdir()
        arguments = [*measure.LATENT, *flags, f"--workdir={scratch / name}", *more]
        return measure.python(arguments, logs, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES=str(count))

    def side(name: str, cost: measure.Cost, sent: int = 0) -> measure.Side:
        steps = json.loads((scratch / name / "metrics.jsonl").read_text().splitlines()[-1])["step"]
        quality = {k: v for k, v in measure.results(scratch / name).items() if k in _QUALITY}
        return measure.Side(
            name, cost, f"{sent / steps / 1e3:,.0f} kB a step" * bool(sent), quality
        )

    sides = [side(name, run(name, n)) for name, n in {"one device": 1, "four devices": 4}.items()]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        joined = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"
    before = _loopback_bytes()
    with ThreadPoolExecutor(2) as pool:
        cost = max(pool.map(lambda i: run("two processes", 1, *joined, f"--process={i}"), (0, 1)))
    return [*sides, side("two processes", cost, _loopback_bytes() - before)]


def _require_experiment(flags: list[str]) -> None:
    if not flags or flags[0] not in cli.EXPERIMENTS:
        raise InputError("Name a trained experiment, and then its flags.")


def _loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return sum(found.bytes_sent for name, found in counters.items() if name.startswith("lo"))
