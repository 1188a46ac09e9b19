import bz2
import gzip
import lzma
import shutil
import tracemalloc
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from latent import Embedding, InputError
from latent.io import vector_folder, vectors, writing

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


@st.composite
def tables(draw):
    """Any names without ASCII white space, and any finite float32s."""
    letters = st.characters(codec="utf-8", exclude_characters=" \t\n\v\f\r\0\ufeff")
    name = st.text(st.sampled_from('a1.-e\u00a0"#') | letters, min_size=1, max_size=4)
    names = draw(st.lists(name, min_size=1, max_size=4, unique=True))
    finite = st.floats(allow_nan=False, allow_infinity=False, width=32)
    return names, draw(arrays(np.float32, (len(names), draw(st.integers(1, 4))), elements=finite))


def assert_holds(path, names, values, **options):
    embedding = Embedding.load(path, **options)
    assert embedding.names == tuple(names)
    np.testing.assert_array_equal(embedding.vectors.view("u4"), np.float32(values).view("u4"))


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.txt.xz", "v.bin.zip", "folder"])
@given(tables())
def test_every_format_round_trips(tmp_path_factory, name, table):
    path = tmp_path_factory.mktemp("v") / name
    vectors.write(path, *table)
    assert_holds(path, *table)


@given(
    tables().filter(lambda table: table[1].shape[1] > 1),
    st.sampled_from(["", "\ufeff", "\n\n"]),
    st.booleans(),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n"]),
    st.sampled_from(
        [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)]
    ),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_untidy_text_reads_as_the_clean_file(
    tmp_path_factory, table, lead, header, gap, mark, end, packing, encoding
):
    rows = [
        [n, *(f"{x:.8e}".replace(".", mark) for x in row)] for n, row in zip(*table, strict=True)
    ]
    text = lead + end.join(map(gap.join, [map(str, table[1].shape)] * header + rows))
    path = tmp_path_factory.mktemp("v") / f"v{packing[0]}"
    path.write_bytes(packing[1](text.encode(encoding)))
    assert_holds(path, *table, encoding=encoding)


@pytest.mark.parametrize(
    "names",
    [
        ["Apollo 11", "moon", "sun"],
        ["moon", "Apollo 11", "New York"],
        ["doc 1", "doc 2", "doc 3"],
        ["no\u00a01", "no\u00a02", "x\u00a03"],
        ["7", "8", "9"],
    ],
)
@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_a_name_may_end_in_a_number(tmp_path, names, header):
    (tmp_path / "v").write_text(header + "".join(f"{name} 0.5 -1.5\n" for name in names))
    assert_holds(tmp_path / "v", names, [[0.5, -1.5]] * 3)


def test_a_first_column_of_whole_numbers_is_not_taken_for_part_of_the_names(tmp_path):
    (tmp_path / "v").write_text("a 1 0.5\nb 1 0.25\n")
    assert_holds(tmp_path / "v", "ab", [[1, 0.5], [1, 0.25]])


@pytest.mark.parametrize(("header", "end"), [(b"\n2 1\r\n", b""), (b"\xef\xbb\xbf2 1\n", b"\n")])
def test_binary_files_of_other_writers(tmp_path, header, end):
    (tmp_path / "v").write_bytes(header + end.join([b"caf\xe9 \0\0\x80?", b"b \0\0 A"]))
    assert_holds(tmp_path / "v", ["caf\u00e9", "b"], [[1], [10]], encoding="cp1252")
    with pytest.raises(InputError, match=r"vector 1.*`encoding`"):
        Embedding.load(tmp_path / "v")


@pytest.mark.parametrize("shape", [(3000, 100), (3, 30_000)])
@pytest.mark.parametrize("format", vectors.FORMATS)
def test_tables_of_many_blocks_and_of_long_rows(tmp_path, shape, format):
    names, values = [f"w{i}" for i in range(shape[0])], np.random.default_rng(0).normal(size=shape)
    vectors.write(tmp_path / "v", names, values, format)
    assert_holds(tmp_path / "v", names, values)


