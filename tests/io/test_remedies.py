"""Each refusal that names a remedy is provoked, and then that remedy is applied."""

import gzip
import io
import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow.feather
import pytest
import scipy.io
import scipy.sparse
from PIL import Image

from latent import InputError
from latent.io import corpus, documents, edges, examples, triples, vectors
from latent.methods.nodes.settings import NetMF
from latent.settings import Dense

X = np.array([[0.5, 2], [1.5, 0], [3, 1]])
FRAME = pd.DataFrame(X, columns=["a", "b"])
PATH = [("a", "b"), ("b", "c")]
SPACED = nx.Graph([("Ann Lee", "Bo"), ("Bo", "Cy Yu")])
COMMUNITIES = "a\tb\tc\td\nd\te\tf\tg\n"
ONE = np.float32([1, 2]).tobytes()


class Files(dict):
    """Contents by name. They stand for their file, or for their folder if they are several."""

    def saved(self, folder):
        folder.mkdir()
        for name, content in self.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name if len(self) == 1 else folder


def file(content, name="x.csv"):
    return Files({name: content})


def written(name, write):
    write(stream := io.BytesIO())
    return file(stream.getvalue(), name)


def npy(x, name="x.npy"):
    return written(name, lambda stream: np.save(stream, x))


def image(pixels, name):
    return written(name, lambda stream: Image.fromarray(pixels).save(stream, name.split(".")[1]))


def rows(data, like=None, **settings):
    found = examples.read(data, Dense(**settings), like)
    is_filled = settings.get("missing") == "fill"
    return (examples.filled(found, np.arange(2)) if is_filled else found).x[:].tolist()


def shape(data, **settings):
    return np.shape(rows(data, **settings))


def pairs(data, **settings):
    found = edges.read(data, NetMF(directed=False, **settings))
    return [(found.names[a], found.names[b]) for a, b in found.edges]


def classes(labels):
    return edges.read(nx.path_graph("abcdefg"), NetMF(), labels).classes


def fact(data, **layout):
    first, *_ = triples.rows(data, **layout)
    return " ".join(map(str, first))


def entities(data, **parts):
    return triples.read({"train": data, **parts} if parts else data).names.entities


def texts(data, **options):
    return [document.text for document in documents.of(data, **options)]


def counts(data):
    return rows(data) if (found := documents.counted(data)) is None else found.x[:].tolist()


def words(data, **options):
    return sorted(corpus.encode(data, **options).vocabulary[0])


def names(data, **options):
    return vectors.read(data, **options)[0]


class Case(NamedTuple):
    says: str
    read: Callable
    data: object
    remedy: dict | Callable
    """Arguments that take the place of the others, or what to do with the path."""
    gives: object
    settings: dict = {}


def instead(content, name="x.csv"):
    return {"data": file(content, name)}


GAP, NO_B = file("a,b\n1,2\n3,\n5,6\n"), file("a,b\n1,\n3,\n5,6\n")
TWO = Files({"a.csv": "a,b\n1,2\n", "b.csv": "a,b\n3,4\n"})
VECTORS = pd.DataFrame({"u": list(X), "v": list(2 * X)})
SIZES = Files(image(np.zeros((2, 2), "u1"), "a.png") | image(np.zeros((3, 3), "u1"), "b.png"))
PIXELS = examples.Layout((1, 2), pixels=True, white=1)
CELLS = written("matrix.mtx", lambda stream: scipy.io.mmwrite(stream, X))

