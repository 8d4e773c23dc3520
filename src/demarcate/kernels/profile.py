"""The weighted mean, spread, range and gaps of raw columns, in one reading."""

import numpy as np

from demarcate.arrays import Floats, Indices
from demarcate.kernels.compile import helper, kernel, summing_helper
from demarcate.kernels.tiles import TILE, gather

ORIGIN, WEIGHT, SUM, SQUARES, GAPS, LOW, HIGH = range(7)
_LANES = 40


@summing_helper
def _sums(values: Floats, weights: Floats, count: int) -> tuple[float, float, float]:
    weight = total = squares = 0.0
    for i in range(count):
        weight += weights[i]
        total += weights[i] * values[i]
        squares += weights[i] * values[i] * values[i]
    return weight, total, squares


@helper
def _add_sums(values: Floats, weights: Floats, count: int, spare: Floats, out: Floats) -> None:
    for i in range(count if out[WEIGHT] == 0 else 0):
        if values[i] == values[i]:
            out[ORIGIN] = values[i] if abs(values[i]) < np.inf else 0.0
            break
    origin = out[ORIGIN]
    for i in range(count):
        values[i] -= origin
    weight, total, squares = _sums(values, weights, count)
    if total != total:
        gaps = 0
        for i in range(count):
            gaps += values[i] != values[i]
            spare[i] = weights[i] if values[i] == values[i] else 0.0
            values[i] = values[i] if values[i] == values[i] else 0.0
        weight, total, squares = _sums(values, spare, count)
        out[GAPS] += gaps
    out[WEIGHT] += weight
    out[SUM] += total
    out[SQUARES] += squares


@helper
def _widen_range(values: Floats, count: int, lows: Floats, highs: Floats) -> None:
    """Keeps `_LANES` running extremes, since a single one does not vectorise. NaN never wins."""
    for i in range(count, TILE):
        values[i] = np.nan
    for i in range(_LANES):
        low, high = lows[i], highs[i]
        for part in range(TILE // _LANES):
            value = values[part * _LANES + i]
            low = value if value < low else low
            high = value if value > high else high
        lows[i], highs[i] = low, high


@kernel
def profile_sums(sources: Indices, rows: Indices, weights: Floats, out: Floats) -> None:
    """Fill `out` (columns, 7), which starts as zeros. Sums are about a column's first value."""
    width = sources.shape[1]
    tile, work = np.empty((width + 1, TILE)), np.empty((2, TILE))
    lows, highs = np.empty((width, _LANES)), np.empty((width, _LANES))
    for j in range(width):
        for i in range(_LANES):
            lows[j, i], highs[j, i] = np.inf, -np.inf
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        gather(sources, rows[start:], count, tile)
        for i in range(count):
            work[0, i] = weights[rows[start + i]]
        for j in range(width):
            _widen_range(tile[j + 1], count, lows[j], highs[j])
            _add_sums(tile[j + 1], work[0], count, work[1], out[j])
    for j in range(width):
        low, high = np.inf, -np.inf
        for i in range(_LANES):
            low = lows[j, i] if lows[j, i] < low else low
            high = highs[j, i] if highs[j, i] > high else high
        out[j, LOW], out[j, HIGH] = low, high
