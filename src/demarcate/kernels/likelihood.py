"""The multinomial logistic loss of a block of rows, with its derivatives, in one reading."""

import numpy as np

from demarcate.arrays import Codes, Floats, Indices
from demarcate.kernels.compile import kernel
from demarcate.kernels.design import add_tile_gram, add_tile_sums, tile_scores
from demarcate.kernels.elementary import log_positive, softmax
from demarcate.kernels.products import dot
from demarcate.kernels.tiles import TILE, Columns, load_tile, new_tile


@kernel
def likelihood_sums(
    columns: Columns,
    rows: Indices,
    labels: Codes,
    weights: Floats,
    n_classes: int,
    coefficients: Floats,
    gradient: Floats,
    hessian: Floats,
) -> float:
    """Return minus the log likelihood, and add its derivatives to `gradient` and `hessian`.

    Classes past the rows of `coefficients` score 0. `hessian` holds a lower triangle for each
    pair of those rows, in the order (0, 0), (1, 0), (1, 1), (2, 0)..., or is empty.
    """
    free, dense = len(coefficients), columns.sources.shape[1] + 1
    tile, scratch = new_tile(dense, len(rows)), new_tile(dense, len(rows))
    scores, residuals = new_tile(n_classes, len(rows)), new_tile(free, len(rows))
    work = new_tile(5, len(rows))
    weight, own, largest, total, curvature = work[0], work[1], work[2], work[3], work[4]
    label = np.empty(TILE, np.int64)
    loss = 0.0
    for start in range(0, len(rows), TILE):
        count, part = min(TILE, len(rows) - start), rows[start:]
        load_tile(columns, part, count, tile)
        tile_scores(columns, part, count, tile, coefficients, scores)
        for k in range(free, n_classes):
            for i in range(count):
                scores[k, i] = 0.0
        for i in range(count):
            row = np.uint64(part[i])
            label[i], weight[i] = labels[row], weights[row]
            own[i] = scores[np.uint64(labels[row]), i]
        softmax(scores, count, largest, total)
        for i in range(count):
            own[i] = (largest[i] - own[i]) + log_positive(total[i])
        loss += dot(weight, own, count)
        for k in range(free):
            for i in range(count):
                residuals[k, i] = weight[i] * (scores[k, i] - np.float64(label[i] == k))
        add_tile_sums(columns, part, count, tile, residuals, gradient)
        for a in range(free if len(hessian) else 0):
            for b in range(a + 1):
                for i in range(count):
                    curvature[i] = weight[i] * scores[a, i] * (np.float64(a == b) - scores[b, i])
                pair = hessian[a * (a + 1) // 2 + b]
                add_tile_gram(columns, part, count, tile, curvature, scratch, pair)
    return loss
