import re

import numpy as np
import pytest
from PIL import Image

import latent
from experiments import cli

pytestmark = pytest.mark.usefixtures("one_device")

FLAGS = ["--text=text.txt", "--images=images.npy", "--docs=text.txt", "--workdir=tour"]


def test_the_tour_prints_true_figures_and_resumes(
    python, tmp_path, monkeypatch, capsys, topics_file
):
    monkeypatch.chdir(tmp_path)
    text = topics_file.read_text()
    for token, word in {"t0w2": "king", "t1w2": "man", "t2w2": "woman", "t3w2": "queen"}.items():
        text = text.replace(token, word)
    (tmp_path / "text.txt").write_text(text)
    images = np.random.default_rng(0).uniform(size=(200, 4, 4)).astype(np.float32)
    np.save("images.npy", images)

    process = python("-m", "experiments", "tour", *FLAGS, JAX_DISABLE_MOST_OPTIMIZATIONS="1")
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    assert sum(Image.open(path).width > 500 for path in tmp_path.glob("tour/*.png")) == 5

    words = latent.Embedding.load("tour/word2vec")
    answers = [name for name, _ in words.arithmetic(["king", "woman"], ["man"], k=93)]
    assert f"without the question's words, {answers.index('queen') + 1};" in out
    assert f"neighbour of king, {[*dict(words.nearest('king', 95))].index('queen') + 1}." in out
    assert "the text has too little of dog" in out

    rows = images.reshape(200, 16)
    squares = np.linalg.svd(rows - rows.mean(0), compute_uv=False) ** 2
    assert f"Images     {squares[10:].sum() / squares.sum():.1%} left at rank 10" in out
    assert re.search(r"Two tables .* 0\.0% left at rank 95", out)
    assert not re.search(r"One table .* 0\.0% left", out)
    assert abs(float(re.search(r"mean gap (\S+)", out)[1])) < 0.3

    written = (tmp_path / "tour/word2vec/model.npz").stat().st_mtime_ns
    cli.dispatch(["tour", "analogies", *FLAGS])
    assert out.startswith(capsys.readouterr().out)
    assert (tmp_path / "tour/word2vec/model.npz").stat().st_mtime_ns == written


def test_a_wrong_chapter_gets_the_nearest():
    with pytest.raises(latent.InputError, match="Did you mean 'spectra'"):
        cli.dispatch(["tour", "spectrum"])
