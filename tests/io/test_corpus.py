import bz2
import gzip
import json
import lzma
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latent import InputError, threads
from latent.io import corpus, files
from latent.text import tokens

TEXT = "The cat, the HAT.\nA café cat\n"
LINES = [["the", "cat", "the", "hat"], ["a", "café", "cat"]]


def decoded(text, **options):
    ids, (names, _), _ = corpus.encode(text, **{"min_count": 1} | options)
    words = "\t".join("\n" if i < 0 else names[i] for i in ids)
    return [line.strip("\t").split("\t") for line in words.split("\n") if line.strip("\t")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain[1].txt", TEXT.encode()),
        ("windows.txt", TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("mac.txt", TEXT.replace("\n", "\r").rstrip().encode()),
        ("a.txt.gz", gzip.compress(TEXT.encode())),
        ("a.BZ2", bz2.compress(TEXT.encode())),
        ("a.xz", lzma.compress(TEXT.encode())),
        ("a.jsonl", b'{"text": "The cat,\\nthe HAT."}\n\n{"id": 1, "text": "A caf\\u00e9 cat"}'),
    ],
)
def test_every_form_of_a_file_gives_the_clean_result(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert decoded(tmp_path / name) == LINES


def test_folders_globs_links_and_archives_give_every_file(tmp_path):
    parts = dict(zip(["a.txt", "sub/b.txt"], TEXT.splitlines(), strict=True))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, text in (parts | {".hidden": "x y", "__MACOSX/a.txt": "\0"}).items():
            archive.writestr(name, text)
        archive.extractall(tmp_path / "folder")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.txt").symlink_to(tmp_path / "folder/a.txt")
    (tmp_path / "links/sub").symlink_to(tmp_path / "folder/sub")
    (tmp_path / "link").symlink_to(tmp_path / "folder")
    for location in ("folder", "all.zip", "folder/[as]*", "links", "link"):
        assert decoded(tmp_path / location) == LINES, location
    assert decoded([tmp_path / "folder" / name for name in parts]) == LINES


def test_python_lines_are_tokenised_and_ready_tokens_are_kept():
    assert decoded(iter(TEXT.splitlines())) == LINES
    ready = [["New York", "007", "NA"], ('"x', "null")]
    assert decoded(ready) == list(map(list, ready))
    assert decoded(["A,\u00a0b c."], tokenizer="whitespace") == [["A,\u00a0b", "c."]]


@given(st.lists(st.text("aB1 É.東'_-\t\u00a0\u0301\x01", max_size=20), max_size=8))
def test_encoding_by_distinct_pieces_equals_tokenising_each_line(lines):
    lines = ["x y", *lines]
    assert decoded(lines) == list(filter(None, map(tokens.prose, lines)))


def test_a_long_line_is_whole_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 4096)
    words = [f"w{i % 977}" for i in range(30_000)]
    (tmp_path / "a").write_text(" " * 9000 + " ".join(words))
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": " ".join(words)}))
    assert decoded(tmp_path / "a") == decoded(tmp_path / "a.jsonl") == [words]


@pytest.mark.parametrize("cores", [1, 2, 7])
def test_any_number_of_threads_gives_the_same_ids(cores, monkeypatch):
    pieces = ["Cat,", "cat", "a-b", "東京。", "—", "É", *(f"w{i}" for i in range(50))]
    lines = [" ".join(line) for line in np.random.default_rng(0).choice(pieces, (900, 7))]
    whole = corpus.encode(lines)
    monkeypatch.setattr(files, "BLOCK", 256)
    monkeypatch.setattr(threads, "cores", lambda: cores)
    np.testing.assert_equal(corpus.encode(lines), whole)
    assert decoded(lines) == list(map(tokens.prose, lines))


def test_vocabulary_is_by_count_then_name_within_its_limits():
    text = ["d b c a c b z z z"]
    assert corpus.encode(text, min_count=1).vocabulary.names == ("z", "b", "c", "a", "d")
    assert decoded(text, min_count=2) == [list("bccbzzz")]
    capped = corpus.encode(text, min_count=1, max_vocabulary=2)
    assert (capped.vocabulary.counts.tolist(), capped.tokens) == ([3, 2], 9)
    assert corpus.encode(text, min_count=3, known=["q", "a"]).vocabulary.names == ("q", "a", "z")


def test_memory_follows_the_vocabulary_and_not_the_text(monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 1 << 14)
    monkeypatch.setattr(threads, "cores", lambda: 1)
    peaks = []
    for lines in (10_000, 100_000):
        tracemalloc.start()
        corpus.encode(f"a b c d e f g w{i % 100}" for i in range(lines))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", TEXT.encode("cp1252"), r"a\.txt, line 2.*`encoding`"),
        ("a.txt", TEXT.encode("utf-16"), "line 1.*`encoding`"),
        ("a.txt", b"", "0 tokens"),
        ("a.gz", gzip.compress(TEXT.encode())[:-12], r"a\.gz cannot be read"),
        ("a.xz", b"plain text in disguise", "cannot be read"),
        ("a.zip", b"plain", "cannot be read"),
        ("a.jsonl", b'{"text": "a b"}\n{"texts": "c"}', "line 2.*'texts'"),
        ("a.jsonl", b'{"text": ', "line 1"),
    ],
)
def test_bad_files_name_their_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        corpus.encode(tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_on_request(tmp_path, encoding):
    (tmp_path / "a").write_bytes(TEXT.encode(encoding))
    assert decoded(tmp_path / "a", encoding=encoding) == LINES


@pytest.mark.parametrize("lines", [[[1.5, 2]], [["a\nb", "c"]], [None], [b"a b"]])
def test_python_lines_that_are_not_text_are_refused(lines):
    with pytest.raises(InputError, match="must be a string"):
        corpus.encode(lines)
