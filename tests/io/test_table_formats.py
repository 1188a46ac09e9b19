"""Rows of numbers as other tools write them."""

import io
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from gensim.models import KeyedVectors
from sklearn.datasets import dump_svmlight_file

from latent import Embedding, InputError
from latent.io import examples
from latent.settings import Dense

X = np.array([[0.5, 0, 2], [0, 1.25, 0], [3, 0, 0], [0, 0, 4.5]])
FRAME = pd.DataFrame(X, columns=list("abc"))


def read(data, like=None, **settings):
    return examples.read(data, Dense(**settings), like)


@pytest.mark.parametrize("name", ["x.mtx", "no-suffix"])
@pytest.mark.parametrize("kind", [np.array, scipy.sparse.coo_array])
def test_matrix_market(tmp_path, name, kind):
    scipy.io.mmwrite(stream := io.BytesIO(), kind(X))
    (tmp_path / name).write_bytes(stream.getvalue())
    np.testing.assert_array_equal(read(tmp_path / name).x[:], X)


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_keeps_its_features_in_their_places(tmp_path, zero_based):
    for name, rows in {"a9.train": slice(4), "a9.test": slice(1, 2)}.items():
        labels = np.array([1, -1, 1, -1])[rows]
        dump_svmlight_file(X[rows], labels, str(tmp_path / name), zero_based=zero_based)
    found = read(tmp_path)
    np.testing.assert_array_equal(found.x[:], X[[0, 1, 2, 3, 1]])
    assert (found.labels.tolist(), found.test.tolist()) == ([1, -1, 1, -1, -1], [4])
    np.testing.assert_array_equal(read(tmp_path / "a9.test", found.layout).x[:], X[1:2])


def test_libsvm_with_an_empty_first_row_and_several_labels(tmp_path):
    x = np.vstack([np.zeros(3), X])
    dump_svmlight_file(x, np.array([[1, 0], *[[1, 1]] * 4]), str(tmp_path / "x"), multilabel=True)
    found = read(tmp_path / "x")
    np.testing.assert_array_equal(found.x[:], x)
    assert found.labels[:2].tolist() == ["0", "0,1"]


def test_the_cells_of_a_10x_folder_are_the_rows(tmp_path):
    scipy.io.mmwrite(tmp_path / "matrix.mtx", scipy.sparse.coo_array(X.T))
    (tmp_path / "barcodes.tsv").write_text("A\nC\nG\nT\n")
    found = read(tmp_path)
    np.testing.assert_array_equal(found.x[:], X)
    assert found.names == tuple("ACGT")


def test_labels_that_scipy_saves_as_a_row(tmp_path):
    scipy.io.savemat(tmp_path / "x.mat", {"X": X, "y": np.arange(4)})
    assert read(tmp_path / "x.mat").labels.tolist() == [0, 1, 2, 3]


def test_a_workbooks_title_may_start_as_a_comment_does(tmp_path):
    FRAME.rename(columns={"a": "# of rooms"}).to_excel(tmp_path / "x.xlsx", index=False)
    assert read(tmp_path / "x.xlsx").layout.columns == ("# of rooms", "b", "c")


def test_a_data_frames_column_may_mix_words_and_numbers():
    np.testing.assert_array_equal(read(FRAME.assign(room=["A", "B", "C", 7])).x[:], X)


def test_a_workbook_with_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Houses"], [], ["id", *"abc"], *([i + 7, *row] for i, row in enumerate(X.tolist()))]
    for row in rows:
        book.active.append([None, *row])
    book.save(tmp_path / "x.xlsx")
    found = read(tmp_path / "x.xlsx")
    np.testing.assert_array_equal(found.x[:], X)
    assert (found.names, found.layout.columns) == (("7", "8", "9", "10"), tuple("abc"))


def test_a_column_of_vectors_is_the_rows(tmp_path):
    frame = pd.DataFrame({"id": list("pqrs"), "tokens": [9, 8, 7, 6], "vector": list(X)})
    frame.to_parquet(tmp_path / "x.parquet")
    frame.to_csv(tmp_path / "arrays.csv", index=False)
    frame.assign(vector=X.tolist()).to_csv(tmp_path / "lists.csv", index=False)
    frame[["vector", "id"]].to_csv(tmp_path / "text.xls", sep=";", index=False)
    frame[["id", "vector"]].to_csv(tmp_path / "bare.csv", index=False, header=False)
    spark = [{"type": 1, "size": None, "indices": None, "values": row} for row in X.tolist()]
    for data in (frame, frame.assign(vector=spark), *tmp_path.iterdir()):
        found = read(data)
        np.testing.assert_array_equal(found.x[:], X)
        assert found.names == tuple("pqrs")
    np.testing.assert_array_equal(read(frame["vector"]).x[:], X)


