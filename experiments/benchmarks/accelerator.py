"""The jobs of the accelerator table, on whatever JAX and PyTorch find."""

import json
from pathlib import Path

from .. import biggraph, word2vec
from . import dense_svd, measure


def skipgram(flags: list[str], scratch: Path) -> list[measure.Side]:
    return _alone(
        word2vec.__name__, ["--config=text8", *flags], scratch, "tokens", "analogy_accuracy"
    )


def complex_(flags: list[str], scratch: Path) -> list[measure.Side]:
    size = "--config=fb15k", "--config.dim=400", "--config.epochs=14"
    return _alone(biggraph.__name__, [*size, *flags], scratch, "edges", "test_filtered_mrr")


def svd(flags: list[str], scratch: Path) -> list[measure.Side]:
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


def _alone(
    module: str, flags: list[str], scratch: Path, unit: str, quality: str
) -> list[measure.Side]:
    cost = measure.python(["-m", module, *flags, f"--workdir={scratch / 'run'}"], scratch)
    results, config = (
        measure.results(scratch / "run"),
        json.loads((scratch / "run/config.json").read_text()),
    )
    rate = f"{results[f'{unit}_per_second']:,.0f} {unit}/s"
    figures = {name: results[name] for name in (quality, "train_seconds")}
    return [measure.Side(f"latent on {config['devices'][0]}", cost, rate, figures)]
