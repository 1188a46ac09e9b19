"""Every reader, given a cut or garbled file, reads it or refuses it in a line, in little memory."""

import bz2
import gzip
import io
import lzma
import struct
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from latent import InputError
from latent.io import codec, corpus, documents, edges, examples, files, questions, triples
from latent.methods.nodes.settings import NetMF
from latent.settings import Dense

X = np.random.default_rng(0).integers(256, size=(6, 6), dtype=np.uint8)
SPARSE = scipy.sparse.csr_array(np.tril(X) / 2)
FRAME = pd.DataFrame(
    {"head": [*"abcabd"], "relation": [*"rrsrss"], "tail": [*"bcdaca"], "weight": X[0] / 8}
)
TEXTS = pd.DataFrame({"id": [*"ab"], "text": ['A "café",\nopen', "shut now"], "label": [1, 2]})
TABLE = FRAME.to_csv(index=False).encode()
MEMORY = 100 << 20


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(members):
    def write(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return saved(write)


def npy(x):
    return saved(lambda stream: np.save(stream, x))


def sparse(kind):
    return saved(lambda stream: scipy.sparse.save_npz(stream, SPARSE.asformat(kind)))


def image(kind):
    return saved(lambda stream: Image.fromarray(np.dstack([X, X.T, X])).save(stream, kind))


def rows(path):
    return examples.read(path, Dense()).x[:]


def graph(path):
    return edges.read(path, NetMF())


def labels(path):
    return edges.read([("a", "b"), ("c", "d")], NetMF(), path)


def asked(path):
    return questions.read(files.find(path))


def judged(path):
    return documents.read(["a", "b"], judgements=path)


SAMPLES = [
    ("x-idx2-ubyte", rows, struct.pack(">HBBII", 0, 8, 2, 6, 6) + X.tobytes()),
    ("x.npy", rows, npy(X / 2)),
    ("x.npz", rows, zipped({"x.npy": npy(X), "y.npy": npy(X[0])})),
    *((f"{kind}.npz", rows, sparse(kind)) for kind in ("csr", "csc", "coo", "dia", "bsr")),
    ("graph.npz", graph, sparse("csc")),
    ("rows.parquet", rows, FRAME[1:].to_parquet(compression=None)),
    ("graph.parquet", graph, FRAME.to_parquet()),
    ("triples.parquet", triples.read, FRAME.to_parquet(compression=None)),
    ("texts.parquet", documents.of, TEXTS.to_parquet(compression=None)),
    ("rows.csv", rows, TABLE),
    ("commas.csv", rows, FRAME.to_csv(sep=";", decimal=",", quoting=1).encode()),
    ("rows.tsv", rows, pd.DataFrame(X / 4).to_csv(sep="\t").encode()),
    ("graph.csv", graph, TABLE),
    ("graph.txt", graph, b"# A graph\n1 2\n2 3\n3 1\n"),
    ("rows.mtx", rows, b"%%MatrixMarket matrix coordinate real general\n3 2 2\n1 1 2\n3 2 .5\n"),
    ("rows.svm", rows, b"+1 1:0.5 3:2\n-1 2:1.5\n"),
    ("graph.edgelist", graph, b"a b {'weight': 2}\nb c {}\n"),
    ("graph.adjlist", graph, b"# A graph\n1 2 3\n2 3\n3\n"),
    ("graph.net", graph, b'*Vertices 2\n1 "a b"\n2 c\n*Edges\n1 2 0.5\n'),
    ("graph.gml", graph, b"graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]"),
    ("out.graph", graph, b"% bip weighted\n1 1 2 99\n1 2 3 98\n"),
    ("users.csv", graph, b"userId,movieId,rating,timestamp\n1,1,4,99\n1,2,3,98\n"),
    ("train2id.txt", triples.read, b"3\n0 1 0\n1 2 0\n2 0 1\n"),
    ("facts.ttl", triples.read, b'@prefix e: <e:> . e:a e:r e:b, [ e:s "x"@en ] .'),
    ("labels.csv", labels, b"node,label\na,x\nb,y\nc,x\n"),
    ("triples.csv", triples.read, TABLE),
    ("triples.tsv", triples.read, b"a\tr\tb\nb\tr\tc\nc\ts\ta\na\ts\tc\n"),
    ("types.csv", triples.mapping, b"entity,type\na,x\nb,y\n"),
    ("texts.csv", documents.of, TEXTS.to_csv(index=False).encode()),
    ("texts.jsonl", documents.of, TEXTS.to_json(orient="records", lines=True).encode()),
    ("corpus.jsonl", corpus.encode, TEXTS.to_json(orient="records", lines=True).encode()),
    ("med.all", documents.of, b".I 1\n.T\nA title\n.W\nwords\n.I 2\n.W\nmore\n"),
    ("qrels.tsv", judged, b"query-id\tcorpus-id\tscore\nq\t0\t1\nq\t1\t0\n"),
    ("analogies.txt", asked, b": kin\nboy girl man woman\nson daughter king queen\n"),
    ("ratings.csv", asked, b"word1,word2,score\ncat,dog,7.5\ncat,car,1\n"),
    *((f"x.{kind}", rows, image(kind)) for kind in ("png", "jpeg", "bmp", "webp", "tiff")),
    ("z.ltz", lambda path: codec.unpack(path.read_bytes()), codec.pack(X / 9, 0.1)),
    ("rows.csv.gz", rows, gzip.compress(TABLE, mtime=0)),
    ("triples.csv.bz2", triples.read, bz2.compress(TABLE)),
    ("corpus.txt.xz", corpus.encode, lzma.compress(TABLE)),
    ("x.npy.gz", rows, gzip.compress(npy(X), mtime=0)),
    ("corpus.zip", corpus.encode, zipped({"a/b.txt": TABLE, "c.txt": TABLE})),
]
PIECES = [b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\xff" * 8, b"99999999999", b"-", b"1e999", b"\\ud800"]
PIECES += [bytes([byte]) for byte in b'\n\r\t",; #\0\x01\x0e\x80\xff']
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["overwrite", "overwrite", "insert", "delete", "cut"]),
        st.integers(0, 1 << 16).map(lambda n: n * 7919),
        st.sampled_from(PIECES) | st.binary(min_size=1, max_size=2),
    ),
    min_size=1,
    max_size=3,
)
in_place = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def garbled(data, edits):
    for action, place, piece in edits:
        at = place % (len(data) + 1)
        tails = {"overwrite": piece + data[at + len(piece) :], "insert": piece + data[at:]}
        data = data[:at] + (tails | {"delete": data[at + len(piece) :], "cut": b""})[action]
    return data


