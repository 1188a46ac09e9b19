"""word2vec, from text to a trained model."""

import dataclasses
import functools

import numpy as np

from ... import splits
from ...embedding import Embedding
from ...io import corpus, runs
from ...text import word2vec
from ...text.vocabulary import Vocabulary
from ...training import loop
from .. import run, tables, text
from ..model import Results, load
from . import evaluation, job
from .model import WordModel
from .settings import Word2Vec
from .stages import WordStages

_USUAL = {"architecture": "skipgram", "tokenizer": None, "export": "input"}
"""Unless a run that is continued had others."""


class Stages(WordStages[Word2Vec, WordModel]):
    def __init__(self, run: run.Run[Word2Vec], data: corpus.Text) -> None:
        super().__init__(run)
        asked, self.known, self.start, earlier = _start(run.requested)
        self.settings = asked.filled(dim=tables.width(asked, asked.dim, self.start), refit=True)
        self.benchmarks = evaluation.benchmarks(asked.evaluation)
        self.corpus = text.read(data, asked, run.folder, self.known.names)
        text.require_contexts(self.corpus)
        ids, counts, known = self.corpus.ids, self.corpus.vocabulary.counts, len(self.known.names)
        self.held, seen = splits.tokens(ids, counts, asked.held_out, known, earlier)
        seen = seen if self.settings.refit else seen.without(self.held.hashes)
        self.seen = seen.joined(earlier) if known else seen
        if run.is_first_format:
            self.held = splits.tokens_of_format_1(asked.seed, ids, counts)
            self.seen = splits.SeenText()

    def identity(self) -> run.Identity:
        return self.corpus.ids, self.corpus.vocabulary.names, *tables.given(self.start)

    def resolve(self) -> Word2Vec:
        return job.resolve(self.settings.filled(tokenizer=text.tokenizer(self.corpus)), self.corpus)

    def train(self) -> WordModel:
        settings, (names, counts) = self.settings, self.corpus.vocabulary
        job_of = functools.partial(job.job, self.corpus, self.held.positions, settings=settings)
        self.job, state = job.prepare(settings, job_of, len(names), self.start)
        self.state, history = job.descend(self.run, self.job, state)
        counts = counts + np.pad(self.known.counts, (0, len(counts) - len(self.known.counts)))
        results: Results = {
            "train_loss": history[-1]["loss"],
            "tokens": self.corpus.tokens,
            "tokens_per_second": loop.throughput(history, "tokens"),
        }
        vocabulary = Vocabulary(names, counts)
        return WordModel(settings, vocabulary, self._params(), self.seen, results=results)

    def refit(self, model: WordModel) -> WordModel:
        if not (self.settings.refit and len(self.held.positions)):
            return model
        brief = job.refitting(self.job, self.corpus, self.held.positions, self.settings)
        self.state, _ = job.descend(self.run, brief, self.state)
        return dataclasses.replace(model, params=self._params())

    def _params(self) -> word2vec.Params:
        words = len(self.corpus.vocabulary.names)
        return tables.to_host(self.state.params, words, words)


def _start(requested: Word2Vec) -> tuple[Word2Vec, Vocabulary, tables.Start, splits.SeenText]:
    """The settings that `init_from` implies, and its words, rows and text. A file has no counts."""
    uncounted, asked = np.zeros(0, np.int64), requested.filled(**_USUAL)
    if not requested.init_from:
        return asked, Vocabulary((), uncounted), (None, None), splits.SeenText()
    if not runs.holds(requested.init_from, "word2vec"):
        given = Embedding.load(requested.init_from)
        start = word2vec.by_role(asked.architecture, given.vectors, None)
        return asked, Vocabulary(given.names, uncounted), start, splits.SeenText()
    old = load(requested.init_from)
    asked = requested.continuing(old.settings, _USUAL, ())
    by_role = word2vec.by_role(old.settings.architecture, *old.params)
    seen = old.seen if asked.tokenizer == old.settings.tokenizer else splits.SeenText()
    return asked, old.vocabulary, word2vec.by_role(asked.architecture, *by_role), seen
