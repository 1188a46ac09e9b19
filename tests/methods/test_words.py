import numpy as np
import pytest
from gensim.models import KeyedVectors

from latent import InputError, splits
from latent.io import files, questions
from latent.methods.word2vec import evaluation as words


@pytest.fixture
def noisy():
    """Pairs x_i, y_i that differ by one offset and noise, and a rarer form `X0` of `x0`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 10))
    vectors = np.float32(np.r_[x, x + rng.normal(0.5, 0.5, x.shape), x[:1] + 0.1])
    names = [f"{letter}{i}" for letter in "xy" for i in range(30)] + ["X0"]
    theirs = KeyedVectors(10)
    theirs.add_vectors(names, vectors)
    return names, vectors, theirs


def test_analogies_match_gensim_by_section(noisy, tmp_path):
    lines = [f"X{i} y{i} x{j} Y{j}" for i in range(30) for j in range(30) if i != j]
    text = "\n".join([": one", *lines[:400], "x0 y0 absent y1", ": two", *lines[400:]])
    (tmp_path / "q.txt").write_text(text)
    accuracy, sections = noisy[2].evaluate_word_analogies(str(tmp_path / "q.txt"))
    figures = words.report(*noisy[:2], questions.read(files.find(tmp_path)))
    assert 0.2 < accuracy < 0.9
    assert figures["analogy_accuracy"] == pytest.approx(accuracy)
    assert figures["analogy/one_accuracy"] == len(sections[0]["correct"]) / 400
    assert figures["analogy_coverage"] == 870 / 871


def test_questions_outside_the_frequent_words_are_counted_but_not_asked(noisy):
    scores = words.analogies(*noisy[:2], {"s": [("x0", "y0", "x1", "y1")]}, words=31)
    assert scores == {"s": (None, 0, 1)}


def test_rank_correlation_with_tied_ratings_matches_gensim(noisy, tmp_path):
    rows = [f"x{i}\tY{i * 7 % 31}\t{i % 4}" for i in range(30)]
    (tmp_path / "sim.tsv").write_text("\n".join(["# comment", *rows]))
    _, spearman, missed = noisy[2].evaluate_word_pairs(str(tmp_path / "sim.tsv"))
    figures = words.report(*noisy[:2], questions.read(files.find(tmp_path)))
    assert figures["sim_spearman"] == pytest.approx(spearman.statistic)
    assert figures["sim_coverage"] == pytest.approx(1 - missed / 100)


@pytest.mark.parametrize(
    "text", ["a b 1.5", "a b 1,5", 'one,two,score\r\n"a",b,1.5\r\n,,', "Title\nx;y;mean\na;b;1,5"]
)
def test_ratings_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "r.csv").write_text(text)
    assert questions.read(files.find(tmp_path)) == ({}, {"r": [("a", "b", 1.5)]})


def test_a_bad_rating_names_its_line(tmp_path):
    (tmp_path / "r").write_text("a b 1\nc d nan\n")
    with pytest.raises(InputError, match="line 2"):
        questions.read(files.find(tmp_path))


def test_held_out_score_is_one_for_planted_topics_and_half_for_a_constant_model():
    targets = np.random.default_rng(0).integers(8, size=500)
    contexts = np.stack([targets + 8, np.full(500, -1)], axis=1)
    held, counts = splits.HeldOut(targets, targets, contexts[:, :, None]), np.ones(16, int)
    assert words.held_out(np.tile(np.eye(8), (2, 1)), held, counts) == 1
    assert words.held_out(np.ones((16, 3)), held, counts) == 0.5


def test_held_out_score_asks_about_rare_words_and_ignores_lengths():
    rng = np.random.default_rng(0)
    targets = rng.permutation(4000) % 8
    contexts = np.where(targets < 6, 5 - targets, targets)
    held = splits.HeldOut(targets, targets, contexts[:, None, None])
    assert words.held_out(np.eye(8), held, np.arange(8, 0, -1)) == 1
    vectors, held = rng.normal(size=(8, 3)), held._replace(contexts=contexts[:, None, None] // 2)
    plain, scaled = (
        words.held_out(vectors * x, held, np.ones(8)) for x in (1, 9 ** vectors[:, :1])
    )
    assert plain == pytest.approx(scaled)
