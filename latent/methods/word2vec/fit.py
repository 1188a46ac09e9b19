"""word2vec, from text to a trained model."""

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

_USUAL = {"architecture": "skipgram", "tokenizer": None, "export": "input"}
"""Unless a run that is continued had others."""


class Stages(run.Stages[Word2Vec, WordModel]):
    def __init__(self, run: run.Run[Word2Vec], data: corpus.Text) -> None:
        super().__init__(run)
        asked, self.known, self.start = _start(run.requested)
        self.settings = asked.filled(dim=tables.width(asked, asked.dim, self.start))
        self.benchmarks = evaluation.benchmarks(asked.evaluation)
        self.corpus = text.read(data, asked, run.folder, self.known.names)
        text.require_contexts(self.corpus)
        rng = np.random.default_rng(asked.seed)
        self.held = splits.tokens(rng, self.corpus.ids, self.corpus.vocabulary.counts)

    def identity(self) -> run.Identity:
        return self.corpus.ids, self.corpus.vocabulary.names, *tables.given(self.start)

    def resolve(self) -> Word2Vec:
        return job.resolve(self.settings.filled(tokenizer=text.tokenizer(self.corpus)), self.corpus)

    def train(self) -> WordModel:
        settings, (names, counts) = self.settings, self.corpus.vocabulary
        job_of = functools.partial(job.job, self.corpus, self.held.positions, settings=settings)
        params, history = job.learn(self.run, settings, job_of, len(names), self.start)
        counts = counts + np.pad(self.known.counts, (0, len(counts) - len(self.known.counts)))
        results: Results = {
            "train_loss": history[-1]["loss"],
            "tokens": self.corpus.tokens,
            "tokens_per_second": loop.throughput(history, "tokens"),
        }
        return WordModel(settings, Vocabulary(names, counts), params, results=results)

    def score(self, model: WordModel) -> Results:
        return evaluation.scores(model.embedding, self.held, self.benchmarks)


def _start(requested: Word2Vec) -> tuple[Word2Vec, Vocabulary, tables.Start]:
    """The settings that `init_from` implies, its words and its rows. A file has no counts."""
    uncounted, asked = np.zeros(0, np.int64), requested.filled(**_USUAL)
    if not requested.init_from:
        return asked, Vocabulary((), uncounted), (None, None)
    if not runs.holds(requested.init_from, "word2vec"):
        given = Embedding.load(requested.init_from)
        start = word2vec.by_role(asked.architecture, given.vectors, None)
        return asked, Vocabulary(given.names, uncounted), start
    old = load(requested.init_from)
    asked = requested.continuing(old.settings, _USUAL, ())
    by_role = word2vec.by_role(old.settings.architecture, *old.params)
    return asked, old.vocabulary, word2vec.by_role(asked.architecture, *by_role)
