"""The figures that runs draw. They have no markup, so a name such as `$x$` stays text."""

from .canvas import Figure
from .kinds import curves, dots, heatmap, pictures, scatter
from .projection import project

__all__ = ["Figure", "curves", "dots", "heatmap", "pictures", "project", "scatter"]
