import pyarrow as pa
import pyarrow.parquet
import pytest

from latent import InputError
from latent.io import files, parquet, triples

ROWS = [("007", "NA", "null", 1.5), ("#tag", "r", "x", 2.0)]


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("007\tNA\tnull\t1.5\n#tag\tr\tx\t2\n", {}),
        ("\ufeff# a b c d\r\n#note\r\n007  NA null 1.5\r\n\r\n#tag r x 2", {}),
        ("My graph;;;\nHead;Relation;Tail;Weight\n007;NA;null;1,5\n;;;\n#tag;r;x;2;\n", {}),
        ('id,object,predicate,subject,weight\n1,null,NA,"007",1.5\n2, x, r, #tag, 2\n', {}),
        ("My graph,,\n,,\n007,NA,null,1.5\n#tag,r,x,2\n", {}),
        ("007|NA|null|1.5\n#tag|r|x|2\n", {}),
        ('"head" "rel" "tail" "w"\n"1" "007" "NA" "null" 1.5\n"2" "#tag" "r" "x" 2\n', {}),
        ("a,b,c,e\nnull,007,NA,1.5\nx,#tag,r,2\n", {"header": True, "columns": "d,s,r,w"}),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, layout):
    (tmp_path / "t").write_bytes(text.encode())
    assert list(triples.rows(tmp_path / "t", **layout)) == ROWS


def test_parquet_and_opaque_names(tmp_path):
    columns = dict(zip("abce", zip(*ROWS, strict=True), strict=True))
    pa.parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert (
        list(triples.rows(tmp_path / "t.parquet")) == list(triples.rows(pa.table(columns))) == ROWS
    )
    (tmp_path / "t").write_text('"x\tin, near\tNew York\n')
    assert list(triples.rows(tmp_path / "t")) == [('"x', "in, near", "New York", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\tc\nd\te\n", "line 2: expected 3"),
        ("a,b,c\nd,,f\n", "line 2"),
        ("a b c x\n", "line 1: the weight 'x'"),
        ("a\tb\tc\t1,000\n", "the weight '1,000'"),
        ("a b c -1\n", "weight"),
        ("who,does,whom\n" + "a,b,c\n" * 30, "line 1.*header"),
        ("", "no edges"),
    ],
)
def test_bad_tables_name_their_fault(tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=message):
        triples.read(tmp_path / "t")


def test_columns_are_never_swapped_silently(tmp_path):
    assert list(triples.rows([("a", "b", "r")], columns="s,d,r")) == [("a", "r", "b", 1)]
    (tmp_path / "t").write_text("source,target,verb\na,b,r\n")
    with pytest.raises(InputError, match="Set `columns`"):
        list(triples.rows(tmp_path / "t", header=True))


def named(graph, edges):
    entities, relations = graph.names[:2]
    return {(entities[s], relations[r], entities[d]) for s, r, d in edges}


def test_one_table_is_split_by_the_seed_with_no_repeat_across_splits():
    rows = [(f"a{i}", "r", f"a{i * 7 % 100}") for i in range(100)]
    graph = triples.read(rows * 2)
    assert (len(graph.train), len(graph.valid), len(graph.test)) == (90, 5, 5)
    assert named(graph, graph.edges) == set(rows)
    assert graph.counts["duplicates"] == 100
    assert (triples.read(rows).test == graph.test).all()
    assert (triples.read(rows, seed=1).test != graph.test).any()


def test_a_folder_loses_its_leaks_and_keeps_its_unseen_entities(tmp_path):
    parts = {
        "kg-train.txt": "a r b 3\nb r a 0\nb r c 1\nc r c 2\nc r c 2",
        "val.txt": "a r c",
        "testing.txt": "b r c\nz r a",
        "entity_types.csv": "entity,type\na,x\nb,y\nc,x\nz,y",
        "entity_labels.tsv": "a An A",
        "README": "Ignored.",
    }
    for name, text in parts.items():
        (tmp_path / name).write_text(text)
    graph = triples.read(tmp_path)
    assert named(graph, graph.train) == {("a", "r", "b"), ("c", "r", "c")}
    assert named(graph, graph.test) == {("b", "r", "c"), ("z", "r", "a")}
    assert (graph.weights[:2].tolist(), graph.types.tolist()) == ([3, 2], [0, 1, 0, 1])
    assert set(graph.counts.values()) == {1}
    assert graph.names.label("a") == "An A"


def test_small_blocks_give_the_same_graph_and_the_right_lines(tmp_path, monkeypatch):
    rows = [(f"e{i * 7 % 50}", f"r{i % 3}", f"é{i % 31}") for i in range(300)]
    text = "# A graph\n\n" + "".join("\t".join(row) + "\n" for row in rows)
    (tmp_path / "t").write_text(text)
    monkeypatch.setattr(files, "BLOCK", 64)
    monkeypatch.setattr(parquet, "BATCH", 16)
    for part in (tmp_path / "t", rows):
        assert max(len(block.weights) for block in triples.blocks(part)) <= 16
        graph = triples.read(part)
        assert graph.names.entities == tuple(dict.fromkeys(n for row in rows for n in row[::2]))
        assert named(graph, graph.edges) == set(rows)
    (tmp_path / "t").write_text(text + "a\tb\n")
    with pytest.raises(InputError, match="line 303: expected 3"):
        triples.read(tmp_path / "t")


def test_a_name_in_the_last_block_shows_the_first_row_to_be_an_edge(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 64)
    (tmp_path / "t").write_text("x,y,z\n" + "a,b,c\n" * 100 + "a,b,z\n")
    assert len(list(triples.rows(tmp_path / "t"))) == 102
