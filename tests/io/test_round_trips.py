"""What other programs write, in any of their styles, is read back exactly."""

import csv
import io
import json
import struct

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from latent.io import (
    array_files,
    documents,
    edges,
    examples,
    files,
    outputs,
    questions,
    triples,
    writing,
)
from latent.methods.nodes.settings import NetMF
from latent.settings import Dense

NAMES = st.sampled_from(
    ["007", "NA", "null", '"x', "New York", "a,b", "a;b", "é猫", "1e5", "#a", "'"]
)
PACKING = st.sampled_from(["", ".gz", ".bz2", ".xz", ".zip"])
SHAPES = arrays.array_shapes(min_dims=2, max_dims=3, max_side=4)
MATRICES = arrays.arrays(
    np.float64,
    arrays.array_shapes(min_dims=2, max_dims=2, max_side=5),
    elements=st.floats(-1e15, 1e15) | st.just(0.0),
)
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "newline": st.sampled_from(["\n", "\r\n", "\r\n\r\n"]),
        "above": st.sampled_from(["", "\ufeff", "A title\n\n", "# Saved today, by hand\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "is_ended": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(name, content):
        with writing.atomic(folder / name) as stream:
            stream.write(content)
        return folder / name

    return write


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def table(rows, separator, newline, above, quoting, is_ended):
    if separator == "\t" and quoting == csv.QUOTE_MINIMAL:
        text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    else:
        stream = io.StringIO()
        csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(
            rows
        )
        text = stream.getvalue()
    is_plain_title = above.startswith("A") and separator == "\t" and quoting == csv.QUOTE_ALL
    text = (above.replace("A title", '"A title"') if is_plain_title else above) + text
    return (text if is_ended else text[:-1]).replace("\n", newline).encode()


def stored(path):
    return [found.values for found in array_files.read(files.find_one(path))]


@given(
    arrays.arrays(arrays.integer_dtypes() | arrays.floating_dtypes(), SHAPES), PACKING, st.data()
)
def test_npy_and_npz(save, x, packing, data):
    x = np.asarray(x, order=data.draw(st.sampled_from("CF")))
    for name, write in [("x.npy", np.save), ("x.npz", np.savez_compressed)]:
        (back,) = stored(save(name + packing, saved(lambda stream, w=write: w(stream, x))))
        np.testing.assert_array_equal(back, x, strict=True)


@given(st.sampled_from([(8, "u1"), (11, ">i2"), (12, ">i4"), (13, ">f4")]), PACKING, st.data())
def test_idx(save, kind, packing, data):
    x = data.draw(arrays.arrays(kind[1], SHAPES))
    content = struct.pack(f">HBB{x.ndim}I", 0, kind[0], x.ndim, *x.shape) + x.tobytes()
    np.testing.assert_array_equal(stored(save("x.idx" + packing, content))[0], x)


@given(MATRICES, st.sampled_from(["csr", "csc", "coo", "dia", "bsr"]))
def test_sparse_npz(save, x, kind):
    matrix = scipy.sparse.coo_array(x).asformat(kind)
    (back,) = stored(save("x.npz", saved(lambda stream: scipy.sparse.save_npz(stream, matrix))))
    np.testing.assert_array_equal(back.toarray(), x)


@given(MATRICES, st.lists(NAMES, min_size=5, max_size=5, unique=True), STYLES, PACKING)
def test_tables_of_numbers(save, x, names, style, packing):
    titles = [f"size {i}" for i in range(x.shape[1])]
    frame = pd.DataFrame(x, pd.Index(names[: len(x)], name="id"), titles).reset_index()
    rows = [list(frame), *frame.to_numpy().tolist()]
    if style["separator"] == ";":
        rows = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    for path in (
        save("t.csv" + packing, table(rows, **style)),
        save("t.parquet", frame.to_parquet()),
    ):
        found = examples.read(path, Dense())
        np.testing.assert_array_equal(found.x[:], x)
        assert (found.names, found.layout.columns) == (tuple(frame["id"]), tuple(titles))


@given(st.dictionaries(st.tuples(NAMES, NAMES), st.integers(1, 8), min_size=1), STYLES, PACKING)
def test_edges(save, weights, style, packing):
    rows = [["Weight", "Target", "Source"], *([w, b, a] for (a, b), w in weights.items())]
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    for path in (
        save("e.csv" + packing, table(rows, **style)),
        save("e.parquet", frame.to_parquet()),
    ):
        found = edges.read(path, NetMF(directed=True))
        pairs = [(found.names[a], found.names[b]) for a, b in found.edges]
        back = dict(zip(pairs, found.weights * max(weights.values()), strict=True))
        assert back == pytest.approx(weights)


@given(st.lists(st.tuples(NAMES, NAMES, NAMES, st.integers(0, 8)), min_size=1), STYLES, PACKING)
def test_triples(save, rows, style, packing):
    header = ["head", "relation", "tail", "weight"]
    assert list(triples.rows(save("t.csv" + packing, table([header, *rows], **style)))) == rows
    frame = pd.DataFrame(rows, np.arange(len(rows)) ** 2, list("abce"))
    assert list(triples.rows(save("t.parquet" + packing, frame.to_parquet()))) == rows


@given(st.dictionaries(NAMES, st.text('ab é,;"#\n', max_size=9), min_size=1), STYLES, PACKING)
def test_documents(save, texts, style, packing):
    records = [{"id": name, "text": text} for name, text in texts.items()]
    style = style | {"separator": style["separator"].replace("\t", ",")}
    forms = {
        "d.jsonl": "\n".join(map(json.dumps, records)).encode(),
        "d.csv": table([["id", "text"], *texts.items()], **style),
        "d.parquet": pd.DataFrame(records).to_parquet(),
    }
    for name, content in forms.items():
        found = documents.of(save(name + packing, content))
        assert [(d.id, d.text.split()) for d in found] == [(n, t.split()) for n, t in texts.items()]


WORDS = st.sampled_from(["007", "NA", "null", "New York", "é猫"])


@given(st.lists(st.tuples(WORDS, WORDS, st.floats(-10, 10)), min_size=1), STYLES, PACKING)
def test_ratings(save, rows, style, packing):
    path = save("r.csv" + packing, table([["Word 1", "Word 2", "Human (mean)"], *rows], **style))
    assert questions.read(files.find(path)).ratings == {"r": rows}


@given(arrays.arrays(np.uint8, st.sampled_from([(2, 3, 4), (2, 4, 3, 3)])))
def test_images(tmp_path_factory, x):
    x[0, 0, 0] = np.arange(2, 5) if x.ndim == 4 else 2  # Neither grey nor only 0 and 1.
    folder = tmp_path_factory.mktemp("images")
    outputs.rows(folder, ["a", "b"], x / 255, examples.Layout(x.shape[1:], pixels=True))
    np.testing.assert_array_equal(Image.open(folder / "b.png"), x[1])
    np.testing.assert_array_equal(examples.read(folder, Dense()).x.source, x)
