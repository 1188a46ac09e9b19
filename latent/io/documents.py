"""Collections of documents, with any labels, queries and relevance judgements."""

import collections
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ..errors import InputError
from ..settings import Dense
from . import datasets, examples, files, formats, records, tables
from .tables import roles

_QUERIES = re.compile(r"(?i)\.qry\b|^queries\.")
_JUDGEMENTS = re.compile(r"(?i)\.rel\b|^(qrels|judge?ments)\b")
_IRRELEVANT = r"(?i)0+([.,]0*)?(e[-+]?\d+)?|-.*|false|no"

log = logging.getLogger(__name__)


class Document(NamedTuple):
    id: str
    text: str | Sequence[str]
    """Prose, or ready tokens."""
    label: str | None = None

    def snippet(self, length: int = 160) -> str:
        text = self.text if isinstance(self.text, str) else " ".join(self.text)
        return " ".join("".join(c if c.isprintable() else " " for c in text[:400]).split())[:length]


class Collection(NamedTuple):
    documents: list[Document]
    queries: list[Document]
    """Judged queries, or the labelled documents of a test part."""
    judgements: dict[str, set[str]]
    """The ids of the documents that are relevant to each query."""


def read(data: Any, queries: Any = None, judgements: Any = None, **options: str) -> Collection:
    """`options` are `encoding` and `text_field`. A folder may hold queries and judgements."""
    if isinstance(data, str | os.PathLike):
        found = datasets.find(data)
        if len(found) > 1 and (judged := [f for f in found if _JUDGEMENTS.search(f.name)]):
            asked = [f for f in found if _QUERIES.search(f.name)]
            found = [f for f in found if f not in judged + asked]
            found = [f for f in found if f.suffix == ".all"] or found
            queries, judgements = queries or asked, judgements or judged[0]
        elif test := [
            f
            for f in found
            if len(found) > 1 and re.match(r"test(-\d+-of-.*)?\.(jsonl|csv|tsv|parquet)", f.name)
        ]:
            found, queries = [f for f in found if f not in test], queries or test
        data = found
    documents, encoding = of(data, **options), options.get("encoding", "utf-8")
    relevant = _judgements(judgements, encoding, {d.id for d in documents}) if judgements else {}
    return Collection(documents, of(queries, **options) if queries else [], relevant)


def counted(data: Any, words: Sequence[str] = ()) -> examples.Examples | None:
    """Documents that come as counts: a sparse matrix, or files of arrays. Otherwise None.

    `words` are the titles that the columns must have.
    """
    is_counts = scipy.sparse.issparse(data)
    if isinstance(data, str | os.PathLike):
        is_counts = all(formats.of(f) in (*formats.ARRAYS, "libsvm") for f in datasets.find(data))
    if not is_counts:
        return None
    like = examples.Layout((len(words),), tuple(words)) if words else None
    found = examples.read(data, Dense(), like)
    if found.x.source.ndim != 2 or found.x.source.min() < 0:
        raise InputError("Counts are a matrix of numbers from 0. Give any other rows to pca.")
    x = scipy.sparse.csr_array(found.x.source, dtype=np.float32, copy=True)
    x.sum_duplicates()
    x.eliminate_zeros()
    columns = found.layout.columns or tuple(map(str, range(x.shape[1])))
    return found._replace(
        x=examples.Rows(x, found.x.ids), layout=found.layout._replace(columns=columns)
    )


def of(data: Any, encoding: str = "utf-8", text_field: str = "text") -> list[Document]:
    """From files or a data frame; or texts, token lists or records, in a list or a dict by id."""
    if isinstance(data, list | tuple) and all(isinstance(item, os.PathLike) for item in data):
        data = [file for path in data for file in files.find(path)]
    if hasattr(data, "columns"):
        data = records.of_frame(data, text_field)
    data = datasets.find(data) if isinstance(data, str | os.PathLike) else data
    if isinstance(data, list) and data and isinstance(data[0], files.File):
        documents = list(_in_files(data, encoding, text_field))
    else:
        items: Iterable = data.items() if hasattr(data, "items") else enumerate(data)
        documents = [
            _document(item, str(key), text_field, f"Document {key}") for key, item in items
        ]
    return _told_apart(documents)


