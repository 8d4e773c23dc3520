"""Decide whether the classes are separated, so that the likelihood has no maximum.

They are if some coefficients b, not all 0, give every row's own class a score no lower than any
other class's (Albert and Anderson 1984). One column can be checked from its range in each class.
In general it is the linear programme

    maximise the sum of all margins (b_own - b_other)' z,  with every margin >= 0 and |b| <= 1,

whose optimum is 0 unless the classes are separated. Only violated rows become constraints.
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from demarcate.arrays import Floats, Indices, Mask
from demarcate.data.blocks import Block, RowBlocks
from demarcate.errors import DemarcateError
from demarcate.kernels.ranges import class_ranges
from demarcate.solvers.likelihood import Likelihood
from demarcate.solvers.moments import class_moments
from demarcate.solvers.newton import Solution

_VIOLATION = 1e-9  # of a margin, where the largest coefficient moves a score by 1
_ROUNDING = 1e-13
_FEW_COLUMNS = (2, 3, 4, 6, 9)


def separating_columns(blocks: RowBlocks, kept: Indices) -> Indices:
    """The columns with a cut that has some classes wholly on one side, and the rest beyond."""

    def of_block(block: Block) -> Floats:
        shape = block.width, blocks.n_classes
        lows, highs = np.full(shape, np.inf), np.full(shape, -np.inf)
        counts = np.zeros(shape, np.int64)
        class_ranges(block.columns, block.rows, block.labels, lows, highs, counts)
        has_zeros = counts < counts[0]
        has_zeros[: block.dense_width] = False
        return np.minimum([lows, -highs], np.where(has_zeros, 0, np.inf))

    candidates = kept[1:]
    lows, negated_highs = blocks.reduce(of_block, lambda a, b: np.minimum(a, b))[:, candidates]
    order = np.lexsort((-negated_highs, lows))
    lows, highs = np.take_along_axis(np.array([lows, -negated_highs]), order[None], axis=2)
    cuts = np.maximum.accumulate(highs, axis=1)[:, :-1] <= lows[:, 1:]
    return candidates.compress(cuts.any(axis=1))


def separating_references(blocks: RowBlocks, references: Mapping[str, Indices]) -> list[str]:
    """The reference levels that some class never shows. They have no column of their own."""
    names = list(references)
    if not names:
        return []
    others = np.zeros((len(names), blocks.width))
    for line, columns in zip(others, references.values(), strict=True):
        line[columns] = 1

    def seen(block: Block) -> Mask:
        found = np.zeros((len(names), blocks.n_classes), bool)
        level, row = np.nonzero(block.scores(others) == 0)
        found[level, block.row_labels[row]] = True
        return found

    in_class = blocks.reduce(seen, lambda a, b: a | b)
    return [name for name, found in zip(names, in_class, strict=True) if not found.all()]


def separating_combination(likelihood: Likelihood, stalled: Solution) -> Indices:
    """A few columns that separate together, or none. `stalled` suggests where to look first."""
    kept, blocks = likelihood.kept, likelihood.blocks
    pull = np.abs(stalled.step * likelihood.units).reshape(likelihood.free, -1).max(axis=0)
    ranked = kept[1:][np.argsort(-pull[1:], kind="stable")]
    for size in (*(size for size in _FEW_COLUMNS if size < len(ranked)), len(ranked)):
        if size == len(ranked) and _least_margin(blocks, likelihood.coefficients(stalled.x)) > 0:
            return ranked
        chosen = np.sort(np.append(ranked[:size], 0))
        direction = _separating_direction(blocks.select(chosen), likelihood.reach[chosen])
        if direction is not None:
            used = chosen[np.abs(direction).max(axis=0) > 1e3 * _VIOLATION]
            return ranked[np.isin(ranked, used)]
    return kept[:0]


def _margins(block: Block, coefficients: Floats) -> Floats:
    """Each row's own score less each class's, as (classes, rows). Against itself it is inf."""
    scores, own = block.scores(coefficients), (block.row_labels, np.arange(len(block.rows)))
    margins = scores[own] - scores
    margins[own] = np.inf
    return np.asarray(margins)


def _least_margin(blocks: RowBlocks, coefficients: Floats) -> float:
    return blocks.reduce(lambda block: float(_margins(block, coefficients).min()), min)


def _separating_direction(blocks: RowBlocks, reach: Floats) -> Floats | None:
    """The programme's solution (classes, columns) for columns scaled by `reach`, if it is not 0."""
    from scipy.optimize import linprog

    n_classes, width = blocks.n_classes, blocks.width
    size = (n_classes - 1) * width
    moments = class_moments(blocks, "none")
    sums = moments.means * (moments.weights / moments.weights.sum())[:, None] / reach
    gains = (n_classes * sums - sums.sum(axis=0))[:-1].ravel()
    if not gains.any():
        return None
    constraints = sparse.csr_array((0, size))
    while True:
        result = linprog(
            -gains / np.abs(gains).max(),
            A_ub=-constraints,
            b_ub=np.zeros(constraints.shape[0]),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": _VIOLATION / 10},
        )
        if not result.success:
            raise DemarcateError(f"The check for separation failed ({result.message}). Use l2.")
        # The constraints form a cone, so any optimum above 0 lies on the bounds.
        if np.abs(result.x).max() < 0.5 or result.fun >= 0:
            return None
        direction = np.append(result.x, np.zeros(width)).reshape(n_classes, width)
        violated = _worst_violations(blocks, direction / reach, 2 * size + 20) / np.tile(
            reach, n_classes
        )
        violated = violated[violated @ direction.ravel() < -_VIOLATION]
        if not len(violated):
            # The programme's tolerance could hide a real overlap, so confirm it to rounding.
            return direction if _least_margin(blocks, direction / reach) > -_ROUNDING else None
        constraints = sparse.vstack([constraints, sparse.csr_array(violated[:, :size])], "csr")


def _worst_violations(blocks: RowBlocks, coefficients: Floats, most: int) -> Floats:
    """The lowest margins, as distinct linear functions of all classes' coefficients."""

    def lowest(functions: Floats) -> Floats:
        _, distinct = np.unique(functions @ coefficients.ravel(), return_index=True)
        return functions[distinct[:most]]

    def of_block(block: Block) -> Floats:
        margins = _margins(block, coefficients)
        worst = margins.min(axis=0)
        negative = np.flatnonzero(worst < 0)
        rows = np.sort(negative[np.unique(worst[negative], return_index=True)[1][:most]])
        functions = np.zeros((len(rows), *coefficients.shape))
        part, each = block.subset(rows), np.arange(len(rows))
        functions[each, part.row_labels] = part.to_array()
        functions[each, margins[:, rows].argmin(axis=0)] = -part.to_array()
        return functions.reshape(len(rows), coefficients.size)

    return blocks.reduce(of_block, lambda first, second: lowest(np.vstack([first, second])))
