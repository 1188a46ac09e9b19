import contextlib

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from latent import Embedding, InputError
from latent.io import files, vectors

NAMES = ["007", "NA", "null", '"x', "no\u00a0break", "東京", "1.5", "a\u2028b", "\x85"]
VECTORS = np.float32(np.random.default_rng(0).normal(size=(9, 5)) * np.logspace(-9, 9, 5))


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz", "v.bin.bz2"])
def test_gensim_reads_what_we_write_and_the_reverse(tmp_path, name):
    Embedding(NAMES, VECTORS).save(tmp_path / name)
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    assert theirs.index_to_key == NAMES
    np.testing.assert_array_equal(theirs.vectors, VECTORS)

    theirs.save_word2vec_format(str(tmp_path / "theirs"), binary=".bin" in name)
    ours = Embedding.load(tmp_path / "theirs")
    assert ours.names == tuple(NAMES)
    np.testing.assert_array_equal(ours.vectors, VECTORS)
    assert Embedding.load(tmp_path / name, limit=2).names == ("007", "NA")


@given(
    st.lists(st.text("a1.é\u00a0\"'#", min_size=1), min_size=3, max_size=3, unique=True),
    arrays(np.float32, (3, 4), elements=st.floats(-(2.0**100), 2.0**100, width=32)),
    st.sampled_from(["v.txt", "v.bin", "v.txt.xz", "v.txt.zip", "folder"]),
)
def test_every_format_round_trips(tmp_path_factory, names, values, name):
    path = tmp_path_factory.mktemp("v") / name
    vectors.write(path, names, values)
    assert vectors.read(path)[0] == names
    np.testing.assert_array_equal(vectors.read(path)[1], values)


@pytest.mark.parametrize(
    "content",
    [
        b"the 1 2.5\nNew York -3e-1 4\n",
        b"2 2\nthe 1 2.5 \nNew York -0.3 +4 \n",
        b"\xef\xbb\xbf2 2\r\n\r\nthe\t1\t2.5\r\nNew York  -.3 4",
        b"3 2\nthe 1 2.5\nNew York -0.3 4\nthe 9 9\n",
    ],
)
def test_glove_and_vec_files_as_people_save_them(tmp_path, content):
    (tmp_path / "v").write_bytes(content)
    embedding = Embedding.load(tmp_path / "v")
    assert embedding.names == ("the", "New York")
    np.testing.assert_array_equal(embedding.vectors, np.float32([[1, 2.5], [-0.3, 4]]))


def test_a_name_with_a_space_survives_in_a_folder_and_is_refused_elsewhere(tmp_path):
    embedding = Embedding(["New York", " "], np.eye(2))
    embedding.save(tmp_path / "folder")
    assert Embedding.load(tmp_path / "folder").names == embedding.names
    with pytest.raises(InputError, match="'New York'"):
        embedding.save(tmp_path / "v.txt")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a vector file"),
        (b"a 1 2\nb 1\nc 1 2\n", "line 2: expected a name and 2"),
        (b"a 1 2\nb 0.5 1 2\n", "line 2"),
        (b"2 2\na 1 x\nb 1 2\n", "line 2"),
        (b"3 2\na 1 2\n", "header gives 3"),
        (b"1 2\ncaf\xe9 1 2\n", "line 2.*`encoding`"),
        (b"1 2\na 1 nan\n", "v: the vector of 'a' is not finite"),
        (b"2 2\na 1 2 3\nb 4 5 6\n", "line 2"),
        (b"999999999999 2\na \0\0\0\0\0\0\0\0", "ends after 1 of"),
        (b"1 999999999999\na \0\0\0\0", "not a vector file"),
        (b"1 1\na \0\0\0\0b \0\0\0\0", "more than the 1"),
    ],
)
def test_bad_files_name_their_fault(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Embedding.load(tmp_path / "v")


@given(
    st.sampled_from(["v.txt", "v.bin"]), st.integers(0, 250), st.binary(max_size=4), st.booleans()
)
def test_garbled_files_never_give_a_traceback_or_extra_rows(tmp_path_factory, name, at, junk, cut):
    path = tmp_path_factory.mktemp("v") / name
    vectors.write(path, NAMES, VECTORS)
    content = path.read_bytes()
    path.write_bytes(content[:at] + junk + (b"" if cut else content[at + 2 :]))
    with contextlib.suppress(InputError):
        assert len(Embedding.load(path)) <= len(NAMES) + 1


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "v").write_text("old")
    with pytest.raises(OSError, match="full"), files.atomic(tmp_path / "v") as stream:
        stream.write(b"new")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_its_own_table_before_any_vec_file_in_it(tmp_path):
    vectors.write(tmp_path / "wiki.vec", ["a"], np.ones((1, 2)))
    assert vectors.read(tmp_path)[0] == ["a"]
    vectors.write_folder(tmp_path, ["b"], np.ones((1, 2)))
    assert vectors.read(tmp_path)[0] == ["b"]
