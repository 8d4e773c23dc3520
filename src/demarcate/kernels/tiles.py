"""The design matrix as kernels see it, and the copy of a few of its rows into the cache.

Column 0 is the intercept. The dense columns follow: they stay in the user's arrays, and are
standardised only on their way into a tile. The sparse columns, such as dummies, come last.
A tile holds the intercept and the dense columns of up to `TILE` rows, one column to a line.
"""

from typing import NamedTuple

import numpy as np

from demarcate.arrays import Codes, Floats, Indices
from demarcate.kernels.compile import helper
from demarcate.kernels.memory import prefetch, read_double, read_single

TILE = 240  # a multiple of the vector width that, unlike 256, spreads over all cache sets
LARGEST = 1e100  # standardised values are clipped here, so that their squares stay finite

ADDRESS, STRIDE, SINGLE, INDICATOR = range(4)
TRUSTED, SAW_GAP, SAW_INFINITY = range(3)


class Columns(NamedTuple):
    """What a kernel needs to read rows. The arrays behind the addresses must outlive it."""

    sources: Indices  # (4, dense): address, stride in bytes, is float32, is a gap indicator
    scaling: Floats  # (2, dense): centre, 1 / spread
    status: Indices  # known to be finite and in range; a gap was met; an infinity was met
    starts: Indices  # the sparse columns in compressed-row form; empty if there are none
    indices: Codes  # counted from the first sparse column, ascending within a row
    values: Floats


@helper
def _read(address: int, single: int) -> float:
    return read_single(address, 0) if single else read_double(address, 0)


@helper
def gather(sources: Indices, rows: Indices, count: int, tile: Floats) -> None:
    """Copy the first `count` of `rows` (ascending) to tile[1:]. Later ones are prefetched."""
    width = sources.shape[1]
    done = 0
    if width > 0 and sources[STRIDE, 0] > 8:
        # Rows are contiguous in memory: read four at a time, from left to right.
        done = count - count % 4
        for i in range(0, done, 4):
            r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            ahead = max(0, min(i + 8, len(rows) - 4))
            for j in range(width):
                base, stride, single = sources[ADDRESS, j], sources[STRIDE, j], sources[SINGLE, j]
                prefetch(base + rows[np.uint64(ahead + (j & 3))] * stride)
                x0, x1 = _read(base + r0 * stride, single), _read(base + r1 * stride, single)
                x2, x3 = _read(base + r2 * stride, single), _read(base + r3 * stride, single)
                tile[j + 1, i], tile[j + 1, i + 1] = x0, x1
                tile[j + 1, i + 2], tile[j + 1, i + 3] = x2, x3
    consecutive = rows[count - 1] - rows[0] == count - 1
    for j in range(width if done < count else 0):
        base, stride, single = sources[ADDRESS, j], sources[STRIDE, j], sources[SINGLE, j]
        if consecutive and stride == 8 and not single:
            base += 8 * rows[0]
            following = sources[ADDRESS, min(j + 2, width - 1)] + 8 * rows[0]
            for offset in range(0, 8 * count, 64):
                prefetch(following + offset)
            for i in range(count):
                tile[j + 1, i] = read_double(base, i)
        else:
            for i in range(done, count):
                tile[j + 1, np.uint64(i)] = _read(base + rows[np.uint64(i)] * stride, single)


@helper
def load_tile(columns: Columns, rows: Indices, count: int, tile: Floats) -> None:
    """Fill `tile` with standardised values. A gap becomes 0, which is the training mean."""
    gather(columns.sources, rows, count, tile)
    for i in range(count):
        tile[0, i] = 1.0
    gaps = infinities = 0
    for j in range(len(tile) - 1):
        centre, factor = columns.scaling[0, j], columns.scaling[1, j]
        if columns.sources[INDICATOR, j]:
            for i in range(count):
                tile[j + 1, i] = (np.float64(tile[j + 1, i] != tile[j + 1, i]) - centre) * factor
        elif columns.status[TRUSTED]:
            for i in range(count):
                tile[j + 1, i] = (tile[j + 1, i] - centre) * factor
        else:
            for i in range(count):
                x = tile[j + 1, i]
                gaps |= x != x
                infinities |= abs(x) == np.inf
                z = (x - centre) * factor
                z = LARGEST if z > LARGEST else z
                z = -LARGEST if z < -LARGEST else z
                tile[j + 1, i] = z if z == z else 0.0
    if gaps:
        columns.status[SAW_GAP] = 1
    if infinities:
        columns.status[SAW_INFINITY] = 1
