"""Encodes text once, as a memory-mapped stream of word ids.

Memory follows the number of distinct tokens and not the length of the text. Only a block's
distinct pieces reach Python; Arrow and NumPy handle their occurrences.
"""

import collections
import itertools
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from ..errors import InputError
from ..text import tokens, vocabulary
from ..text.vocabulary import BREAK, Vocabulary
from . import datasets, files, records

Text = files.Location | Iterable[str | Sequence[str] | os.PathLike[str]]
"""A file, folder, glob or data set; or lines of text, lists of ready tokens, or `Path`s."""

log = logging.getLogger(__name__)


class Corpus(NamedTuple):
    ids: Int[np.ndarray, " stream"]
    """Word ids, with `BREAK` after each line. Words outside the vocabulary are left out."""
    vocabulary: Vocabulary
    tokens: int
    """How many tokens the text had, counting those left out."""


def encode(
    text: Text,
    *,
    tokenizer: str = "prose",
    min_count: int | None = None,
    max_vocabulary: int | None = None,
    known: Sequence[str] = (),
    encoding: str = "utf-8",
    text_field: str = "text",
    scratch: files.Location | None = None,
) -> Corpus:
    """Reads `text` in one pass. The ids live in a nameless file in the folder `scratch`.

    `known` words come first in the vocabulary, in their order, however rare they are.
    """
    index: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    index["\n"] = BREAK
    known_ids = np.array([index[name] for name in known], int)
    counts = np.zeros(len(known), np.int64)
    with tempfile.TemporaryFile(dir=scratch) as stream:
        for block in _blocks(text, encoding, text_field):
            ids = _encode_block(block, tokenizer, index)
            counts = np.pad(counts, (0, len(index) - 1 - len(counts)))
            counts += np.bincount(ids + 1, minlength=len(index))[1:]
            stream.write(ids.data)

        names, total = list(index)[1:], int(counts.sum())
        min_count = min_count or default_min_count(total)
        chosen = vocabulary.select(names, counts, min_count)
        chosen = np.concatenate([known_ids, chosen[chosen >= len(known)]])
        chosen = chosen[: max(len(known), max_vocabulary or len(chosen))]
        if np.count_nonzero(counts[chosen]) < 2:
            raise InputError(
                f"The text has {total:,} tokens, and fewer than two words with min_count="
                f"{min_count}. Give more text or lower min_count."
            )
        length = _renumber(stream, chosen, len(names))
        ids = np.memmap(stream, np.int32, "r", shape=length)
    return Corpus(ids, Vocabulary(tuple(names[i] for i in chosen), counts[chosen]), total)


def lookup(
    lines: Iterable[str | Sequence[str]], rows: Mapping[str, int], tokenizer: str
) -> Int[np.ndarray, " stream"]:
    """Lines as a stream of the ids in `rows`. Other words are left out."""
    index: dict[str, int] = collections.defaultdict(itertools.count().__next__, {"\n": BREAK})
    whole = (line.replace("\n", " ") if isinstance(line, str) else line for line in lines)
    blocks = [_encode_block(block, tokenizer, index) for block in _blocks(whole, "", "text")]
    final = np.array([rows.get(word, BREAK - 1) for word in list(index)[1:]] + [BREAK], np.int32)
    ids = final[np.concatenate([np.zeros(0, int), *blocks])]
    return ids[ids >= BREAK]


def default_min_count(tokens: int) -> int:
    """A small corpus cannot spare its rare words."""
    return 1 if tokens < 10_000 else 3 if tokens < 1_000_000 else 5