def _told_apart(documents: list[Document]) -> list[Document]:
    """The second document with the id x becomes x#2, and so on."""
    seen: dict[str, int] = collections.Counter()
    for i, document in enumerate(documents):
        name = document.id
        while name in seen:
            seen[document.id] += 1
            name = f"{document.id}#{seen[document.id]}"
        seen[name], documents[i] = 1, document._replace(id=name)
    if repeats := sum(seen.values()) - len(seen):
        log.warning("%d ids were repeats, and have #2 or the like added.", repeats)
    return documents


def _in_files(found: list[files.File], encoding: str, text_field: str) -> Iterator[Document]:
    for file, name in zip(found, files.relative(found), strict=True):
        if (listed := records.read(file, encoding, text_field)) is not None:
            prefix = f"{name}:" * (len(found) > 1)
            for number, where, fields in listed:
                yield _document(fields, f"{prefix}{number}", text_field, where)
            continue
        lines = list(files.lines(file, encoding))
        if lines and re.fullmatch(r"\.I +\S+\s*", lines[0][1]):
            yield from _smart("\n".join(line for _, line in lines))
        elif lines and all(other.suffix in records.TABLE_SUFFIXES for other in found):
            raise InputError(
                f"{file}, line {lines[0][0]}: there is no column {text_field!r} in "
                f"{lines[0][1]!r:.60}. Set text_field to its name, or with no header its number."
            )
        elif len(found) == 1:
            yield from (Document(str(number), line) for number, line in lines)
        else:
            text = " ".join(line for _, line in lines)
            yield Document(_one_line(name), text, PurePosixPath(name).parent.name or None)


def _document(item: Any, default_id: str, text_field: str, where: str) -> Document:
    if not isinstance(item, Mapping):
        text = item.replace("\n", " ") if isinstance(item, str) else records.tokens_of(item)
        return Document(default_id, text)
    name, label = item.get("id", item.get("_id")), item.get("label")
    label = label if label is None or isinstance(label, str) else json.dumps(label, default=str)
    name = default_id if name in (None, "") else str(name)
    return Document(_one_line(name), records.text_of(item, text_field, where), label or None)


def _one_line(name: str) -> str:
    """An id must fit on a line of names.txt."""
    return re.sub("[\n\r\0\ufeff\ud800-\udfff]", " ", name)


def _smart(text: str) -> Iterator[Document]:
    """Records start at `.I id`. Their text is the title, `.T`, and the words, `.W`."""
    parts = re.split(r"(?m)^\.I +(\S+) *$", text)[1:]
    for name, record in zip(parts[::2], parts[1::2], strict=True):
        fields = re.split(r"(?m)^\.([A-Z]) *$", record)[1:]
        kept = (body for key, body in zip(fields[::2], fields[1::2], strict=True) if key in "TW")
        yield Document(name, " ".join(" ".join(kept).split()))


def _judgements(source: Any, encoding: str, ids: set[str]) -> dict[str, set[str]]:
    """Rows of query, document and any grade; or TREC's query, round, document and grade."""
    file = source if isinstance(source, files.File) else files.find_one(source)
    listed = tables.arranged(file, roles.JUDGEMENT, encoding)
    rows = [row for _, row in listed if len(row) > 1 and all(row[:2])]
    if file.suffix == ".rel":  # SMART pads with spaces and tabs alike.
        rows = [" ".join(row).split() for row in rows]
    if all(len(row) == 4 for row in rows):  # SMART's have the document second, and two unused.
        second, third = ({row[i] for row in rows} for i in (1, 2))
        if second <= {"0", "Q0"} or (third != {"0"} and len(third & ids) >= len(second & ids)):
            rows = [[query, *rest] for query, _, *rest in rows]
    relevant: dict[str, set[str]] = {}
    for query, document, *rest in (row for row in rows if len(row) > 1):
        if not (len(rest) == 1 and re.fullmatch(_IRRELEVANT, rest[0])):
            relevant.setdefault(query, set()).add(document)
    return relevant
