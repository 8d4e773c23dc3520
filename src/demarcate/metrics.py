"""Metrics of bare labels and scores, from this library or any other."""

from typing import Any

from demarcate.data.column import as_numbers
from demarcate.data.labels import find_classes, read_weights
from demarcate.data.schema import first_row
from demarcate.data.table import Table, to_vector
from demarcate.data.training import usable_rows
from demarcate.decision.settings import conventional_positive
from demarcate.errors import DemarcateError, listing, warn
from demarcate.evaluation.roc import area_under_curve

__all__ = ["auc"]


def auc(y: Any, scores: Any, *, positive: Any = None, sample_weight: Any = None) -> float:
    """The area under the ROC curve, where a higher score speaks for the `positive` class.

    `positive` may be left out if the labels are 0 and 1, False and True, or no and yes.

    >>> auc(["good", "bad", "good", "bad"], [0.1, 0.4, 0.5, 0.8], positive="bad")
    0.75
    """
    values = as_numbers(to_vector(scores, "scores"), "number", "scores")
    table, notes = Table(values[:, None]), list[str]()
    labels, weights = table.vector(y, "y"), read_weights(table, sample_weight)
    rows = usable_rows(labels, weights, notes)
    if (row := first_row(values != values, rows)) is not None:
        raise DemarcateError(f"The score of row {row + 1:,} is missing. Fill it or drop the row.")
    classes, codes = find_classes(labels, rows, weights, "y")
    if len(classes) < 2:
        warn([*notes, "AUC is undefined, because it needs rows of two classes."])
        return float("nan")
    chosen = conventional_positive(classes) if positive is None else classes.position(positive)
    if chosen is None:
        raise DemarcateError(f"Say with positive= which of {listing(classes.names)} scores high.")
    warn(notes)
    if len(rows) < len(values):
        codes, values, weights = codes[rows], values[rows], weights[rows]
    return area_under_curve(codes == chosen, values, None if sample_weight is None else weights)
