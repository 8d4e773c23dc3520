"""Cyclic coordinate descent on a quadratic with an L1 penalty.

Both kernels move x to the minimum of  g'(x - x0) + (x - x0)' H (x - x0) / 2
+ sum(l1 |x| + l2 x^2 / 2), from x = x0. They stop when no coordinate gains more than
`tolerance`, and between full sweeps they visit only the coordinates that are not 0.
"""

import numpy as np

from demarcate.arrays import Codes, Floats, Indices
from demarcate.kernels.compile import helper, kernel


@helper
def _move(value: float, slope: float, curvature: float, l1: float, l2: float) -> float:
    """The step to one coordinate's minimum."""
    pull = curvature * value - slope
    if abs(pull) <= l1 or curvature + l2 <= 0:
        return -value if l1 > 0 else 0.0
    return (pull - l1 if pull > 0 else pull + l1) / (curvature + l2) - value


@kernel
def descend_on_gram(
    x: Floats, slope: Floats, hessian: Floats, l1: Floats, l2: Floats, tolerance: float, sweeps: int
) -> bool:
    """With H given whole. `slope` starts as g and follows x. Returns whether it converged."""
    visit_all = True
    for _ in range(sweeps):
        gain = 0.0
        for j in range(len(x)):
            if visit_all or x[j] != 0:
                step = _move(x[j], slope[j], hessian[j, j], l1[j], l2[j])
                if step != 0:
                    x[j] += step
                    gain = max(gain, (hessian[j, j] + l2[j]) * step * step)
                    for other in range(len(x)):
                        slope[other] += step * hessian[j, other]
        if gain <= tolerance and visit_all:
            return True
        visit_all = gain <= tolerance
    return False


@kernel
def descend_on_columns(
    x: Floats,
    slope: Floats,
    design: tuple[Indices, Codes, Floats],
    weights: Floats,
    probabilities: Floats,
    l1: Floats,
    l2: Floats,
    tolerance: float,
    sweeps: int,
) -> None:
    """With H the logistic Hessian, implied by the compressed columns of the design matrix.

    `x` and `slope` are (classes, columns), and `probabilities` is (classes, rows).
    """
    starts, rows, values = design
    n_classes, width = x.shape
    change = np.zeros(probabilities.shape)  # of each score
    mean_change = np.zeros(len(weights))  # of a row's scores, weighted by its probabilities
    curvature = np.zeros(x.shape)
    for k in range(n_classes):
        for j in range(width):
            for entry in range(starts[j], starts[j + 1]):
                p = probabilities[k, rows[entry]]
                curvature[k, j] += weights[rows[entry]] * p * (1 - p) * values[entry] ** 2
    visit_all = True
    for _ in range(sweeps):
        gain = 0.0
        for k in range(n_classes):
            chance, own = probabilities[k], change[k]
            for j in range(width):
                if not visit_all and x[k, j] == 0:
                    continue
                total, entries = slope[k, j], range(np.uint64(starts[j]), np.uint64(starts[j + 1]))
                for entry in entries:
                    i = np.uint32(rows[entry])
                    total += values[entry] * weights[i] * chance[i] * (own[i] - mean_change[i])
                step = _move(x[k, j], total, curvature[k, j], l1[j], l2[j])
                if step != 0:
                    x[k, j] += step
                    gain = max(gain, (curvature[k, j] + l2[j]) * step * step)
                    for entry in entries:
                        i = np.uint32(rows[entry])
                        own[i] += step * values[entry]
                        mean_change[i] += step * values[entry] * chance[i]
        if gain <= tolerance and visit_all:
            return
        visit_all = gain <= tolerance
