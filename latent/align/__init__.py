"""Translation by rotating one embedding space into another."""

from .csls import crowding, csls, standing
from .maps import Map, normalize, procrustes, reweighted
from .matching import Pairs, induce
from .self_learning import self_learn, start

__all__ = [
    "Map",
    "Pairs",
    "crowding",
    "csls",
    "induce",
    "normalize",
    "procrustes",
    "reweighted",
    "self_learn",
    "standing",
    "start",
]
