"""The weight behind each level of a category."""

import numpy as np

from demarcate.arrays import Codes, Floats, Indices
from demarcate.kernels.compile import kernel


def tally(codes: Codes, rows: Indices, weights: Floats, n_levels: int) -> Floats:
    """The total weight of `rows` at each level, and last of those with the gap code -1."""
    partial = np.zeros((4, n_levels + 1))
    _add_weights(codes, rows, weights, partial)
    return np.asarray(partial.sum(axis=0))


@kernel
def _add_weights(codes: Codes, rows: Indices, weights: Floats, partial: Floats) -> None:
    # Four sets of sums in turn, so that a row need not wait for the one before it.
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        partial[i & 3, codes[row]] += weights[row]
