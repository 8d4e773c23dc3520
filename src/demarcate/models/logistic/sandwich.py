"""Robust and clustered covariances: the scores' scatter between two inverse informations."""

import numpy as np
from scipy import sparse

from demarcate.arrays import Codes, Floats
from demarcate.data.blocks import Block
from demarcate.data.column import Column, as_categories
from demarcate.data.schema import first_row
from demarcate.data.training import Training
from demarcate.errors import DemarcateError, warn
from demarcate.models.logistic.state import Fitted
from demarcate.solvers.likelihood import assemble, probabilities, residuals

_ENOUGH_CLUSTERS = 20


def robust_covariance(fitted: Fitted, training: Training) -> Floats:
    """White's estimate (HC0), with a row of weight k as k independent rows."""
    bread = fitted.covariance
    first, second = np.tril_indices(len(fitted.record.classes) - 1)

    def of_block(block: Block) -> Floats:
        errors = residuals(block, probabilities(block, fitted.state.coefficients))
        return block.grams(errors[first] * errors[second] * block.row_weights)

    filling = assemble(training.blocks.reduce(of_block, effort=len(first)), fitted.state.kept)
    return bread @ filling @ bread


def clustered_covariance(fitted: Fitted, training: Training, cluster: Column) -> Floats:
    """Scores are first summed within each of G clusters. The result is scaled by G / (G - 1)."""
    bread, state, found = fitted.covariance, fitted.state, as_categories(cluster)
    rows = training.blocks.whole.rows
    if (row := first_row(found.gaps(), rows)) is not None:
        raise DemarcateError(f"Row {row + 1:,} has no cluster. Give every row one.")
    if (count := np.count_nonzero(np.bincount(found.codes[rows]))) < 2:
        raise DemarcateError("Clustered standard errors need two clusters or more.")
    if count < _ENOUGH_CLUSTERS:
        warn([f"With only {count} clusters, clustered standard errors tend to be too small."])

    def of_block(block: Block) -> tuple[Codes, Floats]:
        errors = residuals(block, probabilities(block, state.coefficients))[:-1] * block.row_weights
        clusters, member_of = np.unique(found.codes[block.rows], return_inverse=True)
        dense, rest, each = block.dense_part().T, block.sparse_part(), np.arange(len(block.rows))
        summing = [sparse.csr_array((line, (member_of, each))) for line in errors]
        sums = [np.hstack([by @ dense, (by @ rest).toarray()])[:, state.kept] for by in summing]
        return clusters, np.hstack(sums)

    totals = np.zeros((len(found.levels), len(bread)))
    for clusters, sums in training.blocks.map(of_block, effort=4):
        totals[clusters] += sums
    return bread @ (totals.T @ totals) @ bread * (count / (count - 1))
