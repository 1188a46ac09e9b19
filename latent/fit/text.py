"""What the calls that learn word vectors share: their corpus, and their evaluation."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..embedding import Embedding
from ..errors import InputError
from ..io import corpus as corpora
from ..io import datasets, files, questions, vector_folder
from ..methods import sharing
from ..methods.word2vec import evaluation as words
from ..text.epochs import HeldOut
from ..text.vocabulary import BREAK
from .trained import Results

log = logging.getLogger(__name__)


def read(
    data: corpora.Text, settings: Any, folder: Path | None, known: Sequence[str] = ()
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


def require_contexts(corpus: corpora.Corpus) -> None:
    pieces = (corpus.ids[i : i + 65_537] != BREAK for i in range(0, len(corpus.ids), 65_536))
    if not any((is_word[1:] & is_word[:-1]).any() for is_word in pieces):
        raise InputError("No line has two words of the vocabulary, so no word has a context.")


def exam(evaluation: str | None) -> questions.Questions:
    """Only faulty files that the user asked for stop a run."""
    at_hand, found = datasets.root() / "word-eval", []
    try:
        if evaluation is None and at_hand.exists():
            return questions.read(files.find(at_hand))
        found = datasets.find(evaluation) if evaluation else []
    except InputError as error:
        log.warning("Going on without evaluation. %s", error)
    return questions.read(found)


def scores(embedding: Embedding, held: HeldOut, asked: questions.Questions) -> Results:
    return {
        "valid_score": words.held_out(embedding.vectors, held.targets, held.contexts),
        "vocabulary": len(embedding),
        **words.report(embedding.names, embedding.vectors, asked),
    }
