"""A VAE beside the same one in PyTorch, with fused Adam and its data already in tensors.

Seconds are those of a steady epoch. latent's include making the batches.
"""

import json
import sys
from pathlib import Path

from .. import vae
from . import measure, torch_peer

_HIDDEN = {"mlp": ("200,200", 5), "conv": ("32,64", 1)}


def compare(network: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    (hidden, epochs), run = _HIDDEN[network], scratch / "run"
    fields = {"data": "mnist", "network": network, "hidden": hidden, "dim": 50, "epochs": epochs}
    fields |= {"batch_size": 100, "learning_rate": 0.001, "optimizer": "optax:adam", "warmup": 0}
    fields |= {"test_samples": 1, "alpha_curve": False, "refit": False}
    given = [f"--config.{name}={value}" for name, value in fields.items()]
    ours = measure.python(["-m", vae.__name__, *given, *flags, f"--workdir={run}"], scratch)
    measure.python(["-m", __name__, str(scratch)], scratch)
    theirs = measure.peer([torch_peer.__file__, str(scratch)], scratch)

    def side(name: str, cost: measure.Cost, file: Path) -> measure.Side:
        results = json.loads(file.read_text())
        epoch = cost._replace(seconds=results["train_rows"] / results["examples_per_second"])
        return measure.Side(
            name, epoch, f"in all {cost.seconds:.1f} s", {"elbo": results["test_elbo"]}
        )

    return [
        side("latent", ours, run / "results.json"),
        side("PyTorch", theirs, scratch / "peer.json"),
    ]


def _export(scratch: Path) -> None:
    """The run's own rows, for the peer."""
    import numpy as np  # noqa: PLC0415

    from latent import splits  # noqa: PLC0415
    from latent.io import examples  # noqa: PLC0415
    from latent.settings import Dense  # noqa: PLC0415

    config = json.loads((scratch / "run/config.json").read_text())["config"]
    found = examples.read(config["data"], Dense())
    split = splits.rows(
        splits.copies(splits.hashes(found.x.blocks())), found.test, None, config["seed"]
    )
    np.savez(scratch / "rows.npz", train=found.x[split.train], test=found.x[split.test])


if __name__ == "__main__":
    _export(Path(sys.argv[1]))
