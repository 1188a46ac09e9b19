"""node2vec beside PecanPy, and NetMF beside dense SciPy, as whole commands on all the edges.

latent's time includes scoring the nodes' labels and drawing the map. The peers' does not.
"""

import json
from pathlib import Path

import numpy as np

import latent
from latent.methods.nodes.settings import NetMF

from .. import netmf, node2vec
from . import measure, node_peers

_FIELDS: dict[str, dict] = {
    "node2vec": {"p": 0.25, "q": 0.25, "epochs": 1},
    "deepwalk": {"epochs": 1},
    "netmf": {"rank": 256},
}


def compare(case: str, flags: list[str], scratch: Path) -> list[measure.Side]:
    run, experiment = scratch / "run", netmf if case == "netmf" else node2vec
    fields = {"data": "blogcatalog", "dim": 128, "held_out": 0, **_FIELDS[case]}
    given = [f"--config.{name}={value}" for name, value in fields.items()]
    ours = measure.python(["-m", experiment.__name__, *given, *flags, f"--workdir={run}"], scratch)

    from latent.io import edges  # noqa: PLC0415
    from latent.methods.nodes import evaluation as nodes  # noqa: PLC0415

    config = json.loads((run / "config.json").read_text())["config"]
    network = edges.read(config["data"], NetMF())
    (scratch / "edges.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in network.edges.tolist()))
    arguments = [node_peers.__file__, case, str(scratch)]
    theirs = (
        measure.python(["-P", *arguments], scratch)
        if case == "netmf"
        else measure.peer(arguments, scratch, OPENBLAS_NUM_THREADS="1")
    )

    def side(name: str, cost: measure.Cost, vectors: np.ndarray) -> measure.Side:
        scores = nodes.classification(vectors, network.labels, config["seed"])
        return measure.Side(name, cost, "", {key: scores[key] for key in ("micro_f1", "macro_f1")})

    return [
        side("latent", ours, latent.Embedding.load(run).vectors),
        side("SciPy" if case == "netmf" else "PecanPy", theirs, np.load(scratch / "peer.npy")),
    ]
