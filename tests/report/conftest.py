import html
import itertools
import json
import re

import numpy as np
import pytest

from latent.io import runs
from latent.methods.word2vec.settings import Word2Vec


@pytest.fixture
def store(tmp_path):
    """Writes a run's files, with no training."""
    numbers = itertools.count()

    def write(results=None, *, kind=Word2Vec, data="text", table=None, losses=(), **asked):
        folder, fields = tmp_path / f"run{next(numbers)}", kind(**asked).as_dict()
        folder.mkdir()
        record = {"config": {"data": data, **fields}, "requested": fields, "validation": data}
        runs.write_config(folder, experiment=kind.__name__.lower(), **record)
        lines = (json.dumps({"step": 10 * i, "loss": x}) + "\n" for i, x in enumerate(losses))
        (folder / "metrics.jsonl").write_text("".join(lines))
        if table:
            (folder / "names.txt").write_bytes("".join(name + "\n" for name in table[0]).encode())
            np.save(folder / "embeddings.npy", np.float32(table[1]))
        if results is not None:
            runs.write_json(folder / "results.json", results)
        return folder

    return write


@pytest.fixture(scope="session")
def texts():
    """The text of each element of a page that has that tag."""

    def find(page, tag):
        found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page.read_text(), re.DOTALL)
        return [" ".join(html.unescape(re.sub("<.*?>", " ", x)).split()) for x in found]

    return find
