"""Normal class densities, as linear or quadratic scores of a row z.

Class k scores  log w_k - (z - m_k)' S_k^-1 (z - m_k) / 2 - log det S_k / 2.  With S the pooled
covariance (over N - K) and C_k the class's own (over n_k - 1),

    S_k = alpha C_k + (1 - alpha) S,  then moved by a share gamma towards its own diagonal.

alpha = 0 is LDA, where the quadratic part is common to all classes and is dropped, and alpha = 1
is QDA (Friedman 1989; Hastie, Tibshirani and Friedman 2009, section 4.3).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from demarcate.arrays import Floats, Indices
from demarcate.data.blocks import Block, RowBlocks, fold
from demarcate.solvers.moments import ClassMoments
from demarcate.solvers.redundancy import UNEXPLAINED, correlations, is_regular


@dataclass(frozen=True)
class Covariances:
    """Regular covariances of the kept columns, and what it took to make them so."""

    matrices: Floats  # one for each class, or one for all
    pooled_shrinkage: float  # towards the diagonal, if the pooled covariance was singular
    repaired: list[int]  # the classes whose own covariance was singular


def estimate_covariances(
    blocks: RowBlocks, moments: ClassMoments, kept: Indices, alpha: float, gamma: float
) -> Covariances:
    """The textbook estimates where they are regular, and shrunken ones where they are not."""
    square = np.ix_(kept, kept)
    freedom = np.maximum(moments.weights - 1, 0)
    pooled = moments.within[square] / (moments.weights.sum() - len(freedom))
    target, shrinkage = _towards_diagonal(pooled, gamma), 0.0
    if not is_regular(correlations(target)):
        shrinkage = max(gamma, _ledoit_wolf(blocks, moments, kept))
        # A column that varies only between classes borrows a little of that spread.
        between = np.diag(moments.total)[kept] / moments.weights.sum()
        variances = np.where(np.diag(pooled) > 0, np.diag(pooled), between)
        target = (1 - shrinkage) * pooled + shrinkage * np.diag(variances)
    if alpha == 0:
        return Covariances(target[None], shrinkage, [])
    matrices, repaired = [], []
    for k, scatter in enumerate(moments.scatter):
        own = scatter[square] / freedom[k] if freedom[k] > 0 else np.zeros_like(pooled)
        matrix = alpha * _towards_diagonal(own, gamma) + (1 - alpha) * target
        if freedom[k] == 0 or not is_regular(correlations(matrix)):
            matrix = _towards_pooled(matrix, target, freedom[k])
            repaired.append(k)
        matrices.append(matrix)
    return Covariances(np.array(matrices), shrinkage, repaired)


def linear_coefficients(moments: ClassMoments, kept: Indices, covariance: Floats) -> Floats:
    """The scores' coefficients (classes, columns) under a common covariance."""
    centre = moments.mean[kept]
    offsets = moments.means[:, kept] - centre
    slopes = cho_solve(cho_factor(covariance), offsets.T).T if len(kept) else offsets
    coefficients = np.zeros_like(moments.means)
    coefficients[:, kept] = slopes
    coefficients[:, 0] = _log_shares(moments) - (slopes * (offsets / 2 + centre)).sum(axis=1)
    return coefficients


def quadratic_forms(moments: ClassMoments, kept: Indices, covariances: Floats) -> Floats:
    """The scores as folded quadratic forms (classes, columns, columns) of z, whose z[0] is 1."""
    n_classes, width = moments.means.shape
    forms = np.zeros((n_classes, width, width))
    forms[:, 0, 0] = _log_shares(moments)
    for form, means, covariance in zip(forms, moments.means, covariances, strict=True):
        if len(kept):
            factor = cho_factor(covariance)
            pull = cho_solve(factor, means[kept])
            form[np.ix_(kept, kept)] = -cho_solve(factor, np.eye(len(kept))) / 2
            form[kept, 0] = pull
            form[0, 0] -= means[kept] @ pull / 2 + np.log(np.diag(factor[0])).sum()
    return fold(forms)


def count_distinct_rows(blocks: RowBlocks, enough: int) -> int:
    """The number of different labelled rows, or `enough` if there are at least so many."""
    direction = np.random.default_rng(0).standard_normal((1, blocks.width))
    seen: set[complex] = set()
    for keys in blocks.map(lambda block: block.scores(direction)[0] + 1j * block.row_labels):
        seen.update(np.unique(keys.round(9))[:enough].tolist())
        if len(seen) >= enough:
            return enough
    return len(seen)


def _log_shares(moments: ClassMoments) -> Floats:
    return np.asarray(np.log(moments.weights / moments.weights.sum()))


def _towards_diagonal(covariance: Floats, share: float) -> Floats:
    return (1 - share) * covariance + share * np.diag(np.diag(covariance))


def _towards_pooled(own: Floats, pooled: Floats, freedom: float) -> Floats:
    """Weigh a class's covariance against the pooled one, which counts as one row a column.

    Where a class has rows enough and still no spread, as with a level that it never shows, it
    takes the pooled spread: a narrow one would favour the class in every row.
    """
    if freedom == 0 or not len(own):
        return pooled
    ratios, axes = eigh(own, pooled)
    shrunk = (freedom * ratios + len(own)) / (freedom + len(own))
    if freedom >= len(own):
        shrunk[ratios <= 100 * UNEXPLAINED * max(1, ratios.max())] = 1
    directions = pooled @ axes
    return np.asarray((directions * shrunk) @ directions.T)


def _ledoit_wolf(blocks: RowBlocks, moments: ClassMoments, kept: Indices) -> float:
    """Ledoit and Wolf's (2004) share of the diagonal, for the standardised residuals."""
    total, within = moments.weights.sum(), moments.within
    kept = kept[np.diag(within)[kept] > 0]
    spread = np.sqrt(np.diag(within)[kept] / total)
    correlation = correlations(within[np.ix_(kept, kept)])

    def fourth_powers(block: Block) -> float:
        residuals = (block.to_array() - moments.means[block.row_labels])[:, kept] / spread
        return float(block.row_weights @ (residuals**2).sum(axis=1) ** 2)

    size = (correlation**2).sum()
    effort = 4 * blocks.width / blocks.dense_width
    noise = (blocks.reduce(fourth_powers, effort=effort) / total - size) / total
    distance = size - len(kept)
    share = noise / distance if distance > 1e-9 else 0.0
    return float(np.clip(share, max(1 / total, 1e-6), 1))
