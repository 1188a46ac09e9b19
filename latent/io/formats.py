"""Knows a file's format by its name or first bytes, so that none is taken for a table."""

import re
from typing import IO, TYPE_CHECKING, NoReturn

from ..errors import InputError

if TYPE_CHECKING:
    from .files import File

_BY_NAME = {
    "NumPy": r"\.np[yz]",
    "MATLAB": r"\.mat",
    "Matrix Market": r"\.mtx",
    "libsvm": r"\.(svm|libsvm|svmlight)",
    "Parquet": r"\.(parquet|pq)",
    "workbook": r"\.(xls[xmb]?|ods)",
    "GraphML": r"\.graphml",
    "GML": r"\.gml",
    "adjacency list": r"\.adjlist",
    "RDF": r"\.(nt|nq|ttl|trig|n3)",
    "OpenKE": r"(train|valid|test|triple)2id\.txt",
    "JSON": r"\.(jsonl?|ndjson)",
    "archive": r"\.(tar|tgz|7z|rar)",
    "document": r"\.(pdf|docx?|odt)",
    "idx": r"(idx\d?\b|-ubyte).*(?<!\.csv|\.tsv|\.txt)",
}
_BY_BYTES = {
    "Matrix Market": rb"%%?MatrixMarket",
    "libsvm": rb"(?:#.*\n|[-+.\d]++ ?\r?\n)*+[-+.,\de]++(?: qid:\d+)?(?:[ \t]++\d++:[-+.\deE]++)+"
    rb"(?:[ \t]*(?:#|\r?\n)|.{,30}\Z)",
    "Parquet": rb"PAR1\x15",
    "workbook": rb"\xd0\xcf\x11\xe0|(?s:PK\x03\x04.{26}(\[Content_Types|docProps/|xl/|_rels/))",
    "GraphML": rb"(?s)<.*<graphml|<graphml",
    "GEXF": rb"(?s)<.*<gexf|<gexf",
    "Pajek": rb"(?i)(%.*\n\s*)*+\*(vertices|network)\s",
    "KONECT": rb"% *(sym|asym|bip)[ \t]+\w+\s",
    "GML": rb"((Creator|Version|#).*\n\s*)*+graph\s*\[\s",
    "RDF": rb"(#.*\n\s*)*+(@prefix\s|@base\s|(?i:prefix)\s+\w*:\s*<"
    rb"|(<\S+>|_:\S+)\s+<\S+>\s.*[ \t>]\.[ \r]*\n)",
    "adjacency list": rb"#.*\n# GMT .*\n#",
    "networkx edge list": rb"(#.*\n)*+[^\n{]+[ \t,;|]\{('.*)?\}\r?\n",
    "HTML": rb"(?i)(<\?xml[^>]*>\s*)?<(!doctype html|html|head|error)[\s>]",
    "XML": rb"<\?xml",
    "HDF5": rb"\x89HDF",
    "Arrow": rb"ARROW1|\xff{4}",
    "pickle": rb"\x80[\x02-\x05]|(?s:PK\x03\x04.{26,90}data\.pkl)",
}
_REMEDIES = {
    "archive": "Unpack it, or use zip.",
    "document": "Save it as text.",
    "HTML": "A download may have failed: delete it, and fetch the data again.",
    "JSON": "Load it in Python: `x = pandas.read_json(path)`, with lines=True for JSON Lines, or "
    "`x = networkx.node_link_graph(json.load(open(path)))`, and fit x.",
    "Parquet": "Load it in Python with `pandas.read_parquet`, and pass its columns.",
    "workbook": "Load it in Python with `pandas.read_excel`, and pass its columns.",
    "HDF5": "Load it in Python: `x = h5py.File(path)[name][:]`, or "
    "`x = anndata.read_h5ad(path).X`, and fit x.",
    "Arrow": "Load it in Python: `x = pyarrow.feather.read_table(path)`, and fit x.",
    "pickle": "Loading one can run any code. If you trust it, load it with the library that wrote "
    "it, and pass the arrays.",
    "XML": "Save a table as CSV, or facts as N-Triples.",
}
_FOR_GRAPHS = "It holds a graph: give it to node2vec, netmf or biggraph."
_FOR_ROWS = "It holds rows of numbers: give it to pca, autoencoder or vae."

ARRAYS = ("NumPy", "MATLAB", "Matrix Market", "idx")
BINARY = ("archive", "document", "HDF5", "Arrow", "pickle")


def by_name(file: "File") -> str | None:
    name = re.sub(r"\.(gz|bz2|xz|lzma|zst|lz4)$", "", file.name.lower())
    return next((kind for kind, end in _BY_NAME.items() if re.search(f"({end})$", name)), None)


def of(file: "File") -> str:
    """The name of its format, or else "text"."""
    if (kind := by_name(file)) and file.suffix != ".xls":  # Many programs call their text so.
        return kind
    with file.open() as stream:
        return by_bytes(stream)


def by_bytes(stream: IO[bytes]) -> str:
    head = stream.read(1 << 12).removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((kind for kind, start in _BY_BYTES.items() if re.match(start, head)), "text")


def refuse(file: "File", kind: str) -> NoReturn:
    remedy = _REMEDIES.get(kind, _FOR_ROWS if kind in (*ARRAYS, "libsvm") else _FOR_GRAPHS)
    raise InputError(f"{file} is in a format that is not read here: {kind}. {remedy}")
