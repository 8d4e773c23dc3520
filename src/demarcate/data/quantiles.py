"""Quantiles of weighted values."""

from collections.abc import Sequence

import numpy as np

from demarcate.arrays import Floats


def quantiles(values: Floats, weights: Floats, probabilities: Floats | Sequence[float]) -> Floats:
    """Interpolated quantiles of the sample in which each value stands `weights` times."""
    if (weights == 1).all():
        return np.asarray(np.quantile(values, probabilities))
    order = np.argsort(values)
    ends = np.cumsum(weights[order] / min(1.0, weights.mean()))
    places = (ends[-1] - 1) * np.asarray(probabilities)
    neighbours = np.searchsorted(ends, [np.floor(places), np.floor(places) + 1], side="right")
    below, above = values[order[np.minimum(neighbours, len(values) - 1)]]
    return np.asarray(below + (above - below) * (places % 1))
