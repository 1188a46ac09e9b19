"""The stages that score word vectors, however they were learned."""

from typing import TYPE_CHECKING, TypeVar

from ...io.corpus import Corpus
from ...io.questions import Questions
from ...splits import HeldOut
from .. import run
from ..model import Results, S
from . import evaluation

if TYPE_CHECKING:
    from ..pmi.model import PMIModel
    from .model import WordModel

M = TypeVar("M", "WordModel", "PMIModel")


class WordStages(run.Stages[S, M]):
    corpus: Corpus
    held: HeldOut
    benchmarks: Questions

    def questions(self) -> run.Identity:
        return [[repr(part) for part in self.benchmarks if part]]

    def validation(self) -> run.Identity:
        return self.held.targets, self.held.contexts, self.corpus.vocabulary.names

    def score(self, model: M) -> Results:
        valid = evaluation.held_out(
            model.embedding.vectors, self.held, self.corpus.vocabulary.counts
        )
        return {"valid_score": valid, "vocabulary": len(model.embedding)}

    def evaluate(self, model: M) -> M:
        found = evaluation.report(model.embedding.names, model.embedding.vectors, self.benchmarks)
        return model.with_results(found, replacing="_(accuracy|spearman|coverage)$")