def _blocks(text: Text, encoding: str, text_field: str) -> Iterator[str | list[str]]:
    """Blocks of raw text, or of ready tokens in which "\\n" ends a line."""
    if isinstance(text, str | os.PathLike):
        for file in datasets.find(text):
            yield from _file_blocks(file, encoding, text_field)
        return
    if isinstance(text, list | tuple) and text and all(map(_is_file_name, text)):
        raise InputError(
            "These strings name files. Pass them as pathlib.Path objects to read them."
        )
    items: Iterable[Any] = text
    for kind, group in itertools.groupby(items, type):
        if issubclass(kind, os.PathLike):
            for path in group:
                yield from _blocks(path, encoding, text_field)
        elif issubclass(kind, Mapping):
            yield from _joined(records.text_of(item, text_field, "A record") for item in group)
        elif issubclass(kind, str):
            yield from _joined(group)
        else:
            ready = itertools.chain.from_iterable(map(_ready_line, group))
            while block := list(itertools.islice(ready, files.BLOCK // 8)):
                yield block


def _is_file_name(line: object) -> bool:
    return isinstance(line, str) and os.path.isfile(line)


def _ready_line(line: Any) -> list[str]:
    try:
        words = [*line]
        if "\n" not in "".join(words):
            return [*filter(None, words), "\n"]
    except TypeError:
        pass
    raise InputError(f"A line must be a string, or strings with no line break: {line!r:.60}")


def _joined(lines: Iterable[str]) -> Iterator[str]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        size += len(line) + 1
        if size >= files.BLOCK:
            yield "\n".join(block) + "\n"
            block, size = [], 0
    if block:
        yield "\n".join(block) + "\n"


def _file_blocks(file: files.File, encoding: str, text_field: str) -> Iterator[str]:
    if (found := records.read(file, encoding, text_field)) is not None:
        return _joined(records.text_of(r.fields, text_field, r.where) for r in found)
    if file.suffix in records.TABLE_SUFFIXES:
        log.warning(
            f"{file} has no column {text_field!r}, so whole lines are read. See text_field."
        )
    return (block for _, block in files.blocks(file, encoding, whole=" \t\n"))


def _encode_block(block: str | list[str], tokenizer: str, index: dict[str, int]) -> np.ndarray:
    """Ids in order of first appearance, which `index` hands out."""

    def numbered(words: list[str]) -> np.ndarray:
        return np.fromiter(map(index.__getitem__, words), np.int32, len(words))

    if isinstance(block, list):
        return numbered(block)
    # Arrow splits at line ends too, so they travel as a character that text does not hold.
    marked = block.encode(errors="replace").replace(b"\0", b" ").replace(b"\n", b" \0 ").strip()
    pieces = pc.ascii_split_whitespace(pa.array([marked], pa.large_string())).flatten()
    pieces = pieces.dictionary_encode()
    distinct = pieces.dictionary.to_pylist()
    if tokenizer == "prose":
        words = tokens.prose("\n".join(distinct) + "\n")
    else:
        words = [word for piece in distinct for word in (piece.strip("\0"), "\n") if word]
    ids = numbered(words)
    ends = np.flatnonzero(ids == BREAK)
    # Each piece is now its words and a BREAK, which only a real line end keeps.
    stays = ids != BREAK
    if "\0" in distinct:
        stays[ends[distinct.index("\0")]] = True
    offsets = np.concatenate([[0], np.cumsum(stays)[ends]])
    return pa.LargeListArray.from_arrays(offsets, ids[stays]).take(pieces.indices).values.to_numpy()


def _renumber(stream: IO[bytes], chosen: np.ndarray, words: int) -> int:
    """Rewrites the stream in place with the final ids, and returns its new length."""
    dropped = BREAK - 1
    final = np.full(words + 1, dropped, np.int32)
    final[chosen], final[BREAK] = np.arange(len(chosen)), BREAK
    end, length = stream.tell(), 0
    for start in range(0, end, files.BLOCK):
        stream.seek(start)
        ids = final.take(np.frombuffer(stream.read(files.BLOCK), np.int32))
        ids = ids[ids != dropped]
        stream.seek(4 * length)
        stream.write(ids.data)
        length += len(ids)
    stream.truncate()
    stream.flush()
    return length