ROWS = [
    Case(
        "Set `header`",
        rows,
        file("0.5,1,2,4\n" + ".123,.456,.789,.321\n" * 2),
        {"header": True},
        [[0.123, 0.456, 0.789, 0.321]] * 2,
    ),
    Case("Set `decimal`", rows, file("a;b\n1.200;3\n"), {"decimal": ","}, [[1200, 3]]),
    Case("Set `decimal`", rows, file('a,b\n"1,200",3\n'), {"decimal": "."}, [[1200, 3]]),
    Case(
        "set `encoding`",
        rows,
        file("é,b\n1,2\n".encode("cp1252")),
        {"encoding": "cp1252"},
        [[1, 2]],
    ),
    Case("`missing` to drop", rows, GAP, {"missing": "drop"}, [[1, 2], [5, 6]]),
    Case("drop or fill", rows, GAP, {"missing": "fill"}, [[1, 2], [3, 2], [5, 6]]),
    Case(
        "`missing` to fill",
        rows,
        file("a,b\n1,\n,2\n"),
        {"missing": "fill"},
        [[1, 2]] * 2,
        {"missing": "drop"},
    ),
    Case(
        "train on. Set `ignore`", rows, NO_B, {"ignore": "b"}, [[1], [3], [5]], {"missing": "fill"}
    ),
    Case(
        "1e18. Mend it, or set `ignore`",
        rows,
        file("a,b\n1,inf\n3,4\n"),
        {"ignore": "b"},
        [[1], [3]],
    ),
    Case(
        "number. Mend it, or set `ignore`",
        shape,
        file("a,b\n1,2\n3,x\n5,6\n"),
        {"ignore": "b"},
        (3, 1),
    ),
    Case(
        "set `header` to false",
        rows,
        file("1,1\n2,3\n"),
        {"header": False},
        [[1, 1], [2, 3]],
        {"header": True},
    ),
    Case("See `ignore`", rows, file("k,a\nx,1\n"), {"ignore": None}, [[1]], {"ignore": "a"}),
    Case(
        "Set `id_column`",
        rows,
        file("k,n,a\nx,p,1\nx,q,2\n"),
        {"id_column": "n"},
        [[1], [2]],
        {"id_column": "k"},
    ),
    Case(
        "Did you mean 'size'",
        rows,
        file("size,b\n1,2\n"),
        {"columns": "size"},
        [[1]],
        {"columns": "Size"},
    ),
    Case("Set `columns`", rows, VECTORS, {"columns": "u"}, X.tolist()),
    Case(
        "or set `ignore`",
        rows,
        pd.DataFrame({"n": [1, 2], "v": [[0.5], [0.5, 1]]}),
        {"ignore": "v"},
        [[1], [2]],
    ),
    Case(
        "put quotes around",
        rows,
        file("k,a\nx,1\ny,z,2\nw,3\n"),
        instead('k,a\nx,1\n"y,z",2\nw,3\n'),
        [[1], [2], [3]],
    ),
    Case("or double it", rows, file('k,a\n"x,1\ny,2\n'), instead('k,a\n""x,1\ny,2\n'), [[1], [2]]),
    Case("Name the one to read", rows, TWO, lambda path: path / "a.csv", [[1, 2]]),
    Case(
        "part-0, part-1",
        rows,
        TWO,
        {"data": Files(zip(["part-0", "part-1"], TWO.values(), strict=True))},
        [[1, 2], [3, 4]],
    ),
    Case(
        "put train and test",
        shape,
        Files(npy(X, "a.npy") | npy(X, "b.npy")),
        {"data": Files(npy(X, "train.npy") | npy(X, "test.npy"))},
        (6, 2),
    ),
    Case(
        "Give one",
        shape,
        Files(npy(X, "train.npy") | npy(X.T, "test.npy")),
        lambda path: path / "test.npy",
        (2, 3),
    ),
    Case(
        "Give the matrix alone",
        shape,
        Files(CELLS | {"barcodes.tsv": "A\n"}),
        lambda path: path / "matrix.mtx",
        (3, 2),
    ),
    Case("such as float32", rows, npy(X.astype(object)), {"data": npy(X.astype("f4"))}, X.tolist()),
    Case(
        "Save it with -v7",
        rows,
        file(b"MATLAB 7.3".ljust(124) + b"\0\2IM", "x.mat"),
        {"data": written("x.mat", lambda stream: scipy.io.savemat(stream, {"x": X}))},
        X.tolist(),
    ),
    Case("Set image_size", shape, SIZES, {"image_size": 2}, (2, 4)),
    Case(
        "pixels. Set image_size",
        shape,
        image(np.zeros((1025, 1025), "u1"), "a.png"),
        {"image_size": 2},
        (1, 4),
    ),
    Case("as a .npy file", shape, image(X.astype("f4"), "a.tiff"), {"data": npy(X[None])}, (1, 6)),
    Case(
        "Give those, or reals",
        rows,
        np.uint8([[[0, 255]]]),
        {"data": np.array([[[0, 1.0]]])},
        [[0, 1]],
        {"like": PIXELS},
    ),
    Case(
        "pixels as uint8",
        rows,
        np.array([[[0, 255.0]]]),
        {"data": np.uint8([[[0, 255]]])},
        [[0, 1]],
        {"like": PIXELS._replace(white=255)},
    ),
]

