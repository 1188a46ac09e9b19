"""The figure of a graph's nodes."""

import numpy as np

from ... import figures, search
from ..model import Figures
from .model import NodeModel


def draw(model: NodeModel) -> Figures:
    """A map of the labelled nodes, or of all if hardly any has a label."""
    labelled = np.flatnonzero(model.groups != "")
    rows = labelled if len(labelled) > 2 else np.arange(len(model.groups))
    points = figures.project(search.unit(model.embedding.vectors[rows]))
    names = [model.embedding.names[row] for row in rows] if len(rows) <= 60 else []
    groups = model.groups[rows] if len(labelled) > 2 else None
    return {"map": figures.scatter(points, "Nodes", groups, dict(enumerate(names)))}
