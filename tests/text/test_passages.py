import numpy as np

from latent import splits
from latent.text import cooccurrence, passages
from latent.text.vocabulary import BREAK


def stream(size, words=300, seed=0):
    rng = np.random.default_rng(seed)
    return np.int32([*np.where(rng.random(size) < 0.05, BREAK, rng.integers(words, size=size)), -1])


def test_sides_stop_at_the_ends_of_lines_and_of_the_stream():
    found = passages.sides(np.int32([0, 1, 2, BREAK, 3, 4]), np.array([1, 4]), 3)
    assert found.tolist() == [[[0, -1, -1], [2, -1, -1]], [[-1, -1, -1], [4, -1, -1]]]


def test_excerpts_join_where_they_overlap():
    found = passages.excerpts(np.arange(20), np.array([0, 2, 9, 19]), 2)
    assert found.tolist() == [0, 1, 2, 3, 4, BREAK, 7, 8, 9, 10, 11, BREAK, 17, 18, 19]


def test_a_hash_depends_on_the_passage_alone_in_either_direction():
    ids = stream(40_000)
    positions, hashes = passages.hashed_below(ids, passages.HASHES)
    np.testing.assert_array_equal(positions, np.flatnonzero(ids != BREAK))
    assert len(np.unique(hashes)) > 0.99 * len(hashes)
    moved = np.concatenate([np.int32([7, 8, BREAK]), ids[-2::-1]])
    np.testing.assert_array_equal(passages.hashed_below(moved, passages.HASHES)[1][:1:-1], hashes)


def test_tokens_are_held_out_with_their_copies_and_rare_words_are_spared():
    once = stream(20_000)
    counts = np.where(np.arange(300) < 200, 200, 29)
    held, _ = splits.tokens(np.tile(once, 3), counts)
    copies = held.positions.reshape(3, -1) % len(once)
    assert (copies == copies[0]).all() and len(held.targets) == copies.shape[1]
    assert held.targets.max() < 200 and 200 < len(held.targets) < 310


def test_the_pairs_at_a_token_are_those_that_counting_gives_it():
    ids = stream(500, words=9)
    ids[[100, 300]] = 9
    rng, whole = np.random.default_rng(0), cooccurrence.count([ids], 10, 3).matrix.toarray()
    found = cooccurrence.count_at(rng, ids, np.array([100, 300]), np.ones(10), 3, "linear")
    whole[:9, :9] = 0
    np.testing.assert_allclose(found.toarray(), whole, rtol=1e-6)
