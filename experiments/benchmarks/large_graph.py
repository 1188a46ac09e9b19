"""One epoch in partitions, on a generated graph whose vectors need not fit in memory."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from . import measure

ENTITIES, EDGES, RELATIONS, GROUPS = 20_000_000, 100_000_000, 20, 1000


def epoch(flags: list[str], scratch: Path) -> list[measure.Side]:
    """It needs about 40 GB of disk under $TMPDIR."""
    from .. import biggraph  # noqa: PLC0415

    graph, run = scratch / "edges.tsv", scratch / "run"
    measure.python(["-m", __name__, str(graph)], scratch)
    fields = {"data": graph, "dim": 100, "epochs": 1, "negatives": 100}
    fields |= {"partitions": 10, "optimizer": "row_adagrad", "model": "transe", "refit": False}
    given = [f"--config.{name}={value}" for name, value in fields.items()]
    cost = measure.python(["-m", biggraph.__name__, *given, *flags, f"--workdir={run}"], scratch)
    results = measure.results(run)
    shown = "entities", "test_sampled_filtered_mrr", "read_seconds", "train_seconds"
    rate = f"{results['edges_per_second']:,.0f} edges/s"
    return [measure.Side("latent", cost, rate, {name: results[name] for name in shown})]


def generate(path: Path) -> None:
    """Entities are in groups. A relation leads from each group to the popular few of another."""
    rng, size = np.random.default_rng(0), 1_000_000
    leads = rng.integers(GROUPS, size=(RELATIONS, GROUPS))
    options = pa.csv.WriteOptions(include_header=False, delimiter="\t")
    with path.open("wb") as stream:
        for first in range(0, EDGES, size):
            sources = np.arange(first, first + size) % ENTITIES
            relations = rng.integers(RELATIONS, size=size)
            ranks = ((ENTITIES // GROUPS) ** rng.random(size)).astype(int) - 1  # Zipf's law.
            ends = ranks * GROUPS + leads[relations, sources % GROUPS]
            pa.csv.write_csv(pa.table({"s": sources, "r": relations, "d": ends}), stream, options)


if __name__ == "__main__":
    generate(Path(sys.argv[1]))
