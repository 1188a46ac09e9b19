"""Unsupervised translation beside VecMap, which learns on 4,000 words.

$LATENT_VECMAP names a checkout of VecMap. Both sides are scored by CSLS over all the words.
"""

import json
import os
from pathlib import Path

import latent
from latent.errors import InputError

from .. import align
from . import measure


def compare(flags: list[str], scratch: Path) -> list[measure.Side]:
    if not (checkout := os.environ.get("LATENT_VECMAP")):
        raise InputError("Set LATENT_VECMAP to a checkout of github.com/artetxem/vecmap.")
    run = scratch / "run"
    ours = measure.python(
        ["-m", align.__name__, "--config=fasttext-en-es", *flags, f"--workdir={run}"], scratch
    )

    from latent.methods.align import fit  # noqa: PLC0415

    model = latent.load(run)
    paths = [
        str(scratch / f"{name}.txt") for name in ("source", "target", "source-out", "target-out")
    ]
    for side, path in zip(("source", "target"), paths, strict=False):
        fit.embedding(getattr(model.settings, side), model.settings).save(path)
    options = ["--unsupervised", "--vocabulary_cutoff", "4000"]
    theirs = measure.python(
        [os.path.join(checkout, "map_embeddings.py"), *paths, *options], scratch
    )

    test = fit.dictionary(model.settings.test_dictionary, "utf-8")
    source, target = map(latent.Embedding.load, paths[2:])
    peer = latent.fit.AlignModel.of(model.settings, source, target, {}).evaluate(test)
    results = json.loads((run / "results.json").read_text())
    return [
        measure.Side(label, cost, "", {"precision_at_1": scores["precision_at_1"]})
        for label, cost, scores in [("latent", ours, results), ("VecMap", theirs, peer)]
    ]
