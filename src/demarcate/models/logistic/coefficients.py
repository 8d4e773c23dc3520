"""The coefficient table, odds ratios and variance inflation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from demarcate.arrays import Floats
from demarcate.data.training import Training
from demarcate.decision.settings import is_number
from demarcate.errors import DemarcateError, not_found
from demarcate.models.logistic.state import Fitted
from demarcate.solvers.profile_likelihood import profile_interval
from demarcate.solvers.redundancy import correlations

INFERENCE_COLUMNS = ("std_error", "z", "p_value", "lower", "upper")


def normal_quantile(level: Any) -> float:
    """How many standard errors an interval of this level reaches to each side."""
    if not is_number(level) or not 0 < level < 1:
        raise DemarcateError(f"level must be above 0 and below 1, such as 0.95, not {level!r}.")
    return float(ndtri((1 + level) / 2))


def class_contrasts(fitted: Fitted, coding: str, between: Any) -> dict[str, Floats]:
    """The combinations of class scores that the table reports, by the class that each is for."""
    classes = fitted.record.classes
    identity = np.eye(len(classes))
    if coding not in ("reference", "softmax"):
        raise DemarcateError(f"coding must be 'reference' or 'softmax', not {coding!r}.")
    if between is not None:
        pair = [*map(classes.position, between)] if np.ndim(between) == 1 else []
        if len(pair) != 2 or pair[0] == pair[1] or coding == "softmax":
            raise DemarcateError("between takes two different classes, and no other coding.")
        return {classes.names[pair[0]]: identity[pair[0]] - identity[pair[1]]}
    if coding == "reference":
        return fitted.against_reference()
    # A penalty has already settled the level that the classes have in common.
    settled = fitted.state.covariance is None and len(classes) > 2
    return dict(zip(classes.names, identity - (0 if settled else 1 / len(classes)), strict=True))


def wald_columns(estimates: Floats, errors: Floats, quantile: float) -> dict[str, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        z = estimates / errors
    limits = estimates - quantile * errors, estimates + quantile * errors
    return dict(zip(INFERENCE_COLUMNS, (errors, z, 2 * ndtr(-np.abs(z)), *limits), strict=True))


def coefficient_table(
    fitted: Fitted, contrasts: Mapping[str, Floats], covariance: Floats | None, quantile: float
) -> pl.DataFrame:
    """With Wald intervals. Without a covariance, the columns of inference are null."""
    names = fitted.record.encoder.layout.names
    terms = [names[column] for column in fitted.shown]
    estimates = (np.array(list(contrasts.values())) @ fitted.scores)[:, fitted.shown].ravel()
    inference: dict[str, Any]
    if covariance is None:
        inference = dict.fromkeys(
            INFERENCE_COLUMNS, pl.Series([None] * len(estimates), dtype=pl.Float64)
        )
    else:
        to_user, size = fitted.to_user[fitted.shown], len(fitted.shown)
        parts = covariance.reshape(len(covariance) // size, size, -1, size)
        combined = [
            np.tensordot(np.outer(c[:-1], c[:-1]), parts, ([0, 1], [0, 2]))
            for c in contrasts.values()
        ]
        variances = np.concatenate([(to_user * (to_user @ part)).sum(axis=1) for part in combined])
        inference = wald_columns(estimates, np.sqrt(np.maximum(variances, 0)), quantile)
    labels = [name for name in contrasts for _ in terms]
    table = pl.DataFrame(
        {"class": labels, "term": terms * len(contrasts), "estimate": estimates, **inference}
    )
    return table.with_columns(odds_ratio=pl.col("estimate").exp())


def profile_limits(
    fitted: Fitted, training: Training, contrasts: Mapping[str, Floats], quantile: float
) -> list[pl.Series]:
    """`lower` and `upper` for the table, from the likelihood or, for Firth, the penalised one."""
    covariance = fitted.covariance
    objective = fitted.objective(fitted.likelihood(training))
    best = objective.evaluate(fitted.state.x, with_hessian=True)
    limits = np.array(
        [
            profile_interval(objective, best, covariance, np.kron(contrast[:-1], line), quantile)
            for contrast in contrasts.values()
            for line in fitted.to_user[fitted.shown].toarray()
        ]
    )
    return [pl.Series("lower", limits[:, 0]), pl.Series("upper", limits[:, 1])]


def odds_ratio_table(coefficients: pl.DataFrame, per: Mapping[str, float]) -> pl.DataFrame:
    if not isinstance(per, Mapping):
        raise DemarcateError(f"per maps terms to units, as in {{'balance': 100}}, not {per!r}.")
    slopes = coefficients.filter(pl.int_range(pl.len()).over("class") > 0)
    terms = slopes["term"].to_list()
    for term, unit in per.items():
        if term not in terms:
            raise not_found("term", term, list(dict.fromkeys(terms)))
        if not is_number(unit) or not 0 < abs(unit) < np.inf:
            raise DemarcateError(
                f"The unit of {term!r} must be a number other than 0, not {unit!r}."
            )
    units = pl.Series("per", [float(per.get(term, 1)) for term in terms], pl.Float64)
    ends = [(pl.col(end) * units).exp() for end in ("lower", "upper")]
    return slopes.select(
        "class",
        "term",
        units,
        odds_ratio=(pl.col("estimate") * units).exp(),
        lower=pl.min_horizontal(ends),
        upper=pl.max_horizontal(ends),
        p_value="p_value",
    )


def inflation_table(fitted: Fitted) -> pl.DataFrame:
    """Fox and Monette's (1992) generalised variance inflation, from the estimates' correlations."""
    layout, slopes = fitted.record.encoder.layout, fitted.shown[1:]
    free = len(fitted.record.classes) - 1
    to_user = np.kron(np.eye(free), fitted.to_user[slopes].toarray())
    correlation = correlations(to_user @ fitted.covariance @ to_user.T)
    precision, term_of = np.linalg.inv(correlation), np.tile(layout.term_of[slopes], free)
    rows = []
    for term in np.unique(term_of):
        own = np.ix_(term_of == term, term_of == term)
        log_ratio = np.linalg.slogdet(correlation[own])[1] + np.linalg.slogdet(precision[own])[1]
        df = own[0].size // free
        rows.append(
            (
                layout.term_names[term],
                df,
                np.exp(log_ratio / free),
                np.exp(log_ratio / free / df / 2),
            )
        )
    schema = {"term": pl.String, "df": pl.Int64, "vif": pl.Float64, "std_error_factor": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