def test_a_zipped_run_and_a_folder_of_ones_own(tmp_path):
    vectors.write(tmp_path / "run", NAMES, VECTORS)
    vectors.write(tmp_path / "run" / "documents", ["a"], np.ones((1, 2)))
    assert_holds(shutil.make_archive(tmp_path / "r", "zip", tmp_path, "run"), NAMES, VECTORS)
    np.save(tmp_path / "embeddings.npy", np.asfortranarray([[1, 2], [3, 4]], ">f8"))
    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbfa\r\n\r\nNew York")
    assert_holds(tmp_path, ["a", "New York"], [[1, 2], [3, 4]])
    assert_holds(tmp_path, ["a"], [[1, 2]], limit=1)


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
        (b"2 1\na \0\0\0\0\0\0\0\0\nb \0\0\0\0", "vector 2.*damaged"),
        (b"a 0.5 1.5 2.5\nb 1.5 2.5\nc 1.5 2.5\n", "line 1: expected a name and 2"),
        (b"a 0.5\nb 0,5\n", "line 2: decimal points and commas"),
        (b"a,0.5,1.5\n", "line 1.*spaces or tabs"),
        (b"0 5\n", "no vectors"),
        (b"\xba\x16O/\x0c\0\0\0", "fastText model"),
        pytest.param(b"1 1\na " + b"1" * 10**6 + b"x", "line 2", id="a long number"),
        pytest.param(b"a " + b"1" * 10**6 + b"x", "not a vector file", id="the same as GloVe"),
    ],
)
def test_bad_files_name_their_fault(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Embedding.load(tmp_path / "v")


@pytest.mark.parametrize(
    "name", ["v.txt", "v.bin", "v.txt.gz", "v.bin.zip", "v/embeddings.npy", "v/names.txt"]
)
@settings(max_examples=60)
@given(
    st.floats(0, 1),
    st.binary(max_size=4) | st.sampled_from([b"\n", b" ", b"9" * 12]),
    st.booleans(),
)
def test_garbled_files_give_a_table_or_an_input_error(tmp_path_factory, name, place, junk, cut):
    folder = tmp_path_factory.mktemp("v")
    source, content = folder / name.partition("/")[0], folder / name
    vectors.write(source, NAMES, VECTORS)
    data = content.read_bytes()
    at = int(place * len(data))
    content.write_bytes(data[:at] + junk + (b"" if cut else data[at + 2 :]))
    try:
        assert len(Embedding.load(source)) <= len(NAMES) + 1
    except InputError as error:
        assert str(source) in str(error)


@pytest.mark.parametrize("name", ["v.bin", "v/embeddings.npy"])
def test_every_cut_of_a_binary_table_is_noticed(tmp_path, name):
    source = tmp_path / name.partition("/")[0]
    vectors.write(source, NAMES[:2], VECTORS[:2])
    data = (tmp_path / name).read_bytes()
    for length in range(len(data) - 1):
        (tmp_path / name).write_bytes(data[:length])
        with pytest.raises(InputError):
            Embedding.load(source)


@pytest.mark.parametrize(
    ("descr", "shape"), [("<f4", (1, 10**9)), ("<f4", (1, -1)), ("<U1", (1, 1)), ("|O", (1, 1))]
)
def test_a_lying_npy_header_allocates_nothing(tmp_path, descr, shape):
    vectors.write(tmp_path, ["a"], np.ones((1, 1)), "npy")
    with (tmp_path / "embeddings.npy").open("wb") as stream:
        header = {"descr": descr, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(stream, header)
        stream.write(bytes(8))
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        for name in ("embeddings.npy", "names.txt"):
            archive.write(tmp_path / name, name)
    for source in (tmp_path, tmp_path / "v.zip"):
        assert peak(pytest.raises, InputError, Embedding.load, source) < 30e6


def peak(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_large_folder_is_searched_and_saved_without_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_folder, "MAPPED_BYTES", 0)
    table = np.random.default_rng(0).random((8000, 2000), np.float32)
    table[-1] = 2 * table[0]
    vectors.write(tmp_path / "in", list(map(str, range(8000))), table)

    def use():
        embedding = Embedding.load(tmp_path / "in")
        assert (
            embedding.nearest("0", 1)[0][0] == embedding.analogy("1", "1", "0", 1)[0][0] == "7999"
        )
        embedding.save(tmp_path / "out")
        embedding.save(tmp_path / "out.bin")

    assert peak(use) < table.nbytes * 0.6
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "embeddings.npy"), table)


@pytest.mark.parametrize("name", ["v.txt", "v"])
@pytest.mark.parametrize("unfit", ["", "a\nb", "\ud800"])
def test_a_name_that_could_not_be_read_back_is_refused(tmp_path, name, unfit):
    with pytest.raises(InputError, match="cannot hold"):
        vectors.write(tmp_path / name, ["a", unfit], np.eye(2))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "v").write_text("old")
    with pytest.raises(OSError, match="full"), writing.atomic(tmp_path / "v") as stream:
        stream.write(b"new")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_its_own_table_before_any_vec_file_in_it(tmp_path):
    vectors.write(tmp_path / "wiki.vec", ["a"], np.ones((1, 2)))
    assert vectors.read(tmp_path)[0] == ["a"]
    vector_folder.write(tmp_path, ["b"], np.ones((1, 2)))
    assert vectors.read(tmp_path)[0] == ["b"]
