import numpy as np
import pytest

import latent
from latent.training import memory
from tests.training import cases

TEXTS = [" ".join(line) for line in cases.LINES]
SPACE = latent.Embedding(map(str, range(30)), np.random.default_rng(0).normal(size=(30, 4)))


@pytest.mark.parametrize(
    ("method", "data", "remedy"),
    [
        ("pca", [cases.ROWS], "Lower dim"),
        ("autoencoder", [cases.ROWS], "Lower hidden"),
        ("vae", [cases.ROWS], "Lower hidden"),
        ("lsa", [TEXTS], "max_vocabulary"),
        ("pmi", [TEXTS], "max_pairs"),
        ("word2vec", [TEXTS], "fewer words"),
        ("align", [SPACE, SPACE], "Lower limit"),
        ("node2vec", [cases.PAIRS], "fewer words or nodes"),
        ("netmf", [cases.PAIRS], "form=sampled"),
        ("biggraph", [cases.TRIPLES], "Set partitions"),
    ],
)
def test_every_method_refuses_what_cannot_fit_and_says_what_to_change(
    method, data, remedy, tmp_path, monkeypatch
):
    monkeypatch.setenv(memory.VARIABLE, "0.01")
    with pytest.raises(latent.InputError, match=f"needs about .* GB is free.*{remedy}"):
        getattr(latent.fit, method)(*data, workdir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_step_that_cannot_fit_is_refused_by_the_compilers_plan(monkeypatch):
    monkeypatch.setattr(memory, "free", lambda: 2e7)
    with pytest.raises(latent.InputError, match=r"A step needs .* Lower batch_size"):
        cases.fit("biggraph", negatives=100_000)


def test_a_file_of_too_many_edges_is_refused_before_it_is_read(tmp_path, monkeypatch):
    (tmp_path / "facts.tsv").write_text("a\tb\tc\n" * 100_000 + "this line is never reached\n")
    monkeypatch.setattr(memory, "free", lambda: 1e6)
    with pytest.raises(latent.InputError, match=r"Reading this graph .* Set partitions"):
        latent.fit.biggraph(tmp_path / "facts.tsv")


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:memory:/a", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_a_container_or_job_counts(line, file, tmp_path, monkeypatch):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "groups").write_text(f"1:cpu:/\n{line}\n")
    assert memory.free() > 0
    monkeypatch.setattr(memory, "_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "_LIMITS", tmp_path)
    assert memory.free() == 0
