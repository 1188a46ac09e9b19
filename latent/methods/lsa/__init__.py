"""Latent semantic analysis."""

from ..method import Map, Method, Score
from .settings import LSA

METHOD = Method(
    "lsa",
    LSA,
    f"{__name__}.fit:Stages",
    f"{__name__}.model:LSAModel",
    data="Lines, JSON Lines, a table, a folder of files, a SMART collection or a data set's name; "
    "by default the installed packages' docstrings.",
    scores={
        "mean_average_precision": Score(
            {"term_matching_mean_average_precision": "term matching"},
            "query_coverage",
            headline=True,
        )
    },
    # Words and documents are not to be compared by cosine, so each have their own.
    maps=(
        Map("Words"),
        Map("Documents", {"": "documents"}, notes=lambda run, _: run.extra("snippets.json", list)),
    ),
    query=f"{__name__}.query:QUERY",
)
