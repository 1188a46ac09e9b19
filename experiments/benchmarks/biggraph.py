"""Training beside PyTorch-BigGraph, and filtered ranking beside PyKEEN.

Both peers need PyTorch. $LATENT_PEER_PYTHON names the Python that has them.
"""

import json
from pathlib import Path

from latent.io import triples

from .. import biggraph
from . import graph_peers, measure

PEER_EPOCHS = 50
"""What PyTorch-BigGraph's authors train for, to reach a filtered MRR of 0.79 on FB15k."""

_LARGE = {"MALLOC_MMAP_THRESHOLD_": str(1 << 32), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


def training(flags: list[str], scratch: Path) -> list[measure.Side]:
    """Each side reads, trains and ranks the test edges. On two cores the peer takes 30 minutes."""
    same_size = "--config.dim=400", "--config.negatives=1000", "--config.epochs=14"
    ours, results, graph = _ours(["--config=fb15k", *same_size, *flags], scratch)
    theirs, figures = _peer("pbg", PEER_EPOCHS, graph, scratch)
    results["epoch_seconds"] = len(graph.train) / results["edges_per_second"]
    return [
        measure.Side(
            name,
            cost,
            f"{found['epoch_seconds']:.1f} s an epoch",
            {"test_filtered_mrr": found["test_filtered_mrr"]},
        )
        for name, cost, found in [("latent", ours, results), ("PyTorch-BigGraph", theirs, figures)]
    ]


def ranking(flags: list[str], scratch: Path) -> list[measure.Side]:
    """Times are for the ranking alone. The peer ranks 2,000 edges, projected to all of them."""
    quick = "--config=fb15k-237", "--config.dim=200", "--config.epochs=1"
    ours, results, graph = _ours([*quick, *flags], scratch)
    theirs, figures = _peer("pykeen", 2000, graph, scratch)
    rates = len(graph.test) / results["evaluate_seconds"], figures["edges_per_second"]
    return [
        measure.Side(
            name, cost._replace(seconds=len(graph.test) / rate), f"{rate:,.0f} edges/s", {}
        )
        for name, cost, rate in zip(
            ("latent", "PyKEEN, projected"), (ours, theirs), rates, strict=True
        )
    ]


def _ours(flags: list[str], scratch: Path) -> tuple[measure.Cost, dict, triples.KnowledgeGraph]:
    run = scratch / "run"
    cost = measure.python(
        ["-m", biggraph.__name__, "--config.refit=false", *flags, f"--workdir={run}"], scratch
    )
    config = json.loads((run / "config.json").read_text())["config"]
    graph = triples.read(config["data"], seed=config["seed"])
    return cost, measure.results(run), graph


def _peer(
    name: str, amount: int, graph: triples.KnowledgeGraph, scratch: Path
) -> tuple[measure.Cost, dict]:
    for split in triples.SPLITS:
        lines = (f"e{s}\tr{r}\te{d}\n" for s, r, d in getattr(graph, split).tolist())
        (scratch / f"{split}.tsv").write_text("".join(lines))
    arguments = [graph_peers.__file__, name, str(scratch), str(amount)]
    cost = measure.peer(arguments, scratch, PYSTOW_HOME=str(scratch), **_LARGE)
    return cost, json.loads((scratch / "peer.json").read_text())
