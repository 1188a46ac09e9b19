import numpy as np
import pytest
from gensim.models import KeyedVectors

from latent import Embedding, InputError

NAMES = [f"w{i}" for i in range(300)]
VECTORS = np.float32(np.random.default_rng(0).normal(size=(300, 12)))
OURS = Embedding(NAMES, VECTORS)
GENSIM = KeyedVectors(12)
GENSIM.add_vectors(NAMES, VECTORS)


def assert_same(ours, theirs):
    assert [name for name, _ in ours] == [name for name, _ in theirs]
    np.testing.assert_allclose([s for _, s in ours], [s for _, s in theirs], atol=1e-5)


def test_lookup_and_similarity():
    np.testing.assert_array_equal(OURS[["w7", "w2"]], VECTORS[[7, 2]])
    np.testing.assert_array_equal(OURS["w7"], VECTORS[7])
    assert OURS.similarity("w1", "w2") == pytest.approx(GENSIM.similarity("w1", "w2"), abs=1e-6)


def test_neighbours_match_gensim_alone_and_in_a_batch():
    assert_same(OURS.nearest("w3"), GENSIM.most_similar("w3"))
    for name, found in zip(NAMES, OURS.nearest(NAMES, 4), strict=True):
        assert_same(found, GENSIM.most_similar(name, topn=4))
    assert_same(OURS.nearest_to(3 * VECTORS[5])[0], GENSIM.similar_by_vector(VECTORS[5]))
    assert OURS.nearest([]) == []


def test_arithmetic_and_analogies_match_gensim():
    terms = ["w1", "w2", "w3", "w4"], ["w5"]
    assert_same(OURS.arithmetic(*terms), GENSIM.most_similar(*terms))
    assert_same(OURS.analogy("w1", "w2", "w3"), GENSIM.most_similar(["w2", "w3"], ["w1"]))
    multiplied = GENSIM.most_similar_cosmul(["w2", "w3"], ["w1"])
    assert_same(OURS.analogy("w1", "w2", "w3", method="3cosmul"), multiplied)


def test_a_zero_vector_and_a_large_k():
    embedding = Embedding("abc", [[1, 0], [0, 0], [-1, 0]])
    assert embedding.nearest("a", 10) == [("b", 0), ("c", -1)]


def test_an_unknown_name_suggests_close_ones():
    embedding = Embedding(["king", "queen"], np.eye(2))
    with pytest.raises(KeyError, match=r"^'kng' is not.*'king'"):
        embedding.nearest("kng")
    with pytest.raises(InputError, match="'queen'"):
        embedding["QUEEN"]


@pytest.mark.parametrize(
    ("names", "vectors", "message"),
    [("aa", np.eye(2), "'a' occurs"), ("ab", [[1], [np.nan]], "'b'"), ("a", np.eye(2), "shape")],
)
def test_faulty_embeddings_are_refused(names, vectors, message):
    with pytest.raises(InputError, match=message):
        Embedding(names, vectors)


def test_cosines_hold_at_lengths_that_float32_cannot_square():
    embedding = Embedding("abc", [[3e-30, 4e-30], [3e30, 4e30], [1, 0]])
    assert_same(embedding.nearest("a"), [("b", 1), ("c", 0.6)])


def test_many_names_are_found_before_and_after_they_are_indexed():
    embedding = Embedding(map(str, range(100_001)), np.ones((100_001, 1)))
    assert embedding.row("100000") == 100_000 and "x" not in embedding
    assert "rows" not in vars(embedding)
    assert [embedding.row(str(i)) for i in range(40)] == list(range(40))
    assert "rows" in vars(embedding) and "x" not in embedding


@pytest.mark.parametrize("mode", ["r+", "c"])
def test_a_mapped_table_is_not_copied_and_keeps_what_was_written_to_it(tmp_path, mode):
    np.save(tmp_path / "v.npy", 0 * VECTORS)
    table = np.load(tmp_path / "v.npy", mode)
    table[:] = VECTORS
    embedding = Embedding(NAMES, table)
    assert np.shares_memory(embedding.vectors, table)
    assert embedding.nearest("w3") == OURS.nearest("w3")
