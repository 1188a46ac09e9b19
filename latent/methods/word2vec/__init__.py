"""Skip-gram and CBOW."""

from ..method import Method, Score
from .settings import Word2Vec

METHOD = Method(
    "word2vec",
    Word2Vec,
    f"{__name__}.fit:Stages",
    f"{__name__}.model:WordModel",
    data="A text file, folder, glob or data set's name; by default the installed packages' "
    "docstrings.",
    scores={"analogy_accuracy": Score(headline=True)},
)
