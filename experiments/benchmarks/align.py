"""Unsupervised translation beside VecMap, which learns on 4,000 words.

$LATENT_VECMAP names a checkout of VecMap. Without one, the peer is a plain NumPy version of its
published algorithm, and is called that. Both sides are scored by CSLS over all the words.
"""

import json
import os
from pathlib import Path

import latent

from .. import align
from . import measure, vecmap_peer


def compare(flags: list[str], scratch: Path) -> list[measure.Side]:
    run = scratch / "run"
    ours = measure.python(
        ["-m", align.__name__, "--config=fasttext-en-es", *flags, f"--workdir={run}"], scratch
    )

    from latent.fit import aligning, translation  # noqa: PLC0415

    model = latent.load(run)
    paths = [
        str(scratch / f"{name}.txt") for name in ("source", "target", "source-out", "target-out")
    ]
    for side, path in zip(translation.SIDES, paths, strict=False):
        aligning.embedding(getattr(model.settings, side), model.settings).save(path)
    if checkout := os.environ.get("LATENT_VECMAP"):
        options = ["--unsupervised", "--vocabulary_cutoff", "4000"]
        name, script = "VecMap", [os.path.join(checkout, "map_embeddings.py"), *paths, *options]
    else:
        name, script = "VecMap's algorithm in NumPy", ["-P", vecmap_peer.__file__, *paths]
    theirs = measure.python(script, scratch)

    test = aligning.dictionary(model.settings.test_dictionary, "utf-8")
    source, target = map(latent.Embedding.load, paths[2:])
    peer = translation.AlignModel.of({}, {}, model.settings, source, target, {}).evaluate(test)
    results = json.loads((run / "results.json").read_text())
    return [
        measure.Side(label, cost, "", {"precision_at_1": scores["precision_at_1"]})
        for label, cost, scores in [("latent", ours, results), (name, theirs, peer)]
    ]
