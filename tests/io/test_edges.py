import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from latent import InputError
from latent.io import edges
from latent.methods.nodes.settings import NetMF

TABS = "007\tNA\t1\nNA\tnull\t0.5\n#tag\t007\t0.25\n"
EXPECTED = {("007", "NA"): 1, ("NA", "null"): 0.5, ("#tag", "007"): 0.25}
FORMS = {
    "tabs": TABS,
    "spaces and comments": "# A graph\n% sym\n#\n" + TABS.replace("\t", "  "),
    "a spreadsheet": "\ufeffFriends;;\r\nSource;Target;Weight\r\n"
    + TABS.replace("\t", ";").replace(".", ","),
    "another order": "weight,to,from\n1,NA,007\n0.5,null,NA\n0.25,007,#tag",
}


def named(network):
    pairs = (tuple(network.names[i] for i in edge) for edge in network.edges)
    return dict(zip(pairs, network.weights, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_graph(tmp_path, form):
    (tmp_path / "g.txt").write_bytes(FORMS[form].encode())
    assert named(edges.read(tmp_path / "g.txt", NetMF(directed=True))) == EXPECTED


def test_rows_frames_and_parquet(tmp_path):
    rows = [(*pair, weight) for pair, weight in EXPECTED.items()]
    pd.DataFrame(rows, columns=["a", "b", "strength"]).rename(columns={"strength": "w"}).to_parquet(
        tmp_path / "g.parquet"
    )
    for data in (rows, pd.DataFrame(rows), tmp_path / "g.parquet"):
        assert named(edges.read(data, NetMF(directed=True))) == EXPECTED


def test_matrices_keep_their_order_labels_and_isolated_nodes(tmp_path):
    a = scipy.sparse.csr_array(([2.0, 1.0], ([10, 2], [2, 3])), (12, 12))
    scipy.io.savemat(tmp_path / "g.mat", {"network": a, "group": np.eye(12, 2)})
    scipy.sparse.save_npz(tmp_path / "g.npz", a)
    for data in (a, a.toarray(), tmp_path / "g.npz", tmp_path / "g.mat"):
        network = edges.read(data, NetMF())
        assert network.names == tuple(map(str, range(12))) and network.counts["isolated_nodes"] == 9
        assert named(network) == {("2", "10"): 1, ("2", "3"): 0.5}
    np.testing.assert_array_equal(network.labels.toarray(), np.eye(12, 2))


def test_repeats_and_directions_are_counted(tmp_path):
    (tmp_path / "edges.csv").write_text("left,right\n1,2\n2,1\n1,2\n3,3\n")
    (tmp_path / "labels.csv").write_text("node,label\n1,x\n1,y\n9,x\n")
    network = edges.read(tmp_path, NetMF())
    assert list(network.counts.values()) == [1, 1, 0, 1, 1] and network.names == (
        "1",
        "2",
        "3",
        "9",
    )
    assert network.labels.sum(1).tolist() == [2, 0, 0, 1]
    assert len(edges.read(tmp_path, NetMF(directed=True)).edges) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 1\nb c -1\n", "line 2: the weight"),
        ("a,b\nb,\n", "line 2: .* field 2 has no name"),
        ("a b\nb c\nc\n", "line 3: expected 2 fields"),
        ("a b 1 2\nb c 1 2\n", "Set `columns`"),
        ("left right\n" + "a b\n" * 30, "may be a header"),
        ("a b 0\n", "no edges"),
    ],
)
def test_a_faulty_file_names_the_line_and_the_cause(tmp_path, text, message):
    (tmp_path / "g.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        edges.read(tmp_path / "g.txt", NetMF())


PATH = [(0, 1), (1, 2)]
MARKS = np.array([[0, 1], [0, 0], [1, 1]])
LABELS = {
    "any header": "user,club\n0,1\n2,0\n2,1\n",
    "empty cells": "0,,1\n2,0,1\n",
    "other columns": "id,name,label 1,label 2\n0,Ann,1\n1,Bob\n2,Cy,0,1\n",
    "a column a label": "id,0,1\n0,0,1\n1,0,0\n2,1,1\n",
    "a frame": pd.DataFrame({"node": [0, 1, 2, 2], "label": ["1", None, "0", "1"]}),
    "a dict": {0: 1, 1: np.nan, 2: {0, 1}},
    "a list by node": [1, None, [0, 1]],
    "a matrix": MARKS,
    "a sparse matrix": scipy.sparse.csr_array(MARKS),
}


@pytest.mark.parametrize("form", LABELS)
def test_every_form_of_labels_gives_the_same_marks(tmp_path, form):
    if isinstance(labels := LABELS[form], str):
        (labels := tmp_path / "labels.csv").write_text(LABELS[form])
    network = edges.read(PATH, NetMF(), labels)
    assert network.classes == ("0", "1")
    np.testing.assert_array_equal(network.labels.toarray(), MARKS)


@pytest.mark.parametrize("text", ["x\ny\nx\n", "id,name,club\n0,Ann,x\n"])
def test_labels_that_name_no_node_or_no_column_are_refused(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=r"[Ll]abels"):
        edges.read(PATH, NetMF(), tmp_path / "labels.csv")


def test_a_saved_frames_index_is_no_node_and_real_ids_are_whole(tmp_path):
    rows = np.array([[10**10, 6], [6, 7]])
    pd.DataFrame(rows, columns=["user", "friend"]).to_csv(tmp_path / "g.csv")
    for data in (tmp_path / "g.csv", np.c_[rows, [0.5, 0.5]]):
        assert edges.read(data, NetMF()).names == ("6", "7", "10000000000")


def test_a_doubtful_header_is_named_and_a_slight_edge_is_kept(tmp_path, caplog):
    (tmp_path / "g.csv").write_text("user,friend\nann,bob\n")
    assert len(edges.read(tmp_path / "g.csv", NetMF()).edges) == 2
    assert "may be a header" in caplog.text
    assert edges.read([(0, 1, 1e-60), (1, 2, 1.0)], NetMF()).weights.all()


@pytest.mark.parametrize("data", [{"ab": ["cd"]}, np.array([[1, np.nan]])])
def test_what_is_not_rows_of_nodes_is_refused(data):
    with pytest.raises(InputError):
        edges.read(data, NetMF())


def test_labels_may_have_a_title_and_come_before_their_nodes(tmp_path):
    (tmp_path / "l.csv").write_text("My clubs,\n,\nLabel,Node\nred,a\nblue,b\n")
    found = edges.read([("a", "b")], NetMF(), tmp_path / "l.csv")
    assert (found.names, found.classes) == (("a", "b"), ("blue", "red"))
    assert found.labels.toarray().tolist() == [[0, 1], [1, 0]]
