"""Find the columns that are constant, or are linear combinations of earlier ones.

A Cholesky factorisation of the correlation matrix takes the columns in turn. Its pivot is the
share of a column's variance that the columns kept so far leave unexplained.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from demarcate.arrays import Floats, Indices

UNEXPLAINED = 1e-11  # a smaller share is within the rounding error of the cross-products


@dataclass(frozen=True)
class Selection:
    kept: Indices  # ascending, from the intercept
    constant: Indices
    redundant: dict[int, Indices]  # with the kept columns that determine each


def select_columns(scatter: Floats, priority: Indices) -> Selection:
    """Choose among the columns in `priority`, preferring earlier ones. Column 0 is always kept."""
    order = priority[priority > 0]
    varies = np.diag(scatter)[order] > 0
    constant, order = order[~varies], order[varies]
    correlation = correlations(scatter[np.ix_(order, order)])
    if is_regular(correlation):
        return Selection(np.sort(np.append(order, 0)), constant, {})
    factor, pivots = np.zeros_like(correlation), list[int]()
    for j in range(len(order)):
        rank = len(pivots)
        remainder = correlation[j:, j] - factor[j:, :rank] @ factor[j, :rank]
        if remainder[0] > UNEXPLAINED:
            factor[j:, rank] = remainder / np.sqrt(remainder[0])
            pivots.append(j)
    rank, dropped = len(pivots), np.setdiff1d(np.arange(len(order)), pivots)
    shares = solve_triangular(factor[pivots, :rank].T, factor[dropped, :rank].T)
    redundant = {
        int(order[j]): order[pivots][np.abs(share) > 1e-5]
        for j, share in zip(dropped, shares.T, strict=True)
    }
    return Selection(np.sort(np.append(order[pivots], 0)), constant, redundant)


def correlations(covariance: Floats) -> Floats:
    """The matrix scaled to a unit diagonal. A row of zeros stays so."""
    spread = np.sqrt(np.diag(covariance))
    spread = np.where(spread > 0, spread, 1)
    return covariance / spread / spread[:, None]


def is_regular(correlation: Floats) -> bool:
    """Does every column have some variance that the others do not explain?"""
    if not len(correlation):
        return True
    factor, failed = lapack.dpotrf(correlation, lower=True)
    return not failed and bool(np.diag(factor).min() ** 2 > UNEXPLAINED)
