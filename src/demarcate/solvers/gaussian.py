"""Normal class densities as scores of a row z, and Fisher's coordinates.

Class k scores  log w_k - (z - m_k)' S_k^-1 (z - m_k) / 2 - log det S_k / 2.  With a common S,
the part that is quadratic in z is the same for all classes and is dropped.
"""

import numpy as np

from demarcate.arrays import Floats
from demarcate.solvers.shapes import FullShape, Shape, pulls


def canonical_axes(shape: Shape, means: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Fisher's coordinates as lines (coordinates, columns), and each one's between-class variance.

    They maximise that variance in turn, at unit variance within classes, and have mean 0.
    """
    centre = shares @ means
    offsets = (means - centre) * np.sqrt(shares)[:, None]
    solved = shape.solve(0, offsets)
    variances, mixtures = np.linalg.eigh(offsets @ solved.T)
    order = np.flatnonzero(variances > 1e-12 * variances.max(initial=0))[::-1][: len(means) - 1]
    lines = (mixtures[:, order] / np.sqrt(variances[order])).T @ solved
    lines *= np.sign(np.take_along_axis(lines, np.abs(lines).round(9).argmax(axis=1)[:, None], 1))
    lines[:, 0] = -lines @ centre
    return lines, variances[order]


def linear_scores(shape: Shape, means: Floats, shares: Floats, rank: int | None) -> Floats:
    """Coefficients (classes, columns) under a common covariance, within `rank` coordinates."""
    centre = shares @ means
    offsets = means - centre
    if rank is None:
        lines = shape.solve(0, offsets)
    else:
        axes = canonical_axes(shape, means, shares)[0][:rank]
        axes[:, 0] = 0
        lines = offsets @ axes.T @ axes
    lines[:, 0] = np.log(shares) - (lines * (offsets / 2 + centre)).sum(axis=1)
    return lines


def quadratic_scores(shape: Shape, means: Floats, shares: Floats) -> Floats:
    """Whole quadratic forms for full matrices. Otherwise lines, which lack -quadratic / 2."""
    lines = pulls(shape, means)
    lines[:, 0] += np.log(shares) - [shape.log_determinant(k) / 2 for k in range(len(shape))]
    if not isinstance(shape, FullShape):
        return lines
    forms = shape.forms / -2
    forms[:, :, 0] += lines  # z[0] is 1
    return forms
