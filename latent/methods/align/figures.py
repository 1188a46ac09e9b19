"""The figure of two spaces in one."""

import numpy as np

from ... import figures
from ..model import Figures
from .model import SIDES, AlignModel


def draw(model: AlignModel) -> Figures:
    x, y = model.source.vectors[:2000], model.target.vectors[:2000]
    shown = np.unique(np.geomspace(max(1, len(x) / 20), len(x), 14).astype(int)) - 1
    partners = [model.dictionary[row][1] for row in shown]
    both = np.vstack([x, y, model.target[partners]])
    names = {int(row): model.source.names[row] for row in shown}
    names |= dict(enumerate(partners, len(x) + len(y)))
    groups = np.where(np.arange(len(both)) < len(x), *SIDES)
    return {"map": figures.scatter(figures.project(both), "Both spaces", groups, names)}
