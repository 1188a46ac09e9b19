"""`latent align`: aligns two embeddings, then shows the scores and some translations."""

from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

import latent
from latent.settings import Align

from . import built_in, command, show
from .configs.align import PRESETS
from .launch import Experiment


def run(config: ConfigDict, workdir: Path) -> "latent.fit.AlignModel":
    settings = config.to_dict()
    if is_demo := settings["source"] is None and settings["target"] is None:
        settings |= _two_languages()
    model = latent.fit.align(workdir=workdir, **settings)
    show.results(model.results)
    print()
    for word in built_in.WORDS if is_demo else show.spread(model.source):
        if word in model.source:
            print(f"{word:13} {', '.join(name for name, _ in model.translate(word, 4))}")
    show.place(workdir)
    return model


def _two_languages() -> dict[str, Any]:
    """Two halves of the docstrings. The second is spelled backwards, and in capitals."""
    texts = list(built_in.text())
    options: dict[str, Any] = {"dim": 50, "max_vocabulary": 1000, "evaluation": ""}
    source, other = (latent.fit.pmi(texts[i::2], seed=i, **options).embedding for i in range(2))
    print("One half of them is made into another language, in which 'matrix' is 'XIRTAM'.")
    pairs = {word: word[::-1].upper() for word in other if word.isascii()}
    target = latent.Embedding(pairs.values(), other[list(pairs)])
    return {"source": source, "target": target, "test_dictionary": pairs}


EXPERIMENT = Experiment("align", Align, None, PRESETS, run)
main = EXPERIMENT.main

if __name__ == "__main__":
    command.execute(main)
