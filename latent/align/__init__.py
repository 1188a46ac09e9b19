"""Translation by rotating one embedding space into another."""

from ..search import csls
from .hubs import crowding, standing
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