PIECES = {"part-0": "source,target\na,b\n", "part-1": "target,source\nc,b\n"}
FOLDER = Files({"g.csv": "a,b\nb,c\n", "labels.csv": "a,x\n", "labels2.csv": "a,y\n"})
ARRAYS = written("g.npz", lambda stream: np.savez(stream, a=np.eye(4), b=np.eye(4)))
RECTANGLE = scipy.sparse.coo_array([[0, 1]])
NEIGHBOURS = {"a": ["b"], "b": ["c"]}
WIDE = "a b c d e f\nb c\n"

EDGES = [
    Case("Set `header`", pairs, file("left right\n" + "a b\n" * 30), {"header": True}, PATH[:1]),
    Case(
        "or source,destination,_",
        pairs,
        file("a b 1082040961\nb c 1082155839\n"),
        {"columns": "source,destination,_"},
        PATH,
    ),
    Case(
        "or source,destination,_",
        pairs,
        np.array([[1, 2, 1082040961]]),
        {"columns": "source,destination,_"},
        [("1", "2")],
    ),
    Case(
        "set `columns` to source,destination,_",
        pairs,
        file("a b -1\nb c 1\n"),
        {"columns": "source,destination,_"},
        PATH,
    ),
    Case(
        "as in source,destination,weight",
        pairs,
        file("a b 1 x\nb c 2 y\n"),
        {"columns": "source,destination,weight"},
        PATH,
    ),
    Case(
        "name source and destination once",
        pairs,
        file("a b\nb c\n"),
        {"columns": "source,destination"},
        PATH,
        {"columns": "source,source"},
    ),
    Case(
        "Name fewer",
        pairs,
        file("a b\nb c\n"),
        {"columns": "source,destination"},
        PATH,
        {"columns": "source,destination,weight"},
    ),
    Case("see `columns`", pairs, file("a,,b\nb,x,c\n"), {"columns": "source,_,destination"}, PATH),
    Case(
        "See `columns`",
        pairs,
        np.array([[0.5, 1, 2]]),
        {"columns": "weight,source,destination"},
        [("1", "2")],
    ),
    Case("Set `decimal`", pairs, file('a,b,"1,200"\nb,c,3\n'), {"decimal": "."}, PATH),
    Case(
        "end its name in .adjlist",
        lambda data: len(pairs(data)),
        file(WIDE + WIDE[:12] * 2),
        instead(WIDE, "g.adjlist"),
        6,
    ),
    Case(
        "as a SciPy matrix",
        lambda data: len(pairs(data)),
        pd.DataFrame(np.eye(6, k=1)),
        {"data": scipy.sparse.csr_array(np.eye(6, k=1))},
        5,
    ),
    Case(
        "the same header",
        pairs,
        Files(PIECES),
        {"data": Files(PIECES | {"part-1": "source,target\nb,c\n"})},
        PATH,
    ),
    Case("Name the edges' file", pairs, FOLDER, lambda path: path / "g.csv", PATH),
    Case("matrix alone", pairs, ARRAYS, {"data": npy(np.eye(4, k=3))}, [("0", "3")]),
    Case(
        "Set `bipartite`",
        pairs,
        RECTANGLE,
        {"bipartite": True},
        [("column:1", "row:0")],
        {"bipartite": False},
    ),
    Case(
        "Leave `bipartite` unset",
        pairs,
        nx.Graph(PATH),
        {"bipartite": None},
        PATH,
        {"bipartite": True},
    ),
    Case(
        "relabel_nodes",
        pairs,
        nx.Graph([(1, "1")]),
        {"data": nx.relabel_nodes(nx.Graph([(1, "1")]), {1: "a"})},
        [("1", "a")],
    ),
    Case("networkx.Graph(neighbours)", pairs, NEIGHBOURS, {"data": nx.Graph(NEIGHBOURS)}, PATH),
    Case("such as tuples", pairs, ["a b", "b c"], {"data": PATH}, PATH),
    Case(
        "Save it with *Edges",
        pairs,
        file("*Vertices 2\n*Edgeslist\n1 2\n"),
        instead("*Vertices 2\n*Edges\n1 2\n"),
        [("1", "2")],
    ),
    Case(
        "a label of its own",
        pairs,
        file("*Vertices 2\n1 a\n2 a\n*Edges\n1 2\n"),
        instead("*Vertices 2\n1 a\n2 b\n*Edges\n1 2\n"),
        PATH[:1],
    ),
    *(
        Case(
            "with a tab",
            pairs,
            written("g", lambda s, w=write: w(SPACED, s)),
            {"data": written("g", lambda s, w=write: w(SPACED, s, delimiter="\t"))},
            list(SPACED.edges),
        )
        for write in (nx.write_edgelist, nx.write_adjlist, nx.write_multiline_adjlist)
    ),
    Case(
        "call one `label`",
        classes,
        file("node,p,q\na,x,y\n"),
        instead("node,p,label\na,x,y\n"),
        ("y",),
    ),
    Case("such as 'a'", classes, {"A": "x"}, {"data": {"a": "x"}}, ("x",)),
    Case("put cmty", classes, file(COMMUNITIES), instead(COMMUNITIES, "cmty.txt"), ("0", "1")),
    Case(
        "header node,label",
        classes,
        file(COMMUNITIES),
        instead("node\tlabel\n" + COMMUNITIES),
        tuple("bcdefg"),
    ),
]

