"""Principal component analysis."""

from ..method import Method, Score
from .settings import PCA

METHOD = Method(
    "pca",
    PCA,
    f"{__name__}.fit:Stages",
    f"{__name__}.model:PCAModel",
    data="An array, table, image folder, vector file or data set's name; by default small digits.",
    scores={"test_squared_error": Score({"test_variance": "the mean row"}, headline=True)},
)
