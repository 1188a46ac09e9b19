"""gensim's word2vec as a script: TEXT CONFIG.json VECTORS.bin RATE.txt."""

import json
import os
import sys
import time
from pathlib import Path


def main(text: str, config_file: str, vectors: str, rate: str) -> None:
    from gensim.models import Word2Vec  # noqa: PLC0415

    config = json.loads(Path(config_file).read_text())["config"]
    model = Word2Vec(
        sg=config["architecture"] == "skipgram",
        vector_size=config["dim"],
        window=config["window"],
        negative=config["negatives"],
        sample=config["subsample"],
        min_count=config["min_count"],
        epochs=config["epochs"],
        alpha=0.05,  # Its default of 0.025 learns less.
        workers=len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count(),
    )
    model.build_vocab(corpus_file=text)
    began = time.monotonic()
    _, tokens = model.train(
        corpus_file=text, total_words=model.corpus_total_words, epochs=model.epochs
    )
    Path(rate).write_text(str(tokens / (time.monotonic() - began)))
    model.wv.save_word2vec_format(vectors, binary=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
