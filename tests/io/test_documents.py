import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latent import InputError
from latent.io import corpus, documents, files


def test_a_smart_collection_brings_its_queries_and_judgements(tmp_path):
    text = ".I 1\n.T\nA title\n.A\nAn Author\n.W\nsome\nwords\n.X\n1 5 1\n.I 2\n.W\nmore\n"
    (tmp_path / "X.ALL").write_bytes(text.replace("\n", "\r\n").encode())
    (tmp_path / "X.QRY").write_text(".I 1\n.W\na question\n")
    for judged in ("1 0 2 1\n1 0 1 0\n", "     1     2\t0\t0.000000\n"):
        (tmp_path / "X.REL").write_text(judged)
        found, queries, judgements = documents.read(tmp_path)
        assert [d[:2] for d in found] == [("1", "A title some words"), ("2", "more")]
        assert (queries[0].text, judgements) == ("a question", {"1": {"2"}})


def test_lines_records_and_folders(tmp_path):
    (tmp_path / "lines.txt").write_text("one\n\nthree")
    assert [d[:2] for d in documents.of(tmp_path / "lines.txt")] == [("1", "one"), ("3", "three")]
    records = [{"id": 7, "text": "a\nb", "label": "x"}, {"id": 7, "text": ""}]
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert documents.of(tmp_path / "r.jsonl") == [("7", "a b", "x"), ("7#2", "", None)]
    for name in ("f/a/1.txt", "f/b/1.txt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("two\nlines")
    assert documents.of(tmp_path / "f")[1] == ("b/1.txt", "two lines", "b")
    with pytest.raises(InputError, match="line 1: there is no string 'body'"):
        documents.of(tmp_path / "r.jsonl", text_field="body")


def test_data_frames_series_and_lists_of_paths(tmp_path):
    expected = [("a", "one two", None), ("b", "three", None)]
    frame = pd.DataFrame({"id": ["a", "b"], "text": ["one\ntwo", "three"]})
    for name, text in frame.to_numpy():
        (tmp_path / name).write_text(text)
    for source in (frame, frame.set_index("id")["text"], sorted(tmp_path.iterdir())):
        assert documents.of(source) == expected


def test_a_snippet_holds_no_control_characters():
    assert documents.Document("1", "\x1b[31mred\n\ud800 text").snippet() == "[31mred text"


TABLES = {
    "clean.csv": 'id,text,label\n007,"one, two\n# three",x\nNA,four,\n',
    "excel.CSV": '\ufeffNotes;;\r\n;;\r\nLabel;Text ;ID;\r\nx;"one, two\n# three";007;\r\n;four;NA',
    "plain.tsv": "# Notes\n_id\ttext\tlabel\n007\tone, two # three\tx\n\nNA\tfour\t\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_its_column_of_text(tmp_path, name):
    (tmp_path / name).write_bytes(TABLES[name].encode())
    assert documents.of(tmp_path / name) == [("007", "one, two # three", "x"), ("NA", "four", None)]
    assert corpus.encode(tmp_path / name).vocabulary.names == ("four", "one", "three", "two")


def test_a_table_of_one_column_or_with_no_header(tmp_path):
    (tmp_path / "t.csv").write_text('body\none, two\n"three; four"\n')
    found = documents.of(tmp_path / "t.csv", text_field="body")
    assert [d[:2] for d in found] == [("2", "one, two"), ("3", "three; four")]
    (tmp_path / "t.tsv").write_text("q1\tone, two\nq2\tthree, four\n")
    found = documents.of(tmp_path / "t.tsv", text_field="2")
    assert [d[:2] for d in found] == [("q1", "one, two"), ("q2", "three, four")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,body\n1,one\n", "line 1: there is no column 'text' in 'id,body'"),
        ('id,text\n1,"one\ntwo"\n2,three, four\n', "line 4: expected 2 fields"),
        ('id,text\n1,one\n2,"two\n3,three\n', "line 3: a quote is not closed"),
    ],
)
def test_a_faulty_table_names_its_line(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        documents.of(tmp_path / "t.csv")


def test_a_header_gives_the_order_of_judgements(tmp_path):
    (tmp_path / "j.csv").write_text("Graded\nnote,grade,Doc ID,Query ID\n,2,a,q\nhm,0.0,b,q\n")
    assert documents.read(["x"], judgements=tmp_path / "j.csv").judgements == {"q": {"a"}}


def test_trecs_second_field_may_be_any_round(tmp_path):
    (tmp_path / "j.txt").write_text("1 4.5 doc7 2\n1 0.5 doc8 0\n")
    found = documents.read({"doc7": "a", "doc8": "b"}, judgements=tmp_path / "j.txt")
    assert found.judgements == {"1": {"doc7"}}


def test_a_data_frame_gives_the_words_of_its_column():
    frame = pd.DataFrame({"Review Text": ["soft coat", "soft hat"], "Stars": [5, 1]})
    names = corpus.encode(frame, text_field="Review Text").vocabulary.names
    assert names == ("soft", "coat", "hat")
    with pytest.raises(InputError, match="Set text_field"):
        corpus.encode(frame)


def test_whole_numbers_are_tokens():
    for lines in ([[7, 8], [7, 0]], np.array([[7, 8], [7, 0]]), [{"text": [7, 8, 7, 0]}]):
        assert corpus.encode(lines).vocabulary.names == ("7", "0", "8")
    assert documents.of([[7, 8]])[0].snippet() == "7 8"


def test_chinese_keeps_its_words_if_it_is_segmented():
    spaced = ["我们 喜欢 北京 。", "他 也 喜欢 Python"]
    names = corpus.encode(spaced).vocabulary.names
    assert {*names} == {"我们", "喜欢", "北京", "他", "也", "python"}
    assert corpus.tokenizer_of(names) == "segmented"
    for text, tokenizer in [(spaced, "prose"), (["我们喜欢北京。他也喜欢"], None)]:
        names = corpus.encode(text, tokenizer=tokenizer).vocabulary.names
        assert "喜" in names and corpus.tokenizer_of(names) == "prose"


@given(st.lists(st.text('ab,"\n #', max_size=12), min_size=1, max_size=30))
def test_quoted_cells_may_straddle_blocks(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("t") / "t.csv"
    pd.DataFrame({"text": texts, "label": "x"}).to_csv(path, index=False)
    with mock.patch.object(files, "BLOCK", 16):
        found = documents.of(path)
    assert [d.text.split() for d in found] == [text.split() for text in texts]
    starts = np.cumsum([2] + [1 + text.count("\n") for text in texts[:-1]])
    assert [d.id for d in found] == list(map(str, starts))


def test_a_data_frame_gives_its_index_and_its_missing_texts():
    frame = pd.DataFrame({"text": ["a b", None], "note": [1, "x"]}, ["p", "q"])
    for data in (frame, frame["text"]):
        assert [(d.id, d.snippet()) for d in documents.of(data)] == [("p", "a b"), ("q", "")]


@pytest.mark.parametrize("block", range(7, 20, 3))
@pytest.mark.parametrize("separator", ",\t")
def test_quoted_lines_may_cross_blocks(tmp_path, monkeypatch, separator, block):
    monkeypatch.setattr(files, "BLOCK", block)
    texts = ['a,\n"b"\n\nc', "d", "e,f", "g\nh\ni j k l m n o p\nq"] * 2
    pd.DataFrame({"note": texts[::-1], "text": texts}).to_csv(
        tmp_path / "x.csv", sep=separator, index=False
    )
    found = documents.of(tmp_path / "x.csv")
    assert [d.text for d in found] == [text.replace("\n", " ") for text in texts]
    assert [int(d.id) for d in found] == [2, 9, 10, 11, 18, 25, 26, 27]
