"""Scores on text cannot flatter, and what is stored has learned from all of it."""

import numpy as np
import pytest

import latent
from latent import splits
from latent.io import corpus
from latent.methods.word2vec import evaluation
from latent.training import loop

pytestmark = pytest.mark.usefixtures("one_device")

QUICK = {"dim": 16, "epochs": 3, "evaluation": ""}


def noise(lines, length, words, seed=0):
    ids = np.random.default_rng(seed).integers(words, size=(lines, length))
    return [[f"w{i}" for i in line] for line in ids]


def skipped_score(model, text, share):
    """`valid_score`, but of the stored model."""
    ids, (_, counts), _ = corpus.encode(text)
    return evaluation.held_out(
        model.embedding.vectors, splits.tokens(ids, counts, share)[0], counts
    )


@pytest.mark.parametrize("form", ["thrice", "mirrored", "one line"])
def test_repeated_noise_scores_as_noise(form):
    lines = noise(1000, 20, 1000)
    text = {
        "thrice": 3 * lines,
        "mirrored": lines + [line[::-1] for line in lines],
        "one line": [2 * [word for line in lines for word in line]],
    }[form]
    results = latent.fit.pmi(text, dim=100, held_out=0.05, evaluation="").results
    assert results["valid_score"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("workers", [1, 2])
def test_word2vec_scores_repeated_noise_as_noise_and_then_learns_the_held_out_tokens(workers):
    text = 3 * noise(500, 20, 500)
    model = latent.fit.word2vec(text, dim=32, epochs=10, held_out=0.05, workers=workers)
    assert model.results["valid_score"] == pytest.approx(0.5, abs=0.05)
    assert skipped_score(model, text, 0.05) > model.results["valid_score"] + 0.02


@pytest.mark.parametrize("symmetric", [False, True])
def test_refitting_brings_pmi_nearer_to_the_factors_of_all_the_text(topics, symmetric):
    def fitted(**split):
        model = latent.fit.pmi(topics, dim=8, subsample=0, symmetric=symmetric, **split)
        w, s, y, _ = model.params
        return w * s[None] @ y.T, model.results["valid_score"]

    whole, none = fitted(held_out=0)
    (blind, first), (kept, second) = fitted(refit=False), fitted()
    assert none is None and first == second
    assert np.linalg.norm(kept - whole) < 0.8 * np.linalg.norm(blind - whole)


def test_a_continued_run_holds_out_nothing_that_was_learned(tmp_path):
    old, new = noise(300, 20, 100), noise(300, 20, 100, seed=1)
    old[0][3] = new[0][3] = "rare"
    latent.fit.word2vec(old, workdir=tmp_path / "a", min_count=2, **QUICK)
    again = {"init_from": tmp_path / "a", "workdir": tmp_path / "b", "min_count": 2, "seed": 1}
    assert latent.fit.word2vec(new, refit=False, **again, **QUICK).results["valid_score"]
    last = latent.fit.word2vec(old[::-1], init_from=tmp_path / "b", min_count=1, **QUICK)
    assert last.results["valid_score"] is None

    before = latent.load(tmp_path / "b")
    names = before.vocabulary.names
    ids, (_, counts), _ = corpus.encode(old + new, known=names, min_count=2)
    held, _ = splits.tokens(ids, counts, None, len(names), before.seen)
    assert len(held.positions) > 50 and held.positions.min() > len(ids) // 2
    assert not len(splits.tokens(ids, counts, None, len(names))[0].positions)


def test_runs_take_the_same_test_unless_the_split_differs(topics):
    for fit in (latent.fit.pmi, latent.fit.lsa):
        first, second, third = (
            fit(topics[:300], **settings).record["validation"]
            for settings in ({"dim": 2}, {"dim": 3, "power": 0.5}, {"dim": 2, "held_out": 0.1})
        )
        assert first == second != third


def test_a_similarity_matrix_has_no_valid_score():
    assert latent.fit.pmi(np.diag([3.0, 2, 1]), dim=2).results["valid_score"] is None


def test_edited_word_tests_are_scored_without_training(topics, tmp_path, monkeypatch):
    (tests := tmp_path / "tests").mkdir()
    (tests / "a.txt").write_text("t0w0 t0w1 9\nt0w0 t1w1 1\n")
    settings = QUICK | {"evaluation": tests, "workdir": tmp_path / "run"}
    first = latent.fit.word2vec(topics, **settings)
    (tests / "a.txt").unlink()
    (tests / "b.txt").write_text("t0w0 t0w1 1\nt0w0 t1w1 9\n")
    monkeypatch.delattr(loop, "together")
    second = latent.fit.word2vec(topics, **settings)
    assert second.results["b_spearman"] == pytest.approx(-first.results["a_spearman"])
    assert "a_spearman" not in second.results and "a_coverage" not in second.results
    assert latent.load(tmp_path / "run").results == second.results
    np.testing.assert_equal(latent.load(tmp_path / "run").seen, first.seen)


def test_lsa_scores_repeated_noise_as_noise():
    labels = np.random.default_rng(0).integers(10, size=300)
    records = [
        {"text": " ".join(words), "label": str(label)}
        for words, label in zip(noise(300, 30, 1000), labels, strict=True)
    ]
    once, twice = (latent.fit.lsa(n * records, dim=100).results for n in (1, 2))
    for name, chance in ("valid_score", 0.07), ("mean_average_precision", 0.115):
        assert (once[name], twice[name]) == pytest.approx((chance, chance), abs=0.02)
    assert latent.fit.lsa(records, held_out=0).results["valid_score"] is None


def test_lsa_valid_score_follows_retrieval_up_to_the_number_of_topics(topics):
    records = [{"text": " ".join(line), "label": line[0][:2]} for line in topics[:400]]
    results = [latent.fit.lsa(records, dim=dim).results for dim in (2, 4, 8)]
    for name in ("valid_score", "mean_average_precision"):
        assert (np.diff([r[name] for r in results]) > 0).all()


def test_edited_judgements_are_scored_again_and_absent_documents_are_missed(tmp_path, monkeypatch):
    texts = {"a": "cat dog", "b": "stock bond", "c": "sun moon"}
    (tmp_path / "q.txt").write_text("dog cat\nmoon\n")
    (judgements := tmp_path / "j.tsv").write_text("1\ta\n2\tc\n")
    settings = {"queries": tmp_path / "q.txt", "judgements": judgements, "dim": 3}
    results = latent.fit.lsa(texts, workdir=tmp_path / "run", **settings).results
    assert (results["mean_average_precision"], results["test_overlap"]) == (1, 0.5)
    judgements.write_text("1\ta\n1\tgone\n2\tlost\n")
    monkeypatch.delattr("latent.methods.lsa.fit.truncated_svd")
    results = latent.fit.lsa(texts, workdir=tmp_path / "run", **settings).results
    assert results["mean_average_precision"] == (0.5 + 0) / 2
    assert results["term_matching_mean_average_precision"] == (0.5 + 0) / 2
