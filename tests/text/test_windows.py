import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latent import draws
from latent.text import epochs, tokens, windows
from latent.text.vocabulary import BREAK, SKIPPED


@given(st.lists(st.lists(st.integers(0, 9), max_size=60), max_size=12), st.integers(1, 7))
def test_tiles_hold_exactly_the_pairs_within_each_line(lines, window):
    ids = np.array([i for line in lines for i in (*line, BREAK)], np.int32)
    tiles = windows.batches(
        np.random.default_rng(0), ids, np.ones(10), window=window, tiles=2, noise=3
    )
    found = [
        (words[window + t], words[window + t + j], j)
        for words, before, after in zip(
            *(x.reshape(-1, x.shape[-1]) for x in tiles[:3]), strict=True
        )
        for t in range(windows.CENTRES)
        for j in range(-before[t], after[t] + 1)
        if j
    ]
    expected = [
        (a, b, j - i)
        for line in lines
        for i, a in enumerate(line)
        for j, b in enumerate(line)
        if 0 < abs(j - i) <= window
    ]
    assert collections.Counter(found) == collections.Counter(expected)


def test_ids_outside_the_vocabulary_are_refused():
    with pytest.raises(ValueError, match="0 to 1"):
        windows.batches(
            np.random.default_rng(0), np.array([0, 2]), np.ones(2), window=1, tiles=1, noise=1
        )


def test_subsampling_keeps_the_stated_share_and_every_break():
    keep = windows.keep_probability(np.array([900, 99, 1]), 0.009)
    np.testing.assert_allclose(keep, [0.11, 11**-0.5 + 1 / 11, 1], rtol=1e-6)
    kept = windows.subsample(np.random.default_rng(0), np.tile([0, 2, BREAK], 50_000), keep)
    assert (kept == 0).sum() == pytest.approx(5500, rel=0.04)
    assert (kept == 2).sum() == (kept == BREAK).sum() == 50_000
    assert (windows.keep_probability(np.array([900, 1]), 0) == 1).all()


def test_noise_follows_counts_to_the_three_quarters():
    odds = windows.noise_odds(np.array([81, 0, 16, 1]))
    noise = windows.draw_noise(draws.key(0), odds, 900, 4)
    np.testing.assert_allclose(np.bincount(noise.ravel()), [2700, 0, 800, 100], atol=1)
    assert (np.count_nonzero(noise == 0, 1) >= 2).all()  # Two whole slices at the least.


@given(st.integers(1, 30_000), st.integers(1, 6))
def test_an_epoch_reads_every_token_once_but_those_held_out(length, hands):
    ids = np.arange(length, dtype=np.int32)
    skipped = np.unique(np.minimum([0, epochs.BLOCK - 1, epochs.BLOCK, length - 1], length - 1))
    blocks = epochs.Blocks(ids, skipped)
    tokens, kept = blocks.tally(np.float32(ids % 2))
    hand, most = epochs.deal(kept, hands, seed=1)
    for epoch in range(2):
        dealt = [hand(epoch * hands + i) for i in range(hands)]
        parts = list(map(blocks.read, dealt))
        assert [tokens[x].sum() for x in dealt] == [(part >= 0).sum() for part in parts]
        assert max((part[part >= 0] % 2).sum() for part in parts) <= most
        assert most <= kept.sum() / hands + epochs.BLOCK / 2
        read = np.sort(np.concatenate(parts), None)
        np.testing.assert_array_equal(read[read >= 0], np.delete(ids, skipped))
        assert (read == SKIPPED).sum() == len(skipped)


def test_blocks_are_read_rightly_past_two_billion_tokens(tmp_path):
    ids = np.memmap(tmp_path / "sparse", np.int32, "w+", shape=2**32 + 5)
    ids[2**31 : 2**31 + 3], ids[-5:] = [7, 8, 9], [1, 2, 3, 4, 5]
    blocks = epochs.Blocks(ids, np.array([1, 2**31 + 1, 2**32 + 3]))
    rows = blocks.read(np.int32([2**31 // epochs.BLOCK, 2**32 // epochs.BLOCK]))
    assert rows[:, :6].tolist() == [[7, SKIPPED, 9, 0, 0, 0], [1, 2, 3, SKIPPED, 5, BREAK]]


def test_narrowed_tiles_name_the_same_words():
    rng = np.random.default_rng(0)
    tiles = windows.batches(rng, rng.integers(-1, 40, 99), np.ones(500), window=3, tiles=2, noise=9)
    narrow, used, text = windows.narrowed(tiles, 500)
    assert set(used[:text]) == set(tiles.words.ravel()) - {500} and len(set(used)) == len(used)
    names = np.pad(used, (0, 501 - len(used)), constant_values=500)
    np.testing.assert_array_equal(names[narrow.words], tiles.words)
    np.testing.assert_array_equal(names[narrow.noise], tiles.noise)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t STOP, 'new_york'—007!\nx", "don't stop new_york 007 \n x"),
        ("Cafe\u0301 ﬁn\u00a0co\u00adop", "café fin coop"),
        ("Привет, МИР! Ελλάς.", "привет мир ελλάς"),
        ("हिन्दी भाषा। می\u200cروم، 한국어", "हिन्दी भाषा می\u200cروم 한국어"),
        ("東京のコーヒーはJAX。", "東 京 の コーヒー は jax"),
        ("ที่นี่", "ที่ นี่"),
    ],
)
def test_prose_in_many_scripts(text, words):
    assert tokens.prose(text) == words.split(" ")
