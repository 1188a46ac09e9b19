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
    "decimal commas": "sep=;\n" + TABS.replace("\t", ";").replace(".", ","),
    "thousands": TABS.replace("250000.5", "$250,000.50").replace("1200.25", "1,200.25"),
    "german thousands": TABS.replace(".", ",")
    .replace("250000", "250.000")
    .replace("1200,", "1.200,"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "a cell of two lines": CLEAN.replace("quiet, ", "quiet\n\n"),
    "r": TABS.removeprefix("id\t"),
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
        ("a,a\n1,2\n3,4\n", "Two columns"),
        ("a,b\nx,y\nz,w\n", "no column holds numbers"),
        ("", "no rows"),
        (b"a,b\n\xe9,2\n", "line 2: .* `encoding`"),
    ],
)
def test_a_faulty_table_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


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
    assert list(examples.split(found, 0).test) == [6, 7, 8]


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


@given(st.integers(4, 300), st.integers(0, 9))
def test_a_split_has_every_row_once(n, seed):
    split = examples.split(examples.read(np.ones((n, 1)), Dense()), seed)
    assert sorted(np.concatenate(split)) == list(range(n)) and all(map(len, split))
