"""Residuals, leverage and Cook's distance of the training rows (Pregibon 1981).

With p a row's probabilities, r its residuals, W = diag(p) - p p' and M the covariance of its
scores, the leverage is trace(W M). Leaving the row out moves its scores by about M u, where
u = (I - W M)^-1 r, and Cook's distance is u' M u over the number of coefficients.
"""

import numpy as np
import polars as pl
from scipy.special import log_softmax

from demarcate.arrays import Floats
from demarcate.data.blocks import Block
from demarcate.data.training import Training
from demarcate.models.logistic.effects import score_covariances
from demarcate.models.logistic.state import Fitted
from demarcate.solvers.likelihood import residuals

_COLUMNS = [
    "fitted",
    "residual",
    "pearson_residual",
    "deviance_residual",
    "leverage",
    "cooks_distance",
]


def diagnostics_table(fitted: Fitted, training: Training) -> pl.DataFrame:
    """A line for every row of the table, with nulls for rows that were left out of the fit."""
    covariances = score_covariances(fitted, fitted.covariance)
    free = covariances.free

    def of_block(block: Block) -> Floats:
        logs = log_softmax(block.scores(fitted.state.coefficients), axis=0)
        p, own = np.exp(logs), logs[block.row_labels, np.arange(len(block.rows))]
        sign = np.where(block.row_labels == fitted.reference, -1.0, 1.0) if free == 1 else 1.0
        spread, chances = covariances(block).transpose(2, 0, 1), p[:-1].T
        hat = (chances[:, :, None] * (np.eye(free) - chances[:, None, :])) @ spread
        errors = residuals(block, p)[:-1].T[:, :, None]
        # A row that alone settles a coefficient has leverage 1, and no fit without it.
        rest = np.eye(free) - hat
        alone = np.abs(np.linalg.det(rest)) < 1e-9
        rest[alone] = np.eye(free)
        pull = np.linalg.solve(rest, errors)
        cook = (pull * (spread @ pull)).sum(axis=(1, 2)) / len(fitted.covariance)
        with np.errstate(over="ignore"):
            pearson = np.sqrt(np.expm1(-own))
        return np.column_stack(
            [
                p[1 - fitted.reference] if free == 1 else np.exp(own),
                sign * -np.expm1(own),
                sign * pearson,
                sign * np.sqrt(-2 * own),
                np.trace(hat, axis1=1, axis2=2),
                np.where(alone, np.nan, cook),
            ]
        )

    values = np.vstack(list(training.blocks.map(of_block, effort=2 * free**2)))
    table = pl.DataFrame(values, _COLUMNS, orient="row").with_columns(
        row=training.blocks.whole.rows + 1
    )
    every = pl.DataFrame({"row": np.arange(training.reading.table.n_rows) + 1})
    return every.join(table, "row", "left", maintain_order="left")
