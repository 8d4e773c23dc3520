"""Minimise the weighted sum of squares of (class indicator - b' z), for each class.

The normal equations need only class moments: b = covariance^-1 share (class mean - mean).
"""

import numpy as np

from demarcate.arrays import Floats, Indices
from demarcate.solvers.moments import ClassMoments
from demarcate.solvers.redundancy import correlations, is_regular


def indicator_regression(moments: ClassMoments, kept: Indices, shares: Floats) -> Floats:
    """Coefficients (classes, columns), with the classes reweighted to `shares`."""
    mixed = ClassMoments(
        shares, moments.means, moments.scatter * (shares / moments.weights)[:, None, None]
    )
    covariance = mixed.total[np.ix_(kept, kept)]
    spread, correlation = np.sqrt(np.diag(covariance)), correlations(covariance)
    targets = shares[:, None] * (mixed.means - mixed.mean)[:, kept] / spread
    coefficients = np.zeros_like(moments.means)
    if is_regular(correlation):
        coefficients[:, kept] = np.linalg.solve(correlation, targets.T).T / spread
    else:
        coefficients[:, kept] = (
            targets @ np.linalg.pinv(correlation, 1e-11, hermitian=True) / spread
        )
    coefficients[:, 0] = shares - coefficients @ mixed.mean
    return coefficients
