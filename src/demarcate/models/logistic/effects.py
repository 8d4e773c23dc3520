"""Effects on the probability scale, with standard errors by the delta method."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import expit, logsumexp

from demarcate.arrays import Floats
from demarcate.data.blocks import Block, RowBlocks
from demarcate.data.column import Categories, Column, NumberKind, Numbers
from demarcate.data.factors import Category, Derived
from demarcate.data.schema import Reading
from demarcate.data.training import Training
from demarcate.models.logistic.coefficients import wald_columns
from demarcate.models.logistic.state import Fitted
from demarcate.solvers.likelihood import ScoreCovariances, probabilities

_STEP = 2.0**-14  # of a column's spread; the central difference is good to about its square


def probability_limits(scores: Floats, covariances: Floats, quantile: float) -> Floats:
    """Each class's probability with its limits, as (rows, classes * 3).

    The interval is Wald's for the class's log odds against all the others, so it stays in [0, 1].
    """
    columns = []
    for k in range(len(scores)):
        others = np.where((np.arange(len(scores)) == k)[:, None], -np.inf, scores)
        rest = logsumexp(others, axis=0)
        slope = -np.exp(others - rest)
        slope[k] = 1
        variance = np.einsum("ai,abi,bi->i", slope[:-1], covariances, slope[:-1])
        margin = quantile * np.sqrt(np.maximum(variance, 0))
        columns += [expit(scores[k] - rest + shift) for shift in (0, -margin, margin)]
    return np.column_stack(columns)


def score_covariances(fitted: Fitted, covariance: Floats) -> ScoreCovariances:
    return ScoreCovariances(covariance, fitted.state.kept, fitted.record.encoder.layout.width)


def marginal_effects_table(
    fitted: Fitted, training: Training, covariance: Floats, quantile: float
) -> pl.DataFrame:
    """The mean change in each class's probability, through all the terms of a source column."""
    names = fitted.record.classes.names
    shown = [1 - fitted.reference] if len(names) == 2 else list(range(len(names)))
    terms, lines = [], []
    for term, effect in _effects(fitted, training):
        terms.append(term)
        lines.append(effect[shown])
    by_term = np.reshape(lines, (len(terms), len(shown), len(covariance) + 1))
    effects = by_term.swapaxes(0, 1).reshape(-1, len(covariance) + 1)
    estimates, slopes = effects[:, 0], effects[:, 1:]
    errors = np.sqrt(np.maximum(((slopes @ covariance) * slopes).sum(axis=1), 0))
    labels = {"class": [names[k] for k in shown for _ in terms], "term": terms * len(shown)}
    return pl.DataFrame(
        {**labels, "estimate": estimates, **wald_columns(estimates, errors, quantile)}
    )


def _effects(fitted: Fitted, training: Training) -> Iterator[tuple[str, Floats]]:
    encoder, reading = fitted.record.encoder, training.reading
    schema, layout, weights = encoder.schema, encoder.layout, training.blocks.whole.weights
    rows = training.blocks.whole.rows
    categories = {f.column: f for f in encoder.factors if isinstance(f, Category)}
    transformed = {name for f in encoder.factors if isinstance(f, Derived) for name in f.columns}
    in_order = (name for term in range(len(layout.terms)) for name in layout.term_sources(term))
    for name in dict.fromkeys(in_order):
        source = schema.place[name]
        if category := categories.get(name):
            at_level = [
                _total(
                    fitted,
                    training,
                    source,
                    Categories(np.full(len(weights), code, np.int32), category.levels),
                    weights,
                )
                for code in [*range(len(category.levels)), *[-1] * category.has_gaps]
            ]
            for term, total in zip(category.names[1:], at_level[1:], strict=True):
                yield term, (total - at_level[0]) / fitted.record.weight
            continue
        values, spread = reading.named_numbers(name), encoder.profile.spread[source]
        if spread == 0:
            continue
        seen = values[rows][~np.isnan(values[rows])]
        if np.isin(seen, (0, 1)).all():
            low, high = values * 0, values * 0 + 1  # gaps stay gaps
        else:
            # A positive column may be under a logarithm, which bends most near 0.
            near = name in transformed and encoder.profile.low[source] > 0
            step = _STEP * (np.minimum(np.abs(values), spread) if near else spread)
            low, high = values - step, values + step
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = np.nan_to_num(weights / (high - low))
        kind: NumberKind = "date" if schema.kinds[source] == "date" else "number"
        ends = [_total(fitted, training, source, Numbers(end, kind), shares) for end in (low, high)]
        yield name, (ends[1] - ends[0]) / weights[rows][~np.isnan(values[rows])].sum()


def _total(
    fitted: Fitted, training: Training, source: int, column: Column, weights: Floats
) -> Floats:
    """The weighted sum of each class's probability, and its slopes, with one column replaced."""
    reading, whole, state = training.reading, training.blocks.whole, fitted.state
    table = reading.table.with_column(int(reading.positions[source]), column)
    changed = Reading(reading.schema, table, reading.positions)
    encoded = replace(fitted.record.encoder.encode(changed, whole.rows), weights=weights)
    n_classes = len(state.coefficients)

    def of_block(block: Block) -> Floats:
        p = probabilities(block, state.coefficients)
        weighted = p * block.row_weights
        slopes = weighted[:, None] * (np.eye(n_classes)[:, :-1, None] - p[None, :-1])
        sums = block.sums(slopes.reshape(-1, len(block.rows)))[:, state.kept]
        return np.column_stack([weighted.sum(axis=1), sums.reshape(n_classes, -1)])

    total = RowBlocks(encoded, n_classes).reduce(of_block, effort=n_classes)
    undefined = any(d.problem == "undefined" and d.rows[whole.rows].any() for d in changed.doubts)
    return total * np.nan if undefined else total
