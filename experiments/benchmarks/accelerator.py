"""The jobs of the accelerator table, on whatever JAX and PyTorch find, from data on disk."""

import functools
import json
from collections.abc import Callable
from pathlib import Path

from latent.errors import InputError
from latent.io import datasets

from . import dense_svd, host, measure, scale, vae

SECONDS = 470
"""For the whole table. The longest job comes last, and has what the others leave."""


def _alone(
    experiment: str, presets: str, fields: str, quality: str, flags: list[str], scratch: Path
) -> list[measure.Side]:
    """With the first of the `presets` whose data is at hand."""
    given = ["--config=" + _at_hand(*presets.split()), *(f"--config.{f}" for f in fields.split())]
    run = scratch / "run"
    cost = measure.python(
        [*measure.LATENT, experiment, *given, *flags, f"--workdir={run}"], scratch
    )
    results, config = measure.results(run), json.loads((run / "config.json").read_text())
    [rate] = (name for name in results if name.endswith("_per_second"))
    return [
        measure.Side(
            f"{config['config']['data']} on {config['devices'][0]}",
            cost,
            f"{results[rate]:,.0f} {rate.partition('_')[0]}/s",
            {name: results[name] for name in (quality, "train_seconds")},
        )
    ]


def _at_hand(*names: str) -> str:
    for name in names:
        if (datasets.root() / name).exists():
            return name
    raise InputError(f"{datasets.root()} does not hold {' or '.join(names)}.")


def _vae(flags: list[str], scratch: Path) -> list[measure.Side]:
    _at_hand("mnist")
    return vae.compare("mlp", ["--config.batch_size=512", "--config.epochs=10"], scratch)


def _svd(flags: list[str], scratch: Path) -> list[measure.Side]:
    """Seconds are those of a later call, on a matrix that is on the device."""

    def side(name: str) -> measure.Side:
        arguments = [dense_svd.__file__, name, str(scratch / "svd.json")]
        cost = (
            measure.peer(arguments, scratch)
            if name == "PyTorch"
            else measure.python(["-m", dense_svd.__name__, *arguments[1:]], scratch)
        )
        seconds, error, device = json.loads((scratch / "svd.json").read_text())
        return measure.Side(
            name, cost._replace(seconds=seconds), device, {"worst_singular_value_error": error}
        )

    return [side("latent"), side("PyTorch")]


_job = functools.partial(functools.partial, _alone)
_ALL = (
    "dim=4000 all_negatives=true loop_negatives=false batch_size=1000 learning_rate=0.1 epochs=30"
)

JOBS: dict[str, Callable] = {
    "skipgram": _job("word2vec", "enwiki text8", "", "analogy_accuracy"),
    "node2vec": _job("node2vec", "blogcatalog", "", "micro_f1"),
    "fb15k-sampled": _job("biggraph", "fb15k", "dim=400 epochs=14", "test_filtered_mrr"),
    "vae": _vae,
    "svd": _svd,
    "sweep": functools.partial(scale.sweep, 8, commands=1),
    "host": host.compare,
    "fb15k-all": _job("biggraph", "fb15k", _ALL, "test_filtered_mrr"),
}
