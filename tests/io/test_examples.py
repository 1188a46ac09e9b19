import gzip
import struct

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from latent import Embedding, InputError
from latent.io import examples, outputs
from latent.settings import Dense

CLEAN = """id,price,rooms,notes
007,250000.5,3,"quiet, sunny"
NA,1200.25,4,"a ""good"" one"
New York,-5,2,far
null,0.125,9,near
"""
VALUES = [[250000.5, 3], [1200.25, 4], [-5, 2], [0.125, 9]]
NAMES = ("007", "NA", "New York", "null")
TABS = "id\tprice\trooms\n" + "".join(
    f"{n}\t{p}\t{r}\n" for n, (p, r) in zip(NAMES, VALUES, strict=True)
)
FORMS = {
    "clean": CLEAN,
    "bom, crlf and blank lines": "\ufeff" + CLEAN.replace("\n", "\r\n\r\n").rstrip(),
    "title": "Houses in 2020,,,\n,,,\n" + CLEAN + ",,,\n",
    "title with a comma": "Houses, 2020\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "tabs": TABS,
    "bars": TABS.replace("\t", "|"),
    "decimal commas": "sep=;\n" + TABS.replace("\t", ";").replace(".", ","),
    "thousands": TABS.replace("250000.5", "$250,000.50").replace("1200.25", "1,200.25"),
    "german thousands": TABS.replace(".", ",")
    .replace("250000", "250.000")
    .replace("1200,", "1.200,"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "a cell of two lines": CLEAN.replace("quiet, ", "quiet\n\n"),
    "a row of totals": CLEAN + "Total,251195.875,18,\n",
    "quotes between tabs": TABS.replace("250000.5", '"$250,000.50"'),
    "spaces in numbers": TABS.replace("250000.5", "250\xa0000.5 €"),
    "r": TABS.removeprefix("id\t"),
    "r with its quotes": '"price" "rooms"\n'
    + "".join(f'"{n}" {p} {r}\n' for n, (p, r) in zip(NAMES, VALUES, strict=True)),
    "a space before a quote": CLEAN.replace(',"', ', "'),
}


def read(tmp_path, text, name="t.csv", like=None, **settings):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return examples.read(tmp_path / name, Dense(**settings), like)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, form):
    found = read(tmp_path, FORMS[form])
    np.testing.assert_array_equal(found.x[:], VALUES)
    assert (found.names, found.layout.columns) == (NAMES, ("price", "rooms"))


def test_data_frames_and_parquet_keep_their_names_and_labels(tmp_path):
    frame = pd.DataFrame(VALUES, NAMES, ["price", "rooms"]).assign(label=[1, 2, 1, 2])
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        found = examples.read(source, Dense())
        np.testing.assert_array_equal(found.x[:], VALUES)
        assert (found.names, list(found.labels)) == (NAMES, ["1", "2", "1", "2"])


@pytest.mark.parametrize("style", ["savetxt", "pandas", "pandas with no index", "no header"])
def test_plain_numbers_keep_every_row_and_no_more(tmp_path, style):
    x, path = np.random.default_rng(0).normal(size=(7, 5)), tmp_path / "t.csv"
    if style == "savetxt":
        np.savetxt(path, x, header="a b c d e")
    else:
        pd.DataFrame(x).to_csv(path, index=style == "pandas", header=style != "no header")
    np.testing.assert_array_equal(examples.read(path, Dense()).x[:], x)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,\n", "line 4: the number in column 'b' is missing"),
        ("a,b\n1,2\n3,N/A\n5,6\n", "line 3: .* is missing"),
        ("a,b\n1,2\n3,inf\n", "line 3: .* is infinite"),
        ("a,b\n1,2\n3,5+\n4,4\n", r"line 3: '5\+' in column 'b'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: expected 2 fields"),
        ('a,b\n"1,200",2\n"3,400",4\n', "Set `decimal`"),
        ("a;b\n3;2\n250.000;4\n", "line 3: '250.000' .* Set `decimal`"),
        ("a,b\n1,2\n3,4 5\n6,7\n", "line 3: '4 5'"),
        ('a,b\n1,x\n2,x\n3,y\n4,"z\n5,x\n', "line 5: a quote is not closed"),
        ("a,a\n1,2\n3,4\n", "Two columns"),
        ("a,b\nx,y\nz,w\n", "no column holds numbers"),
        ("", "no rows"),
        (b"a,b\n\xe9,2\n", "line 2: .* `encoding`"),
    ],
)
def test_a_faulty_table_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "header",
    [["# of rooms", "price"], ["1990", "2000"], [str(400 + 1.5 * i) for i in range(12)]],
)
def test_a_header_may_look_like_a_comment_or_like_numbers(tmp_path, header):
    x = np.random.default_rng(0).normal(size=(4, len(header)))
    found = read(tmp_path, pd.DataFrame(x, columns=header).to_csv(index=False))
    assert found.layout.columns == tuple(header)
    np.testing.assert_array_equal(found.x[:], x)


