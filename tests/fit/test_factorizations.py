import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

import latent
from experiments import encode
from latent import splits

RNG = np.random.default_rng(0)
X = np.float32(RNG.normal(size=(120, 6)) @ RNG.normal(size=(6, 6)))
TEXTS = [
    "cat dog pet",
    "dog bone dog",
    "cat milk pet pet",
    "stock bond market",
    "bond price market",
]


@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
def test_pca_scores_rows_it_has_not_seen_and_then_fits_them_all(as_given):
    model, split = (
        latent.fit.pca(as_given(X), dim=3),
        splits.rows(np.arange(len(X)), np.zeros(0, int), None, 0),
    )
    blind, test = PCA(3).fit(X[split.train]), X[split.test]
    error = ((blind.inverse_transform(blind.transform(test)) - test) ** 2).sum(1).mean()
    assert model.results["test_squared_error"] == pytest.approx(error, rel=1e-3)
    np.testing.assert_allclose(model.embedding.vectors, PCA(3).fit_transform(X), atol=2e-3)


def test_a_given_test_part_is_never_fitted():
    model = latent.fit.pca({"x_train": X[:100], "x_test": 50 + X[100:]}, dim=2)
    np.testing.assert_allclose(model.params.mean, X[:100].mean(0), atol=1e-5)


def test_a_pca_run_of_a_table_reopens_whole(tmp_path):
    frame = pd.DataFrame(X * [1e5, 1, 1, 1, 1, 1], columns=[*"abcde", "$x^$"])
    frame.insert(0, "id", [f"$h_{i}^$" for i in range(120)])
    model = latent.fit.pca(frame, variance=1.0, whiten=True, workdir=tmp_path / "run")
    again = latent.load(tmp_path / "run")
    assert again.settings == model.settings and again.settings.scaling == "std"
    z = again.encode(frame.iloc[:, ::-1])
    np.testing.assert_array_equal(z, model.embedding.vectors)
    np.testing.assert_allclose(again.decode(z) / frame.iloc[:, 1:], 1, atol=0.02)
    assert len(list(tmp_path.glob("run/figures/*.png"))) == 5


def test_shrinking_an_embedding_reports_the_neighbours_kept():
    whole = latent.Embedding(map(str, range(120)), X)
    kept = [latent.fit.pca(whole, dim=k, center=False).results["neighbours_kept"] for k in (2, 6)]
    assert kept[0] < 0.6 and kept[1] > 0.999


def test_lsa_inner_products_of_words_count_their_shared_documents():
    words = latent.fit.lsa(TEXTS, weighting="presence", power=0, dim=5).embedding
    shared = [[sum(a in t.split() and b in t.split() for t in TEXTS) for a in words] for b in words]
    np.testing.assert_allclose(words.vectors @ words.vectors.T, shared, atol=1e-4)


def test_lsa_weightings_match_scikit_learn_and_a_worked_example():
    model = latent.fit.lsa(TEXTS, weighting="tfidf", dim=2)
    expected = TfidfVectorizer(vocabulary=model.words).fit_transform(TEXTS)
    np.testing.assert_allclose(model.weigh(TEXTS).toarray(), expected.toarray(), atol=1e-6)
    model = latent.fit.lsa(TEXTS, normalize=False, dim=2)
    entropy = np.log(3) / 3 + 2 * np.log(3 / 2) / 3
    weight = model.weigh(["dog dog unknown"]).sum()
    assert weight == pytest.approx(np.log(3) * (1 - entropy / np.log(5)))


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_folding_in_a_training_document_gives_its_vector(power, tmp_path):
    texts = ["", *TEXTS, "..."]
    model = latent.fit.lsa(texts, dim=2, power=power, workdir=tmp_path / "run")
    again = latent.load(tmp_path / "run")
    np.testing.assert_allclose(again.encode(texts), model.documents.vectors, atol=1e-6)
    lengths = np.linalg.norm(model.documents.vectors, axis=0)
    np.testing.assert_allclose(lengths, model.params.s**power, rtol=1e-4)
    assert {hit.snippet for hit in again.search("Stock!", 2)} == set(TEXTS[3:])
    assert again.similar("4", 1)[0].id == "5"


def test_folding_in_an_empty_file_is_refused(tmp_path):
    latent.fit.lsa(TEXTS, dim=2, workdir=tmp_path / "run")
    (tmp_path / "empty.txt").touch()
    with pytest.raises(latent.InputError, match="holds no documents"):
        encode.main([str(tmp_path / "run"), str(tmp_path / "empty.txt")])


def test_lsa_beats_term_matching_on_topics(topics):
    records = [{"text": " ".join(line[:3]), "label": line[0][:2]} for line in topics[:400]]
    results = latent.fit.lsa(records, dim=8).results
    assert (
        results["mean_average_precision"]
        > 0.99
        > 0.8
        > results["term_matching_mean_average_precision"]
    )


@pytest.mark.parametrize("symmetric", [False, True])
def test_pmi_finds_topics_and_reopens(topics, purity, tmp_path, symmetric):
    model = latent.fit.pmi(topics, dim=8, symmetric=symmetric, workdir=tmp_path / "run")
    assert purity(model.embedding) == 1 and model.results["valid_score"] > 0.85
    again = latent.load(tmp_path / "run")
    np.testing.assert_array_equal(again.export("mean").vectors, model.export("mean").vectors)


def test_a_similarity_table_is_factorised_by_its_names(tmp_path):
    m = pd.DataFrame(X[:4] @ X[:4].T, list("abcd"), list("abcd"))
    m[list("dbca")].to_csv(tmp_path / "m.csv")
    found = latent.fit.pmi(tmp_path / "m.csv", matrix=True, dim=4).embedding
    np.testing.assert_allclose(found[list("abcd")] @ found[list("abcd")].T, m, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: latent.fit.pca(X, dim=7), "from 1 to 6"),
        (lambda: latent.fit.pca(np.ones((9, 3))), "the same"),
        (lambda: latent.fit.pca(X[:1]), "two or more rows"),
        (lambda: latent.fit.lsa(TEXTS, dim=6), "allow 5"),
        (lambda: latent.fit.lsa(TEXTS, dim=2).search("zebra"), "None of those words"),
        (lambda: latent.fit.lsa([__file__] * 2), "name files"),
        (lambda: latent.fit.lsa([*TEXTS, ""], dim=2).similar("5"), "has no word"),
        (lambda: latent.fit.pca(np.ma.masked_greater(X, 3)), "is missing"),
        (lambda: latent.fit.pmi(X), "square"),
        (lambda: latent.fit.pmi(TEXTS, shift=1e6), "no positive part"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(latent.InputError, match=message):
        call()