SHOPS, PAIR = file("shop_id,cake_id\n1,2\n2,1\n"), {"columns": "source,destination,weight"}
HOURS = [(0, 0, 1, 0), (1, 0, 2, 24)]

FACTS = [
    Case(
        "relation,destination,_",
        fact,
        file("0\t0\t1\t0\n1\t0\t2\t24\n"),
        {"columns": "source,relation,destination,_"},
        "0 0 1 1.0",
    ),
    Case(
        "relation,destination,weight",
        fact,
        pd.DataFrame(HOURS),
        {"columns": "source,relation,destination,weight"},
        "0 0 1 0.0",
    ),
    Case(
        "Set `columns`",
        fact,
        file("2\n0 1 5\n1 2 5\n"),
        {"columns": "source,destination,relation"},
        "0 5 1 1.0",
    ),
    Case(
        "Set `columns`",
        fact,
        file("2\n0 1 5\n1 2 5\n"),
        {"columns": "s,d,r", "header": True},
        "0 5 1 1.0",
    ),
    Case(
        "Set `columns`",
        fact,
        file("user_id,item_id,event\n1,2,buy\n"),
        {"columns": "s,d,r"},
        "1 buy 2 1.0",
    ),
    Case(
        "Set `columns`", fact, file("customer,product,price\na,x,5\nb,x,3\n"), PAIR, "a edge x 5.0"
    ),
    Case(
        "Set `columns`",
        fact,
        file("follower,followee,since\n1,2,2019\n"),
        {"columns": "s,d,_"},
        "1 edge 2 1.0",
    ),
    Case("Set `columns`", fact, file("1 2 0.5\n2 3 0.25\n"), PAIR, "1 edge 2 0.5"),
    Case("Set `columns`", fact, file("a b 3\nb c 1\n"), PAIR, "a edge b 3.0"),
    Case("Set `columns`", fact, file("1 2 1082040961\n"), {"columns": "s,d,_"}, "1 edge 2 1.0"),
    Case("`bipartite` to true", fact, SHOPS, {"bipartite": True}, "shop_id:1 edge cake_id:2 1.0"),
    Case("or to false", fact, SHOPS, {"bipartite": False}, "1 edge 2 1.0"),
    Case("Set `decimal`", fact, file("a;r;b;1.200\nb;r;a;3\n"), {"decimal": ","}, "a r b 1200.0"),
    Case(
        "Name the one",
        entities,
        Files({"a.csv": "a,r,b\n", "b.csv": "c,r,d\n"}),
        lambda path: path / "a.csv",
        ("a", "b"),
    ),
    Case(
        "Title them alike",
        entities,
        file("user,item\n1,2\n"),
        {"test": file("user,item\n2,2\n")},
        ("user:1", "item:2", "user:2"),
        {"test": file("2,2\n")},
    ),
    Case(
        "every entity one",
        entities,
        PATH[:1],
        {"entity_types": {"a": "x", "b": "y"}},
        ("a", "b"),
        {"entity_types": {"a": "x"}},
    ),
    Case(
        "Keep one",
        entities,
        PATH[:1],
        {"entity_labels": [("a", "x")]},
        ("a", "b"),
        {"entity_labels": [("a", "x"), ("a", "y")]},
    ),
]

