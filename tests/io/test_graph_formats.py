"""Graphs and facts as other tools write them, and refusals whose remedies work."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from latent import InputError
from latent.io import edges, triples
from latent.methods.nodes.settings import NetMF

WEIGHTS = {("a", "b"): 1.0, ("b", "c"): 0.5, ("a", "d"): 0.25}
RATINGS = [(1, 1, 4), (1, 2, 2), (2, 1, 4), (3, 2, 1)]


def read(data, labels=None, **settings):
    """The weight of each pair of names."""
    network = edges.read(data, NetMF(**settings), labels)
    pairs = (tuple(network.names[i] for i in edge) for edge in network.edges)
    return dict(zip(pairs, network.weights.tolist(), strict=True))


def graph(kind=nx.Graph):
    found = kind()
    found.add_weighted_edges_from((*pair, weight) for pair, weight in WEIGHTS.items())
    return found


def saved(tmp_path, text, name="g.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.txt", nx.write_edgelist),
        ("g.xml.gz", nx.write_graphml),
        ("g.gexf", nx.write_gexf),
        ("g.gml", nx.write_gml),
        ("g.net", nx.write_pajek),
        ("g.adjlist", nx.write_adjlist),
    ],
)
def test_what_networkx_writes(tmp_path, name, write):
    write(graph(), str(tmp_path / name))
    expected = dict.fromkeys(WEIGHTS, 1) if name == "g.adjlist" else WEIGHTS
    assert read(tmp_path / name) == expected


def test_an_edge_list_with_numpys_numbers(tmp_path):
    text = "a b {'weight': np.float64(0.5), 'kind': 'x y'}\nb c {}\n"
    assert read(saved(tmp_path, text)) == {("a", "b"): 0.5, ("b", "c"): 1}


def test_graphml_opens_no_other_file(tmp_path):
    secret = saved(tmp_path, "secret", "s.txt")
    text = f'<?xml version="1.0"?><!DOCTYPE g [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    with pytest.raises(InputError, match="cannot be read"):
        read(saved(tmp_path, text + "<graphml><graph><desc>&x;</desc></graph></graphml>"))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_objects_and_their_views(kind):
    found = graph(kind)
    for data in (found, found.edges(data=True), found.edges(data="weight")):
        assert read(data) == WEIGHTS
    assert read(found.edges) == dict.fromkeys(WEIGHTS, 1)
    assert len(read(found, directed=True)) == (3 if found.is_directed() else 6)


def test_any_hashable_is_a_node():
    grid = nx.grid_2d_graph(4, 4)
    grid.add_node(frozenset())
    network = edges.read(grid, NetMF(), {(0, 1): "x"})
    assert (len(network.names), len(network.edges)) == (17, 24)
    assert network.labels.toarray()[network.names.index("(0, 1)")].all()
    assert read(grid.edges) == read(grid)


@pytest.mark.parametrize(
    ("name", "text", "kinds"),
    [
        ("r.csv", "userId,movieId,rating\n" + lines(RATINGS), ("userId", "movieId")),
        ("ratings.dat", lines([(*r, 10**9) for r in RATINGS], "::"), ("userId", "movieId")),
        ("out.x", "% bip weighted\n% 4 3 2\n" + lines(RATINGS, " "), ("source", "destination")),
    ],
)
def test_users_and_items_are_two_kinds_of_node(tmp_path, name, text, kinds):
    path = saved(tmp_path, text, name)
    expected = {(f"{kinds[0]}:{u}", f"{kinds[1]}:{i}"): r / 4 for u, i, r in RATINGS}
    assert read(path, directed=True) == expected
    assert list(triples.rows(path)) == [(u, "edge", i, 4 * w) for (u, i), w in expected.items()]
    found = triples.read(path)
    assert found.types.tolist() == [name.startswith(kinds[1]) for name in found.names.entities]


def test_users_and_items_are_found_among_other_columns(tmp_path):
    path = saved(tmp_path, "id,rating,userId,movieId,note\n9,4,1,1,good\n")
    assert read(path, directed=True) == {("userId:1", "movieId:1"): 1}


def test_a_matrix_that_is_not_square_is_bipartite(tmp_path):
    scipy.io.mmwrite(tmp_path / "g.mtx", scipy.sparse.coo_array([[0, 2, 1], [0, 0, 0]]))
    expected = {("row:0", "column:1"): 1, ("row:0", "column:2"): 0.5}
    assert read(tmp_path / "g.mtx", directed=True) == expected


def test_labels_of_one_kind_go_by_its_title():
    frame = pd.DataFrame(RATINGS, columns=["user", "item", "plays"])
    network = edges.read(frame, NetMF(), pd.DataFrame({"item": [2], "genre": ["jazz"]}))
    assert network.names[network.labels.nonzero()[0].item()] == "item:2"


@pytest.mark.parametrize("text", ["a b 0.5\nb c 1\n", "from to 0.5\nto c 1\n", ",x,y\n,y,z\n"])
def test_nodes_that_look_like_titles_are_kept(tmp_path, text):
    assert len(read(saved(tmp_path, text))) == 2


def test_a_time_is_no_weight(tmp_path):
    text = "source,b_id,timestamp\nu,i,0\nu,j,60\n"
    assert read(saved(tmp_path, text), directed=True) == {("u", "i"): 1, ("u", "j"): 1}
    text = "a\tr\tb\t2014-01-02\nb\tr\tc\t2014-01-03\n"
    assert [row[3] for row in triples.rows(saved(tmp_path, text))] == [1, 1]


def test_ids_that_became_reals_are_the_same_nodes(tmp_path):
    assert read(saved(tmp_path, "source,target\n1,2.0\n2,3.0\n")) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("text", "remedy", "expected"),
    [
        ("1 2 1082040961\n2 3 1082155839\n", {"columns": "source,destination,_"}, [1, 1]),
        ("1 2 -1\n2 3 1\n", {"columns": "source,destination"}, [1, 1]),
        ("left right\n" + "a b\n" * 30, {"header": True}, [1]),
    ],
)
def test_the_remedy_for_unclear_edges_works(tmp_path, text, remedy, expected):
    with pytest.raises(InputError, match=f"`{next(iter(remedy))}`"):
        read(saved(tmp_path, text))
    assert list(read(tmp_path / "g.csv", **remedy).values()) == expected


@pytest.mark.parametrize(
    ("text", "remedy", "first"),
    [
        ("0\t0\t1\t0\n1\t0\t2\t24\n", {"columns": "source,relation,destination,_"}, "0 0 1 1.0"),
        ("2\n0 1 5\n1 2 5\n", {"columns": "source,destination,relation"}, "0 5 1 1.0"),
        ("2\n0 1 5\n1 2 5\n", {"columns": "s,d,r", "header": True}, "0 5 1 1.0"),
        ("user_id,item_id,event\n1,2,buy\n", {"columns": "s,d,r"}, "1 buy 2 1.0"),
        ("shop_id,cake_id\n1,2\n2,1\n", {"bipartite": True}, "shop_id:1 edge cake_id:2 1.0"),
        ("shop_id,cake_id\n1,2\n2,1\n", {"bipartite": False}, "1 edge 2 1.0"),
        ("a;r;b;1.200\nb;r;a;3\n", {"decimal": ","}, "a r b 1200.0"),
    ],
)
def test_the_remedy_for_unclear_facts_works(tmp_path, text, remedy, first):
    with pytest.raises(InputError, match=f"`{next(iter(remedy))}`"):
        list(triples.rows(saved(tmp_path, text)))
    assert " ".join(map(str, next(triples.rows(tmp_path / "g.csv", **remedy)))) == first


@pytest.mark.parametrize("separator", "\t,")
def test_two_columns_have_one_relation(tmp_path, separator):
    path = saved(tmp_path, lines([("Ann Lee", "Bo Wu"), ("Bo Wu", "Cy Yu")], separator))
    assert next(triples.rows(path)) == ("Ann Lee", "edge", "Bo Wu", 1)


def test_rdf(tmp_path):
    text = '<e:a> <e:near> _:x .\n<e:a> <e:name> "Blue\\nLake"@en .\n'
    expected = [("e:a", "e:near", "_:x", 1), ("e:a", "e:name", '"Blue\\nLake"@en', 1)]
    assert list(triples.rows(saved(tmp_path, text, "g.nt"))) == expected
    path = saved(tmp_path, "@prefix e: <e:> .\n<#a> e:near [ e:is e:b ] .\n", "g.ttl")
    assert list(triples.rows(path)) == list(triples.rows(path))
    assert {row[1] for row in triples.rows(path)} == {"e:near", "e:is"}


def test_openke(tmp_path):
    parts = {"train": "2\n0 1 0\n1 2 0", "valid": "1\n2 0 0", "test": "1\n0 2 0"}
    for name, text in (parts | {"entity": "3\nx\t0\ny\t1\nz\t2", "relation": "1\nr\t0"}).items():
        saved(tmp_path, text, f"{name}2id.txt")
    found = triples.read(tmp_path)
    assert found.train.tolist() == [[0, 0, 1], [1, 0, 2]]
    assert (found.names.label("2"), found.names.label("0", 1)) == ("z", "r")


def test_shards_of_edges(tmp_path):
    for i, pair in enumerate(WEIGHTS):
        saved(tmp_path, lines([("source", "target"), pair]), f"part-0000{i}.csv")
    assert read(tmp_path).keys() == WEIGHTS.keys()
    assert len(triples.read(tmp_path).edges) == 3


def test_communities_are_labels_or_a_question(tmp_path):
    path, text = [(i, i + 1) for i in range(6)], "0\t1\t2\t3\n3\t4\t5\t6\n"
    with pytest.raises(InputError, match="put cmty in the file's name"):
        read(path, saved(tmp_path, text))
    marks = edges.read(path, NetMF(), saved(tmp_path, text, "g.cmty.txt")).labels.toarray()
    np.testing.assert_array_equal(marks.T, [[1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1, 1]])
    assert len(edges.read(path, NetMF(), saved(tmp_path, "node\tlabel\n" + text)).classes) == 6
