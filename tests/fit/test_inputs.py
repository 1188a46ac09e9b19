"""The fields that say how input is read, through whole runs."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import latent
from latent import InputError, splits

pytestmark = pytest.mark.usefixtures("one_device")

X = np.random.default_rng(0).normal(5, size=(30, 3))
GAPS = np.where(np.arange(90).reshape(30, 3) % 22 == 1, np.nan, X)


def test_missing_numbers_are_refused_or_their_rows_dropped(caplog):
    with pytest.raises(InputError, match="Set `missing` to drop or fill"):
        latent.fit.pca(GAPS, dim=2)
    model, whole = latent.fit.pca(GAPS, dim=2, missing="drop"), ~np.isnan(GAPS).any(1)
    assert model.embedding.names == tuple(map(str, np.flatnonzero(whole)))
    assert "Dropped 5 of 30 rows" in caplog.text
    clean = latent.fit.pca(X[whole], dim=2)
    np.testing.assert_array_equal(model.embedding.vectors, clean.embedding.vectors)
    assert len(clean.read(GAPS, "drop").x) == 25
    with pytest.raises(InputError, match="no means"):
        clean.read(GAPS, "fill")


def test_a_stored_run_fills_new_rows_with_its_training_means(tmp_path, caplog):
    latent.fit.pca(GAPS, dim=2, missing="fill", workdir=tmp_path)
    assert "Filled 5 missing numbers" in caplog.text
    model, train = (
        latent.load(tmp_path),
        splits.rows(np.arange(30), np.zeros(0, int), None, 0).train,
    )
    new = np.array([[np.nan, 1, 2]])
    np.testing.assert_allclose(model.read(new).x[:], [[np.nanmean(GAPS[train, 0]), 1, 2]])
    assert np.isnan(model.read(new, True).x[:][0, 0])


def test_lsa_of_counts_is_lsa_of_their_tokens():
    counts = np.random.default_rng(0).poisson(0.6, (40, 12))
    tokens = [np.repeat(np.arange(12), row) for row in counts]
    matrix = scipy.sparse.csr_array(np.pad(counts, [(0, 0), (0, 1)]))  # One word never occurs.
    given, counted = (latent.fit.lsa(data, dim=3, tol=1e-5) for data in (matrix, tokens))
    vectors = given.documents.vectors
    np.testing.assert_allclose(abs(vectors), abs(counted.documents.vectors), atol=1e-3)
    np.testing.assert_allclose(given.encode(matrix[:2]), vectors[:2], atol=1e-6)


def test_a_run_finds_segmented_words_in_its_queries():
    model = latent.fit.lsa(["我们 喜欢 北京", "北京 很 大", "苹果 很 好吃"], dim=2)
    assert model.settings.tokenizer == "segmented"
    assert model.search("苹果。", 1)[0].id == "2"


@pytest.mark.parametrize("partitions", [1, 2])
def test_biggraph_predicts_items_for_users(tmp_path, partitions):
    pairs = pd.DataFrame(np.random.default_rng(0).integers(20, size=(200, 2)))
    options = {"dim": 4, "epochs": 1, "partitions": partitions, "workdir": tmp_path}
    model = latent.fit.biggraph(pairs, bipartite=True, **options)
    assert len(model.embedding) == 40
    found = model.predict("source:3", "edge", None, k=30)
    assert {name.partition(":")[0] for name, *_ in found} == {"destination"}