def with_first_row(first, x):
    return first + "\n" + pd.DataFrame(x).to_csv(index=False, header=False)


REALS = np.random.default_rng(0).normal(size=(8, 3))
COUNTS = np.random.default_rng(0).integers(9, size=(8, 3))


@pytest.mark.parametrize("first", ["0,1,2", "1,2,3", "0,1,dose"])
def test_a_few_positions_above_fractions_are_a_header(tmp_path, first):
    np.testing.assert_array_equal(read(tmp_path, with_first_row(first, REALS)).x[:], REALS)


@pytest.mark.parametrize(
    ("first", "x"), [("10,20,50", REALS), ("7157,672,1956", COUNTS), ("2.5,1.5,3.o", REALS)]
)
def test_a_first_row_that_may_be_either_is_never_guessed(tmp_path, first, x):
    with pytest.raises(InputError, match=r"t\.csv, line 1: .* Set `header`"):
        read(tmp_path, with_first_row(first, x))
    np.testing.assert_array_equal(read(tmp_path, with_first_row(first, x), header=True).x[:], x)


@pytest.mark.parametrize(
    ("first", "x"),
    [("0,0,0", REALS), ("0,1,2", COUNTS), ("0,1,2,3", np.arange(4, 36).reshape(8, 4))],
)
def test_a_first_row_like_the_others_is_kept(tmp_path, first, x):
    assert len(read(tmp_path, with_first_row(first, x)).x) == 9


def test_a_missing_first_number_does_not_make_a_header(tmp_path):
    with pytest.raises(InputError, match=r"line 1: .* is missing"):
        read(tmp_path, with_first_row(",0.5,0.25", REALS))


def test_a_column_that_shows_decimal_points_is_never_read_as_thousands(tmp_path):
    found = read(tmp_path, "a;b\n1.125;1.125\n0.5;0,5\n", decimal=",")
    assert found.x[:].tolist() == [[1.125, 1125], [0.5, 0.5]]


def test_columns_of_years_are_not_a_header(tmp_path):
    assert len(read(tmp_path, "1950,1951\n1960,1999\n1930,2005\n").x) == 3


def test_rows_that_are_left_out_are_reported(tmp_path, caplog):
    with caplog.at_level("INFO", "latent"):
        read(tmp_path, "Houses\n" + CLEAN + "# 1 Main St,5,6,far\nTotal,1,2,\n")
    assert all(text in caplog.text for text in ("'Houses'", "'# 1 Main St'", "'Total'"))


def test_a_very_long_row_is_read(tmp_path):
    row = ",".join(["0." + "5" * 1000] * 140) + "\n"
    assert read(tmp_path, row * 2).x.shape == (2, 140)


def test_an_index_names_rows_and_truths_are_numbers(tmp_path):
    frame = pd.DataFrame({"zip": [94110, 10001], "a": [0.5, 2], "pool": [True, False]})
    found = examples.read(frame.set_index("zip"), Dense())
    assert found.names == ("94110", "10001")
    in_file = read(tmp_path, frame.to_csv(index=False), id_column="zip")
    assert found.x[:].tolist() == in_file.x[:].tolist() == [[0.5, 1], [2, 0]]


def test_a_square_table_keeps_columns_with_any_name():
    words = ("class", "key", "dog")
    found = examples.read(pd.DataFrame(np.eye(3), words, words), Dense())
    assert found.names == found.layout.columns == words


def test_vectors_with_no_header_keep_every_word(tmp_path):
    words = ("the", ",", "%", "#", '"')
    found = read(tmp_path, "".join(word + " 0.5" * 10 + "\n" for word in words), "v.txt")
    assert found.is_embedding and found.names == words


def test_parts_may_be_sparse_and_differ_in_type():
    parts = {"x_train": scipy.sparse.eye_array(3, dtype=int), "x_test": scipy.sparse.eye_array(3)}
    np.testing.assert_array_equal(examples.read(parts, Dense()).x[:], np.tile(np.eye(3), (2, 1)))


def test_images_of_reals_in_folders_named_for_their_part(tmp_path):
    for part in ("seg_test", "seg_train"):
        (tmp_path / part).mkdir()
        Image.fromarray(np.full((2, 2), 0.2, np.float32)).save(tmp_path / part / "a.tif")
    found = examples.read(tmp_path, Dense())
    assert list(found.test) == [0] and found.labels is None
    np.testing.assert_allclose(found.x[:], 0.2)


def test_a_written_name_is_never_a_comment(tmp_path):
    outputs.latents(tmp_path / "z.csv", ["# 1", "% a"], np.ones((2, 2)))
    assert examples.read(tmp_path / "z.csv", Dense()).names == ("# 1", "% a")


