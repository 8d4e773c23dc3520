"""What the models that work on the design matrix share: notes on columns, and user's units."""

import numpy as np

from demarcate.arrays import Floats
from demarcate.data.layout import Layout
from demarcate.errors import listing
from demarcate.models.record import FitRecord
from demarcate.solvers.redundancy import Selection

_MOST_NOTES = 5


def selection_notes(selection: Selection, layout: Layout) -> list[str]:
    """Name the columns that were left out."""
    if not len(selection.constant) and not selection.redundant:
        return []
    names, redundant = layout.names, list(selection.redundant.items())
    notes = [
        f"Left out {names[column]!r} as redundant: "
        f"it follows from {listing(names[j] for j in others)}."
        for column, others in redundant[:_MOST_NOTES]
    ]
    if rest := redundant[_MOST_NOTES:]:
        notes.append(f"Also left out as redundant: {listing((names[j] for j, _ in rest), 30)}.")
    if len(selection.constant):
        notes.append(
            f"Left out as constant: {listing((names[j] for j in selection.constant), 30)}."
        )
    return notes


def linear_equation(record: FitRecord, scores: Floats) -> tuple[Floats, Floats]:
    """scikit-learn's `intercept_` and `coef_`, from scores' coefficients in the user's units."""
    ordered = scores[:, record.encoder.layout.display_order]
    ordered[:, 0] += record.rule.shift
    if len(ordered) == 2:
        ordered = np.diff(ordered, axis=0)
    return ordered[:, 0], ordered[:, 1:]
