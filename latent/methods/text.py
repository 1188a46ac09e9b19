"""What the methods for text share: reading a corpus."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..io import corpus as corpora
from ..io import vector_folder
from ..settings import Counting
from ..text.vocabulary import BREAK
from . import sharing

if TYPE_CHECKING:
    from .word2vec.settings import Word2Vec

log = logging.getLogger(__name__)


def read(
    data: corpora.Text,
    settings: "Counting | Word2Vec",
    folder: Path | None,
    known: Sequence[str] = (),
) -> corpora.Corpus:
    fields = "tokenizer", "min_count", "max_vocabulary", "encoding", "text_field"
    options = {field: getattr(settings, field) for field in fields}
    corpus = sharing.once(
        lambda: corpora.encode(data, known=known, scratch=folder, **options),
        "corpus",
        data,
        known,
        *options.values(),
    )
    names, counts = corpus.vocabulary
    if folder:  # Now, and not after training.
        vector_folder.require_storable(names)
    log.info(
        f"Read {corpus.tokens:,} tokens. The vocabulary has {len(names):,} words, "
        f"which cover {counts.sum() / corpus.tokens:.1%} of them."
    )
    return corpus


def tokenizer(corpus: corpora.Corpus) -> str:
    """The one that was chosen for it, if none was given."""
    return corpora.tokenizer_of(itertools.compress(*corpus.vocabulary))


def require_contexts(corpus: corpora.Corpus) -> None:
    pieces = (corpus.ids[i : i + 65_537] != BREAK for i in range(0, len(corpus.ids), 65_536))
    if not any((is_word[1:] & is_word[:-1]).any() for is_word in pieces):
        raise InputError("No line has two words of the vocabulary, so no word has a context.")
