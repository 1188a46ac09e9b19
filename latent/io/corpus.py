"""Encodes text once, as a memory-mapped stream of word ids.

Threads give each block a vocabulary of its own, and these are joined in the order of the text, so
the result does not depend on the threads. Arrow and NumPy do nearly all of it, outside the
interpreter. Memory follows the number of distinct tokens and not the length of the text.
"""

import functools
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

from .. import threads
from ..errors import InputError
from ..text import tokens
from ..text.vocabulary import BREAK, SKIPPED, Vocabulary
from . import datasets, files, records

Text = files.Location | Iterable[str | Sequence[str] | os.PathLike[str]]
"""A file, folder, glob or data set; or lines of text, lists of ready tokens, or `Path`s."""

_LINE_END = "\0"
"""Arrow splits at line ends too, so they travel as a character that text does not hold."""

_SAMPLE = 1 << 16
"""Characters that show whether a text is segmented."""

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
    tokenizer: str | None = None,
    min_count: int | None = None,
    max_vocabulary: int | None = None,
    known: Sequence[str] = (),
    encoding: str = "utf-8",
    text_field: str = "text",
    scratch: files.Location | None = None,
) -> Corpus:
    """Reads `text` in one pass. The ids live in a nameless file in the folder `scratch`.

    `known` words come first in the vocabulary, in their order, however rare they are. With no
    `tokenizer`, it is `segmented` if the opening text is so, and otherwise `prose`.
    """
    lexicon, blocks = _Lexicon(known), _blocks(text, encoding, text_field)
    if tokenizer is None:
        opening = list(itertools.islice(blocks, 1))
        sample = "".join(block[:_SAMPLE] for block in opening if isinstance(block, str))
        tokenizer = "segmented" if tokens.is_segmented(sample) else "prose"
        blocks = itertools.chain(opening, blocks)
    with tempfile.TemporaryFile(dir=scratch) as stream:
        for ids in lexicon.encode(blocks, tokenizer):
            stream.write(ids.data)

        pa.default_memory_pool().release_unused()
        counts, total = lexicon.counts, int(lexicon.counts.sum())
        min_count = min_count or default_min_count(total)
        frequent = len(known) + np.flatnonzero(counts[len(known) :] >= min_count)
        frequent = frequent[pc.sort_indices(lexicon.words(frequent))]
        by_count = frequent[np.argsort(-counts[frequent], kind="stable")]
        chosen = np.concatenate([np.arange(len(known)), by_count])
        chosen = chosen[: max(len(known), max_vocabulary or len(chosen))]
        if np.count_nonzero(counts[chosen]) < 2:
            raise InputError(
                f"The text has {total:,} tokens, and fewer than two words with min_count="
                f"{min_count}. Give more text or lower min_count."
            )
        length = _renumber(stream, chosen, len(counts))
        ids = np.memmap(stream, np.int32, "r", shape=length)
    return Corpus(ids, Vocabulary(lexicon.names(chosen), counts[chosen]), total)


def lookup(
    lines: Iterable[str | Sequence[str]], rows: Mapping[str, int], tokenizer: str
) -> Int[np.ndarray, " stream"]:
    """Lines as a stream of the ids in `rows`. Other words are left out."""
    lexicon = _Lexicon(())
    whole = (line.replace("\n", " ") if isinstance(line, str) else line for line in lines)
    blocks = list(lexicon.encode(_blocks(whole, "", "text"), tokenizer))
    names = lexicon.names(np.arange(len(lexicon.counts)))
    final = np.array([rows.get(name, SKIPPED) for name in names] + [SKIPPED, BREAK], np.int32)
    ids = final[np.concatenate([np.zeros(0, int), *blocks])]
    return ids[ids >= BREAK]