def outcome(read, path, content):
    """The refusal, if there is one."""
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    arrow = pa.default_memory_pool().max_memory()
    tracemalloc.start()
    try:
        read(path)
    except InputError as error:
        assert "\n" not in str(error) and len(str(error)) < 1000
        return str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert max(peak, pa.default_memory_pool().max_memory() - arrow) < MEMORY
    return None


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
@pytest.mark.parametrize(("name", "read", "content"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_a_garbled_file_is_read_or_refused(tmp_path, name, read, content):
    (tmp_path / name).write_bytes(content)
    read(tmp_path / name)
    given(EDITS)(lambda edits: outcome(read, tmp_path / name, garbled(content, edits)) and None)()


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "dia", "bsr"])
@in_place
@given(edits=EDITS, member=st.integers(0, 4))
def test_a_garbled_array_behind_a_sound_checksum_is_read_or_refused(tmp_path, kind, edits, member):
    with zipfile.ZipFile(io.BytesIO(sparse(kind))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = list(members)[member % len(members)]
    for start in (0, 128):  # Its header, or only its numbers.
        content = members[name][:start] + garbled(members[name][start:], edits)
        outcome(rows, tmp_path / "x.npz", zipped(members | {name: content}))


TEXT = ("csv", "tsv", "txt", "jsonl", "all", "tiff", "svm", "list", "net", "graph", "ttl")
SIZED = [s for s in SAMPLES if not s[0].endswith(TEXT)]


@pytest.mark.parametrize(("name", "read", "content"), SIZED, ids=[s[0] for s in SIZED])
def test_a_binary_file_that_is_cut_is_refused(tmp_path, name, read, content):
    for length in (3, len(content) // 3, len(content) - 30):
        assert outcome(read, tmp_path / name, content[:length])


def lying_npy(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(lambda stream: np.lib.format.write_array_header_1_0(stream, header)) + bytes(64)


def lying_coo(shape):
    parts = {"format": b"coo", "shape": shape, "data": [1.0], "row": [0], "col": [0]}
    return zipped({f"{name}.npy": npy(values) for name, values in parts.items()})


LIES = {
    "x.npy": lying_npy((10**5, 10**4)),
    "x.npy.gz": gzip.compress(lying_npy((10**5, 10**4))),
    "x.npz": zipped({"x.npy": lying_npy((10**5, 10**4))}),
    "rows.npz": lying_coo((10**9, 2)),
    "columns.npz": lying_coo((2, 10**10)),
    "x-idx2-ubyte": struct.pack(">HBBII", 0, 8, 2, 10**5, 10**4) + bytes(64),
    "x.bmp": image("bmp").replace(struct.pack("<ii", 6, 6), struct.pack("<ii", 9000, 9000)),
}


@pytest.mark.parametrize("name", LIES)
def test_a_header_that_claims_gigabytes_gets_none(tmp_path, name):
    assert name in outcome(rows, tmp_path / name, LIES[name])


@pytest.mark.parametrize("line", ["[" * 10**5, '{"text": %s}' % ("9" * 10**4), '["text"]'], ids=len)
def test_json_that_python_cannot_hold_names_its_line(tmp_path, line):
    content = f'{{"text": "a"}}\n{line}'.encode()
    assert "line 2" in outcome(documents.of, tmp_path / "t.jsonl", content)


@pytest.mark.parametrize(("name", "remedy"), [("a.tar.gz", "Unpack"), ("a.pdf", "as text")])
@pytest.mark.parametrize("read", [rows, graph, triples.read, documents.of, corpus.encode])
def test_a_format_that_is_not_read_says_what_to_do(tmp_path, name, remedy, read):
    assert remedy in outcome(read, tmp_path / name, gzip.compress(bytes(99)))
