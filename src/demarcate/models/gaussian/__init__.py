"""Linear, quadratic and regularised discriminant analysis."""

from demarcate.models.gaussian.box import box_m
from demarcate.models.gaussian.estimators import LDA, QDA, RDA

__all__ = ["LDA", "QDA", "RDA", "box_m"]