@pytest.mark.parametrize(
    ("names", "test"),
    [
        (["part-00000-ab.csv", "part-00001-ab.csv", "part-00002-ab.csv"], []),
        (["part.8.csv", "part.9.csv", "part.10.csv"], []),
        ([f"{'ab' * 16}-{i}.parquet" for i in range(3)], []),
        ([f"{s}-0000{i}-of-00002.parquet" for i, s in enumerate(["train", "train", "test"])], [3]),
    ],
)
def test_shards_are_one_table(tmp_path, names, test):
    (tmp_path / "_SUCCESS").touch()
    for name, rows in zip(names, [FRAME[:3], FRAME[:0], FRAME[3:]], strict=True):
        (rows.to_csv if name.endswith("csv") else rows.to_parquet)(tmp_path / name, index=False)
    found = read(tmp_path)
    np.testing.assert_array_equal(found.x[:], X)
    assert found.test.tolist() == test


@pytest.mark.parametrize(
    "header", ["400.5,401.5,402.5,403.5,404.5,405.5", "0.5,1,2,4,8", "2024,2023,2022"]
)
@pytest.mark.parametrize("scale", [1, 3000])
def test_a_header_of_numbers_is_never_taken_for_a_row(tmp_path, header, scale):
    x = scale * np.random.default_rng(0).random((12, header.count(",") + 1))
    np.savetxt(tmp_path / "x.csv", x, delimiter=",", header=header, comments="")
    try:
        found = read(tmp_path / "x.csv")
    except InputError as error:
        assert "Set `header`" in str(error)
        found = read(tmp_path / "x.csv", header=True)
    np.testing.assert_array_equal(found.x[:], x)


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (b"\x89HDF\r\n\x1a\n\0\0", "h5py"),
        (pickle.dumps(X), "can run any code"),
        (b"<!DOCTYPE html>\n<html>Not found</html>", "fetch the data again"),
        (b'<?xml version="1.0"?>\n<graphml></graphml>', "give it to node2vec"),
    ],
    ids=["hdf5", "pickle", "html", "graphml"],
)
def test_a_format_that_holds_no_table_is_named(tmp_path, content, remedy):
    (tmp_path / "x.csv").write_bytes(content)
    with pytest.raises(InputError, match=remedy):
        read(tmp_path / "x.csv")


@pytest.mark.parametrize("delimiter", " \t")
def test_vectors_with_no_names_keep_every_column(tmp_path, delimiter):
    np.savetxt(tmp_path / "v.txt", X, delimiter=delimiter)
    found = Embedding.load(tmp_path / "v.txt")
    np.testing.assert_array_equal(found.vectors, X)
    assert found.names == tuple("0123")


def test_biggraphs_export_gives_its_entities(tmp_path):
    (tmp_path / "v.tsv").write_text("2\t1\t2\nx\t1\t2\ny\t3\t4\nlikes\t5\t6\n")
    assert Embedding.load(tmp_path / "v.tsv").names == read(tmp_path / "v.tsv").names == ("x", "y")


@pytest.mark.parametrize("name", ["Plan B", "King of", "New Yor", "Isle of Man", "São Tomé"])
@pytest.mark.parametrize("dim", [4, 50])
def test_a_name_with_spaces_in_gensims_binary(tmp_path, name, dim):
    rng = np.random.default_rng(0)
    for place in list(range(3)) * 5:
        theirs, names = KeyedVectors(dim), ["a", "b"]
        names.insert(place, name)
        theirs.add_vectors(names, np.float32(rng.normal(size=(3, dim))))
        theirs.save_word2vec_format(str(tmp_path / "v.bin"), binary=True)
        found = Embedding.load(tmp_path / "v.bin")
        assert found.names == tuple(names)
        np.testing.assert_array_equal(found.vectors, theirs.vectors)


LONG = "я".encode() * 49


@pytest.mark.parametrize("end", [b"", b"\n", None], ids=["gensim", "word2vec", "text"])
@pytest.mark.parametrize(
    ("written", "name"), [(b"New York", "New York"), (b" ", " "), (LONG + b"\xd1", "я" * 49)]
)
def test_one_odd_name_spoils_no_vector(tmp_path, written, name, end):
    x = np.float32(np.random.default_rng(0).normal(size=(3, 4)))
    rows = [row.tobytes() if end is not None else " ".join(map(str, row)).encode() for row in x]
    lines = [a + b" " + row for a, row in zip([b"a", written, b"b"], rows, strict=True)]
    (tmp_path / "v").write_bytes(b"3 4\n" + (b"\n" if end is None else end).join(lines))
    found = Embedding.load(tmp_path / "v")
    assert found.names == ("a", name, "b")
    np.testing.assert_array_equal(found.vectors, x)
