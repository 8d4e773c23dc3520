"""The least and greatest value of each column within each class."""

import numpy as np

from demarcate.arrays import Codes, Floats, Indices
from demarcate.kernels.compile import kernel
from demarcate.kernels.tiles import TILE, Columns, load_tile, new_tile


@kernel
def class_ranges(
    columns: Columns, rows: Indices, labels: Codes, lows: Floats, highs: Floats, counts: Indices
) -> None:
    """Widen `lows` and `highs` (columns, classes). `counts` tallies the stored entries."""
    dense = columns.sources.shape[1] + 1
    tile, label = new_tile(dense, len(rows)), np.empty(TILE, np.uint32)
    starts, indices, values = columns.starts, columns.indices, columns.values
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        load_tile(columns, rows[start:], count, tile)
        for i in range(count):
            row = rows[start + i]
            k = label[i] = labels[row]
            counts[0, k] += 1
            for entry in range(starts[row], starts[row + 1]) if len(starts) else range(0):
                j = dense + indices[entry]
                counts[j, k] += 1
                lows[j, k] = min(lows[j, k], values[entry])
                highs[j, k] = max(highs[j, k], values[entry])
        for j in range(dense):
            for i in range(count):
                if tile[j, i] < lows[j, label[i]]:
                    lows[j, label[i]] = tile[j, i]
                if tile[j, i] > highs[j, label[i]]:
                    highs[j, label[i]] = tile[j, i]
