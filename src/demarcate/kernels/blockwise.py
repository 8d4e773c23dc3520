"""Linear and quadratic functions of a block of rows of the design matrix Z."""

import numpy as np

from demarcate.arrays import Floats, Indices
from demarcate.kernels.compile import kernel
from demarcate.kernels.design import add_tile_gram, add_tile_sums, tile_scores
from demarcate.kernels.products import combine_rows
from demarcate.kernels.tiles import TILE, Columns, load_tile


@kernel
def linear_scores(columns: Columns, rows: Indices, coefficients: Floats, out: Floats) -> None:
    """out = coefficients @ Z.T"""
    size = min(TILE, len(rows))
    tile = np.empty((columns.sources.shape[1] + 1, size))
    scores = np.empty((len(coefficients), size))
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        load_tile(columns, rows[start:], count, tile)
        tile_scores(columns, rows[start:], count, tile, coefficients, scores)
        for k in range(len(scores)):
            target = out[k, start:]
            for i in range(count):
                target[i] = scores[k, i]


@kernel
def quadratic_scores(columns: Columns, rows: Indices, forms: Floats, out: Floats) -> None:
    """out[k, i] += z_i' forms[k] z_i, for lower triangular forms."""
    size, dense = min(TILE, len(rows)), columns.sources.shape[1] + 1
    tile, partial = np.empty((dense, size)), np.empty((3, size))
    _, _, _, starts, indices, values = columns
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        load_tile(columns, rows[start:], count, tile)
        for k in range(len(forms)):
            form, target = forms[k], out[k, start:]
            for top in range(0, dense, 3):
                bottom = min(top + 3, dense)
                combine_rows(form[top:bottom], tile, count, partial, bottom)
                for line in range(bottom - top):
                    variable = tile[top + line]
                    for i in range(count):
                        target[i] += partial[line, i] * variable[i]
            for i in range(count if len(starts) else 0):
                first = starts[rows[start + i]]
                for entry in range(first, starts[rows[start + i] + 1]):
                    line, total = dense + indices[entry], 0.0
                    for j in range(dense):
                        total += form[line, j] * tile[j, i]
                    for other in range(first, entry + 1):
                        total += form[line, dense + indices[other]] * values[other]
                    target[i] += total * values[entry]


@kernel
def weighted_sums(columns: Columns, rows: Indices, weights: Floats, out: Floats) -> None:
    """out += weights @ Z"""
    tile = np.empty((columns.sources.shape[1] + 1, TILE))
    part = np.empty((len(weights), TILE))
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        load_tile(columns, rows[start:], count, tile)
        for k in range(len(weights)):
            source = weights[k, start:]
            for i in range(count):
                part[k, i] = source[i]
        add_tile_sums(columns, rows[start:], count, tile, part, out)


@kernel
def weighted_grams(columns: Columns, rows: Indices, weights: Floats, out: Floats) -> None:
    """The lower triangle of out[k] += Z.T @ diag(weights[k]) @ Z."""
    tile = np.empty((columns.sources.shape[1] + 1, TILE))
    scratch = np.empty((len(tile), TILE))
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        load_tile(columns, rows[start:], count, tile)
        for k in range(len(weights)):
            add_tile_gram(columns, rows[start:], count, tile, weights[k, start:], scratch, out[k])


@kernel
def dense_part(columns: Columns, rows: Indices, out: Floats) -> None:
    """out = the intercept and dense columns of Z.T"""
    tile = np.empty((columns.sources.shape[1] + 1, TILE))
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        load_tile(columns, rows[start:], count, tile)
        for j in range(len(tile)):
            target = out[j, start:]
            for i in range(count):
                target[i] = tile[j, i]