def test_new_rows_are_matched_by_name(tmp_path):
    like = read(tmp_path, CLEAN).layout
    assert read(tmp_path, "rooms,age,price\n1,2,3\n", like=like).x[:].tolist() == [[3, 1]]
    with pytest.raises(InputError, match=r"lacks the column 'price'. Did you mean 'prize'"):
        read(tmp_path, "rooms,prize\n1,2\n", like=like)


@given(
    st.lists(st.text("=+-@'\",;a7#é", min_size=1, max_size=4), min_size=1, max_size=5, unique=True)
)
def test_written_names_come_back_and_are_never_formulas(tmp_path_factory, names):
    path, z = tmp_path_factory.mktemp("out") / "z.csv", np.full((len(names), 2), -0.1, np.float32)
    outputs.latents(path, names, z)
    assert not any(cell[0] in "=+-@" for cell in pd.read_csv(path, dtype=str)["id"])
    found = examples.read(path, Dense(), outputs.latent_layout(2))
    assert found.names == tuple(names)
    np.testing.assert_array_equal(np.float32(found.x[:]), z)


def idx(x):
    return gzip.compress(struct.pack(f">HBB{x.ndim}I", 0, 8, x.ndim, *x.shape) + x.tobytes())


def test_idx_files_give_pixels_labels_and_their_own_test_part(tmp_path):
    x = np.random.default_rng(0).integers(256, size=(9, 3, 2), dtype=np.uint8)
    for part, rows in {"train": x[:6], "t10k": x[6:]}.items():
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(idx(rows))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(idx(rows[:, 0, 0]))
    found = examples.read(tmp_path, Dense())
    np.testing.assert_allclose(found.x[:], x.reshape(9, 6) / 255)
    np.testing.assert_array_equal(found.labels, x[:, 0, 0])
    assert list(found.test) == [6, 7, 8]


def test_array_and_vector_files(tmp_path):
    x = np.float32(np.random.default_rng(0).normal(size=(4, 3)))
    np.save(tmp_path / "a.npy", x)
    np.savez(tmp_path / "b.npz", x=x, y=np.arange(4))
    scipy.sparse.save_npz(tmp_path / "c.npz", scipy.sparse.coo_array(x))
    for name in ("d.txt", "e.bin", "f"):
        Embedding("abcd", x).save(tmp_path / name)
    for path in tmp_path.iterdir():
        found = examples.read(path, Dense())
        np.testing.assert_array_equal(found.x[:], x)
        assert found.is_embedding == (path.stem in "def")
    assert isinstance(examples.read(tmp_path / "a.npy", Dense()).x.source, np.memmap)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", b"\x93NUMPY\x01\x00cut"),
        ("a.npz", b"PK\x03\x04cut"),
        ("a-idx2-ubyte", struct.pack(">HBBII", 0, 8, 2, 2**31, 2**31)),
        ("a.png", b"\x89PNG\r\n\x1a\ncut"),
    ],
)
def test_a_damaged_file_is_one_clear_error(tmp_path, name, content):
    with pytest.raises(InputError, match="cannot be read"):
        read(tmp_path, content, name)


def test_an_image_folder_of_mixed_kinds(tmp_path):
    pictures = {
        "cat/grey.png": Image.new("L", (4, 2), 51),
        "cat/deep.png": Image.fromarray(np.full((2, 4), 51 * 257, np.uint16)),
        "dog/clear.png": Image.new("RGBA", (4, 2), (0, 0, 0, 0)),
        "dog/red.png": Image.new("RGB", (4, 2), "red"),
    }
    for name, picture in pictures.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        picture.save(tmp_path / name)
    found = examples.read(tmp_path, Dense())
    assert (
        found.names == tuple(sorted(pictures)) and list(found.labels) == ["cat"] * 2 + ["dog"] * 2
    )
    np.testing.assert_allclose(found.x[:][:, :3], [[0.2] * 3, [0.2] * 3, [1] * 3, [1, 0, 0]])
    Image.new("L", (9, 9)).save(tmp_path / "dog/big.jpg")
    with pytest.raises(InputError, match="Set image_size"):
        examples.read(tmp_path, Dense())
    assert examples.read(tmp_path, Dense(image_size=3)).layout.shape == (3, 3, 3)


def test_image_names_cannot_leave_the_output_folder(tmp_path):
    layout = examples.Layout((2, 2), pixels=True)
    outputs.rows(tmp_path / "out", ["../up.jpg", "/root"], np.zeros((2, 2, 2)), layout)
    assert sorted(p.relative_to(tmp_path).as_posix() for p in tmp_path.rglob("*.png")) == [
        "out/root.png",
        "out/up.png",
    ]
