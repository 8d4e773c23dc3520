"""From class scores to probabilities, and from probabilities to the least costly class."""

import numpy as np

from demarcate.arrays import Codes, Floats, Indices
from demarcate.kernels.compile import kernel
from demarcate.kernels.elementary import softmax
from demarcate.kernels.tiles import TILE

_TIE = 1e-12  # risks this close, relatively, differ only by rounding


@kernel
def posterior(scores: Floats, shift: Floats, out: Floats) -> None:
    """out (rows, classes) = the softmax of scores (classes, rows) + shift."""
    n_classes, n_rows = scores.shape
    size = min(TILE, n_rows)
    part, work = np.empty((n_classes, size)), np.empty((2, size))
    for start in range(0, n_rows, TILE):
        count = min(TILE, n_rows - start)
        for k in range(n_classes):
            source = scores[k, start:]
            for i in range(count):
                part[k, i] = source[i] + shift[k]
        softmax(part, count, work[0], work[1])
        target = out[start:]
        for i in range(count):
            for k in range(n_classes):
                target[i, k] = part[k, i]


@kernel
def least_risk(risks: Floats, preference: Indices, out: Codes) -> None:
    """out[i] = the class of least risks[i]; among tied ones, the first in `preference`."""
    for i in range(len(risks)):
        least = np.inf
        for k in range(risks.shape[1]):
            least = risks[i, k] if risks[i, k] < least else least
        limit, best = least + _TIE * abs(least), 0
        for place in range(len(preference) - 1, -1, -1):
            best = preference[place] if risks[i, preference[place]] <= limit else best
        out[i] = best
