"""node2vec and NetMF, which embed a plain graph."""

from ..method import Method, Score
from .settings import NetMF, Node2Vec

_LINKS = {"cosine_link_auc": "plain cosine", "common_neighbours_link_auc": "common neighbours"}

NODE2VEC = Method(
    "node2vec",
    Node2Vec,
    f"{__name__}.node2vec:Stages",
    f"{__name__}.model:NodeModel",
    data="A file of edges, a folder with labels too, or a data set's name; by default a made-up "
    "one.",
    extras=("labels",),
    scores={
        "link_auc": Score(_LINKS, headline=True),
        "micro_f1": Score(coverage="label_coverage", headline=True),
        "macro_f1": Score(coverage="label_coverage", headline=True),
    },
)
NETMF = NODE2VEC._replace(name="netmf", settings=NetMF, stages=f"{__name__}.netmf:Stages")