def tokenizer_of(words: Iterable[str]) -> str:
    """The one that `encode` chose for these words, and that finds them in other text."""
    return (
        "segmented"
        if tokens.has_segments(" ".join(itertools.filterfalse(str.isascii, words)))
        else "prose"
    )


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
    if hasattr(text, "tocsr"):
        raise InputError("A matrix has no order of words. Give it to lsa or pmi.")
    items: Iterable[Any] = text.values() if isinstance(text, Mapping) else text
    items = records.of_frame(text, text_field) if hasattr(text, "columns") else items
    for kind, group in itertools.groupby(items, type):
        if issubclass(kind, os.PathLike):
            for path in group:
                yield from _blocks(path, encoding, text_field)
        elif issubclass(kind, Mapping):
            texts = (records.text_of(item, text_field, "A record") for item in group)
            yield from _blocks(texts, encoding, text_field)
        elif issubclass(kind, str):
            yield from _joined(map(str, group))
        else:
            lines = ([*filter(None, records.tokens_of(line)), "\n"] for line in group)
            ready = itertools.chain.from_iterable(lines)
            while block := list(itertools.islice(ready, files.BLOCK // 8)):
                yield block


def _is_file_name(line: object) -> bool:
    return isinstance(line, str) and os.path.isfile(line)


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


def _file_blocks(file: files.File, encoding: str, text_field: str) -> Iterator[str | list[str]]:
    if (found := records.read(file, encoding, text_field)) is not None:
        return _blocks((records.text_of(r.fields, text_field, r.where) for r in found), "", "")
    if file.suffix in records.TABLE_SUFFIXES:
        log.warning(
            f"{file} has no column {text_field!r}, so whole lines are read. See text_field."
        )
    return (block for _, block in files.blocks(file, encoding, whole=" \t\n"))


class _Block(NamedTuple):
    ids: np.ndarray
    """Places in `words`, where "\\n" ends a line and "" is nothing."""
    words: pa.Array
    counts: np.ndarray


class _Lexicon:
    """The words met so far, and their counts. Ids go in order of arrival, after the `known`.

    "" and "\\n" come before them all, and so get the ids `SKIPPED` and `BREAK`.
    """

    def __init__(self, known: Sequence[str]) -> None:
        self._words, self.counts = _binary(["", "\n", *known]), np.zeros(len(known), np.int64)

    def words(self, ids: np.ndarray) -> pa.Array:
        return self._words.take(ids - SKIPPED)

    def names(self, ids: np.ndarray) -> tuple[str, ...]:
        found = self.words(ids).to_numpy(zero_copy_only=False)
        return tuple(word.decode(errors="surrogatepass") for word in found)

    def encode(self, blocks: Iterable[str | list[str]], tokenizer: str) -> Iterator[np.ndarray]:
        """Each block's ids. Joining goes through all the words, so it waits for enough tokens."""
        waiting, size = [], 0
        for block in threads.ahead(functools.partial(_encoded, tokenizer=tokenizer), blocks):
            waiting.append(block)
            if (size := size + len(block.ids) + 1) >= max(files.BLOCK, 16 * len(self._words)):
                yield from self._joined(waiting)
                waiting, size = [], 0
        yield from self._joined(waiting)

    def _joined(self, blocks: list[_Block]) -> Iterator[np.ndarray]:
        parts = [self._words, *(block.words for block in blocks)]
        joined = pa.concat_arrays(parts).dictionary_encode()
        ids = np.split(joined.indices.to_numpy() + SKIPPED, np.cumsum([*map(len, parts)]))[1:-1]
        self._words = joined.dictionary
        self.counts = np.pad(self.counts, (0, len(self._words) + SKIPPED - len(self.counts)))
        for block, own in zip(blocks, ids, strict=True):
            self.counts[own[own >= 0]] += block.counts[own >= 0]
            yield own.take(block.ids)


def _encoded(block: str | list[str], tokenizer: str) -> _Block:
    encoded = (
        _binary(block).dictionary_encode() if isinstance(block, list) else _cut(block, tokenizer)
    )
    ids, words = encoded.indices.to_numpy(), encoded.dictionary.view(pa.large_binary())
    return _Block(ids, words, np.bincount(ids, minlength=len(words)))


def _cut(text: str, tokenizer: str) -> pa.DictionaryArray:
    """The words of raw text. Only the distinct pieces between its spaces are tokenised."""
    marked = text.encode(errors="replace").replace(b"\0", b" ").replace(b"\n", b" \0 ")
    buffers = map(pa.py_buffer, (np.array([0, len(marked)], np.int64), marked))
    pieces = pc.ascii_split_whitespace(pa.LargeStringArray.from_buffers(1, *buffers))
    words = pieces.flatten().dictionary_encode()
    ids, names = words.indices, words.dictionary
    if tokenizer != "whitespace":
        lists = pc.ascii_split_whitespace(_spaced(names, tokenizer))
        words = lists.flatten().dictionary_encode()
        ids = pa.ListArray.from_arrays(lists.offsets, words.indices).take(ids).flatten()
        names = words.dictionary
    names = pc.if_else(pc.equal(names, _LINE_END), "\n", names)
    return pa.DictionaryArray.from_arrays(ids, names, safe=False)


def _spaced(pieces: pa.Array, tokenizer: str) -> pa.Array:
    """Each piece as its words with spaces between. Most need only a table of their characters."""
    _, offsets, data = pieces.buffers()
    folded = pa.py_buffer(_ASCII.take(np.frombuffer(data, np.uint8)))
    spaced = pa.LargeStringArray.from_buffers(len(pieces), offsets, folded)
    is_hard = pc.match_substring(spaced, _HARD)
    cut = tokens.segmented if tokenizer == "segmented" else tokens.prose
    hard = " ".join(cut("\n".join([*pieces.filter(is_hard).to_pylist(), ""])))
    spelled = pa.array(hard.split("\n")[:-1], pa.large_string())
    return pc.ascii_trim_whitespace(pc.replace_with_mask(spaced, is_hard, spelled))


def _folded(character: str) -> str:
    """What an ASCII character is in a word; a space if it parts words; or else `_HARD`."""
    alone, within = tokens.prose(character), tokens.prose(f"a{character}a")
    return alone[0] if alone else " " if len(within) == 2 else _HARD


_HARD = "?"
_ASCII = np.frombuffer(
    "".join(["\0", *map(_folded, map(chr, range(1, 128))), _HARD * 128]).encode(), np.uint8
)


def _binary(words: Sequence[str]) -> pa.Array:
    """Python's strings may hold half a surrogate pair, which Arrow's may not."""
    try:
        return pa.array(words, pa.large_binary())
    except UnicodeEncodeError:
        return pa.array([word.encode(errors="surrogatepass") for word in words], pa.large_binary())


def _renumber(stream: IO[bytes], chosen: np.ndarray, words: int) -> int:
    """Rewrites the stream in place with the final ids, and returns its new length."""
    final = np.full(words + 2, SKIPPED, np.int32)
    final[chosen], final[BREAK] = np.arange(len(chosen)), BREAK
    end, length = stream.tell(), 0

    def read(start: int) -> bytes:
        stream.seek(start)
        return stream.read(files.BLOCK)

    def renumbered(data: bytes) -> np.ndarray:
        ids = final.take(np.frombuffer(data, np.int32))
        return ids[ids != SKIPPED]

    for ids in threads.ahead(renumbered, map(read, range(0, end, files.BLOCK))):
        stream.seek(4 * length)
        stream.write(ids.data)
        length += len(ids)
    stream.truncate()
    stream.flush()
    return length
