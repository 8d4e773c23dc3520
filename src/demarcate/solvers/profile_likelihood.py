"""The interval for a'x on which the profiled objective stays within a bound of its minimum.

The signed root of twice the rise is close to linear in a'x, and its slope follows from the
gradient at the restricted minimum. Newton's method on it needs few refits; a bracket guards it.
"""

import numpy as np
from scipy.linalg import null_space

from demarcate.arrays import Floats
from demarcate.errors import DemarcateError
from demarcate.solvers.likelihood import Restricted
from demarcate.solvers.logistic import require_converged
from demarcate.solvers.newton import Objective, Point, minimise

_MOST_REFITS = 60


def profile_interval(
    objective: Objective, best: Point, covariance: Floats, contrast: Floats, quantile: float
) -> tuple[float, float]:
    """The limits of `contrast` @ x, where `quantile` is the normal one of the level."""
    estimate, error = contrast @ best.x, np.sqrt(contrast @ covariance @ contrast)
    # One unit along `path` is one standard error, with the other unknowns following to first order.
    path, basis = covariance @ contrast / error, null_space(contrast[None])
    assert best.hessian is not None
    hessian = basis.T @ best.hessian @ basis

    def limit(direction: Floats) -> float:
        inside, outside, distance = 0.0, np.inf, quantile
        bend = np.zeros(basis.shape[1])
        for _ in range(_MOST_REFITS):
            flat = Restricted(objective, best.x + distance * direction, basis)
            if len(bend):
                bend = require_converged(minimise(flat, bend, 1e-6, hessian)).x
            point = objective.evaluate(flat.lift(bend))
            root = np.sqrt(max(2 * (point.value - best.value), 0))
            inside, outside = (distance, outside) if root < quantile else (inside, distance)
            slope = point.gradient @ direction
            following = distance + (quantile - root) * root / slope if slope > 0 else np.inf
            if abs(following - distance) < 1e-4 * distance:
                return float(following)  # which is good to the square of that
            if not inside < following < min(outside, 2 * distance):
                following = min((inside + outside) / 2, 2 * distance)
            distance = following
        raise DemarcateError("A profile interval could not be found. Use interval='wald'.")

    return float(estimate - error * limit(-path)), float(estimate + error * limit(path))
