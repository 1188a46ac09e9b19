"""The graph peers as a script, for an environment of their own: pbg FOLDER EPOCHS, or
pykeen FOLDER EDGES.

FOLDER has train.tsv, valid.tsv and test.tsv, and gets peer.json.
"""

import json
import os
import sys
import time
import typing
from pathlib import Path


def pbg(folder: Path, epochs: int) -> dict[str, float]:
    """The FB15k example of PyTorch-BigGraph: ComplEx, 400 reals, 1,000 uniform negatives."""
    import attr  # noqa: PLC0415
    from torchbiggraph import schema  # noqa: PLC0415
    from torchbiggraph.config import parse_config  # noqa: PLC0415
    from torchbiggraph.converters.import_from_tsv import convert_input_data  # noqa: PLC0415
    from torchbiggraph.eval import do_eval_and_report_stats  # noqa: PLC0415
    from torchbiggraph.filtered_eval import FilteredRankingEvaluator  # noqa: PLC0415
    from torchbiggraph.train import train_and_report_stats  # noqa: PLC0415

    schema.unpack_optional = _unpack_optional
    splits = "train", "valid", "test"
    edges = [str(folder / "pbg" / split) for split in splits]
    config = parse_config(
        {
            "entity_path": str(folder / "pbg"),
            "edge_paths": edges,
            "checkpoint_path": str(folder / "pbg/model"),
            "entities": {"all": {"num_partitions": 1}},
            "relations": [
                {"name": "r", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
            ],
            "dynamic_relations": True,
            "dimension": 400,
            "global_emb": False,
            "comparator": "dot",
            "num_epochs": epochs,
            "num_uniform_negs": 1000,
            "loss_fn": "softmax",
            "lr": 0.1,
            "eval_fraction": 0,
            "workers": os.cpu_count(),
        }
    )
    layout = config.entities, config.relations, config.entity_path
    files = [folder / f"{split}.tsv" for split in splits]
    convert_input_data(*layout, edges, files, 0, 2, 1, dynamic_relations=True)
    training = train_and_report_stats(attr.evolve(config, edge_paths=edges[:1]))
    ends = [time.monotonic(), *(time.monotonic() for _ in training)]

    relations = [attr.evolve(relation, all_negs=True) for relation in config.relations]
    testing = attr.evolve(config, edge_paths=edges[2:], relations=relations, num_uniform_negs=0)
    evaluator = FilteredRankingEvaluator(testing, edges)
    *_, (_, _, stats) = do_eval_and_report_stats(testing, evaluator=evaluator)
    return {
        "epoch_seconds": (ends[-1] - ends[0]) / epochs,
        "test_filtered_mrr": stats.metrics["mrr"],
    }


def _unpack_optional(annotation: object) -> object:
    """The peer's own compares types by identity, which fails once `typing` drops its cache."""
    if typing.get_origin(annotation) is not typing.Union:
        raise TypeError("Not an optional type")
    return typing.get_args(annotation)[0]


def pykeen(folder: Path, edges: int) -> dict[str, float]:
    """Filtered ranking of the first test `edges`, with ComplEx at 200 reals."""
    from pykeen.datasets import PathDataset  # noqa: PLC0415
    from pykeen.evaluation import RankBasedEvaluator  # noqa: PLC0415
    from pykeen.models import ComplEx  # noqa: PLC0415

    data = PathDataset(*(folder / f"{split}.tsv" for split in ("train", "test", "valid")))
    model = ComplEx(triples_factory=data.training, embedding_dim=100, random_seed=0)
    known = [part.mapped_triples for part in (data.training, data.validation, data.testing)]
    rates = []
    for batch_size in (8, 64):  # Its best size depends on the cache.
        began = time.monotonic()
        RankBasedEvaluator().evaluate(
            model, known[2][:edges], batch_size, additional_filter_triples=known, use_tqdm=False
        )
        rates.append(len(known[2][:edges]) / (time.monotonic() - began))
    return {"edges_per_second": max(rates)}


if __name__ == "__main__":
    figures = {"pbg": pbg, "pykeen": pykeen}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    Path(sys.argv[2], "peer.json").write_text(json.dumps(figures))