TOKENS = np.array([[0, 2], [1, 0]])

TEXTS = [
    Case(
        "Set text_field to its name",
        texts,
        file("id,body\n1,a b\n"),
        {"text_field": "body"},
        ["a b"],
    ),
    Case("with no header its number", texts, file("1,a b\n"), {"text_field": "2"}, ["a b"]),
    Case(
        "set text_field", texts, file('{"body": "a b"}', "x.jsonl"), {"text_field": "body"}, ["a b"]
    ),
    Case(
        "Set text_field", words, pd.DataFrame({"Body": ["a b"]}), {"text_field": "Body"}, ["a", "b"]
    ),
    Case("pandas.read_json", texts, file('[{"text": "a b"}]', "x.json"), pd.read_json, ["a b"]),
    Case("x.tolist()", texts, TOKENS, {"data": TOKENS.tolist()}, [["0", "2"], ["1", "0"]]),
    Case("other rows to pca", counts, scipy.sparse.csr_array(-X), {"data": -X}, (-X).tolist()),
    Case("lower min_count", words, ["a b"], {"min_count": 1}, ["a", "b"], {"min_count": 2}),
    Case(
        "pathlib.Path",
        lambda data: "remedy" in words(data),
        [__file__],
        {"data": [Path(__file__)]},
        True,
    ),
]

FORMATS = [
    Case("pandas.read_json", rows, file(FRAME.to_json(), "x.json"), pd.read_json, X.tolist()),
    Case(
        "node_link_graph",
        pairs,
        file(json.dumps(nx.node_link_data(nx.Graph(PATH), edges="edges")), "g.json"),
        lambda path: nx.node_link_graph(json.loads(path.read_text()), edges="edges"),
        PATH,
    ),
    Case(
        "feather.read_table",
        rows,
        written("x", FRAME.to_feather),
        pyarrow.feather.read_table,
        X.tolist(),
    ),
    Case("the library that wrote it", rows, file(pickle.dumps(X)), pd.read_pickle, X.tolist()),
    Case("Unpack it", rows, file(gzip.compress(b""), "x.tgz"), instead("a\n1\n"), [[1]]),
    Case(
        "facts as N-Triples",
        fact,
        file('<?xml version="1.0"?><rdf/>'),
        instead("<e:a> <e:r> <e:b> .\n"),
        "e:a e:r e:b 1.0",
    ),
    Case("set `limit`", names, file(b"2 2\na " + ONE, "v.bin"), {"limit": 1}, ["a"]),
    Case(
        "Set `encoding`", names, file(b"1 2\n\xe9 " + ONE, "v.bin"), {"encoding": "cp1252"}, ["é"]
    ),
    Case("remove its first line", names, file("3 2\na 1 2\n"), instead("a 1 2\n"), ["a"]),
    Case(
        "remove that line",
        names,
        file("x y\na 1 2\nb 3 4\n"),
        instead("a 1 2\nb 3 4\n"),
        ["a", "b"],
    ),
    Case(
        "Use points", names, file("a 1,5 2\nb 3.5 4\n"), instead("a 1.5 2\nb 3.5 4\n"), ["a", "b"]
    ),
    Case("separated by spaces", names, file("a,1,2\n"), instead("a 1 2\n"), ["a"]),
    Case(
        "adds names.txt",
        names,
        npy(X),
        {"data": Files(npy(X, "embeddings.npy") | {"names.txt": "a\nb\nc\n"})},
        list("abc"),
    ),
]


@pytest.mark.parametrize("case", ROWS + EDGES + FACTS + TEXTS + FORMATS, ids=lambda case: case.says)
def test_the_remedy_works(tmp_path_factory, case):
    def placed(arguments):
        return {
            name: x.saved(tmp_path_factory.mktemp("case") / "in") if isinstance(x, Files) else x
            for name, x in arguments.items()
        }

    given = placed({"data": case.data, **case.settings})
    with pytest.raises(InputError) as refusal:
        case.read(given["data"], **{name: given[name] for name in case.settings})
    assert case.says in str(refusal.value)
    given |= {"data": case.remedy(given["data"])} if callable(case.remedy) else placed(case.remedy)
    assert case.read(given.pop("data"), **given) == case.gives
