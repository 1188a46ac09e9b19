"""Latent semantic analysis, from documents to a model that searches them."""

import jax
import numpy as np
from scipy.sparse import csr_array

from ...embedding import Embedding
from ...errors import InputError, require_converged
from ...io import documents
from ...io.examples import Examples
from ...svd import truncated_svd
from ...text import lsa
from ...training import memory
from .. import run, sharing, text
from ..model import Results
from . import evaluation
from .model import LSAModel
from .settings import LSA


class Stages(run.Stages[LSA, LSAModel]):
    def __init__(self, run: run.Run[LSA], data: object) -> None:
        super().__init__(run)
        self.given = documents.counted(data)
        if self.given:
            self._take_counts(self.given)
        else:
            self._read(data)
        self.ids = [document.id for document in self.collection.documents]
        self.judged = evaluation.questions(self.collection, self.counts, self.settings.seed)

    def _take_counts(self, given: Examples) -> None:
        """Every column is a word, so that new rows fit as they are."""
        if self.settings.queries or self.settings.judgements or self.settings.min_count:
            raise InputError("A matrix of counts takes no queries, judgements or min_count.")
        labels = [None] * len(given.x) if given.labels is None else map(str, given.labels)
        found = [documents.Document(i, "", x) for i, x in zip(given.row_names, labels, strict=True)]
        self.collection, self.words = documents.Collection(found, [], {}), given.layout.columns
        self.settings = self.settings.filled(min_count=1, tokenizer="whitespace")
        self.counts: csr_array = given.x.source

    def _read(self, data: object) -> None:
        asked = self.settings
        sources = data, asked.queries, asked.judgements
        options = {"encoding": asked.encoding, "text_field": asked.text_field}
        self.collection = sharing.once(
            lambda: documents.read(*sources, **options), "documents", *sources, *options.values()
        )
        found, n = self.collection.documents, len(self.collection.documents)
        if n < 2:
            raise InputError(f"Found {n} documents; LSA needs several, such as one on each line.")
        self.settings = asked.filled(min_count=1 if n < 200 else 2)
        texts = sharing.once(lambda: [document.text for document in found], "texts", found)
        self.corpus = text.read(texts, self.settings, self.run.folder)
        self.settings = self.settings.filled(tokenizer=text.tokenizer(self.corpus))
        self.words = self.corpus.vocabulary.names
        self.counts = lsa.count(self.corpus.ids, len(self.words))

    def identity(self) -> run.Identity:
        counted = self.given.x.contents() if self.given else [self.corpus.ids]
        return *counted, self.words, self.ids

    def questions(self) -> run.Identity:
        queries, relevant, present = self.judged
        texts = (ascii(q.text if isinstance(q.text, str) else [*map(str, q.text)]) for q in queries)
        sizes = [len(self.collection.queries), *map(len, relevant), *present]
        return (texts, np.array(sizes), *relevant) if queries else ()

    def validation(self) -> run.Identity:
        return *super().validation(), [f"held_out={self.settings.held_out}"]

    def resolve(self) -> LSA:
        most = min(len(self.ids), len(self.words))
        settings = self.settings.filled(
            dim=int(min(300, 2 * len(self.ids) ** 0.5, most)),
            normalize=self.settings.weighting in ("tfidf", "log_entropy"),
        )
        if settings.dim > most:
            raise InputError(f"dim is {settings.dim}; these documents and words allow {most}.")
        return settings

    def train(self) -> LSAModel:
        settings, counts = self.settings, self.counts
        memory.require_for_svd(counts.shape, settings.dim, counts.nnz, remedy=" or max_vocabulary")
        params = self._analyse(counts)
        x = lsa.weigh(counts, params.weights, settings.weighting, settings.normalize)
        vectors = Embedding(self.ids, lsa.documents(params, x, settings.power))
        snippets = [document.snippet() for document in self.collection.documents]
        sizes: Results = {
            "documents": len(self.ids),
            "vocabulary": len(self.words),
            "empty_documents": int(np.count_nonzero(np.diff(counts.indptr) == 0)),
        }
        return LSAModel(settings, self.words, params, vectors, snippets, results=sizes)

    def score(self, model: LSAModel) -> Results:
        return {"valid_score": evaluation.held_out(self.counts, self._analyse, self.settings)}

    def evaluate(self, model: LSAModel) -> LSAModel:
        found = evaluation.retrieval(model, self.counts, self.judged, self.collection)
        return model.with_results(found, replacing="average_precision|^quer|test_overlap")

    def _analyse(self, counts: csr_array) -> lsa.Params:
        """The weights and the factors of those documents alone."""
        settings, weights = self.settings, lsa.word_weights(counts, self.settings.weighting)
        x = lsa.weigh(counts, weights, settings.weighting, settings.normalize)
        x.resize(self.counts.shape)  # Empty rows leave room for `dim`.
        svd = truncated_svd(x, settings.dim, tol=settings.tol, seed=settings.seed)
        require_converged(svd.converged)
        return lsa.Params(weights, *jax.device_get((svd.s, svd.vt.T)))
