"""From training data to a logistic state, with notes and refusals in the user's terms."""

from typing import Literal

import numpy as np

from demarcate.arrays import Floats, Indices
from demarcate.data.layout import Layout
from demarcate.data.training import Training
from demarcate.errors import DemarcateError, counted, listing
from demarcate.models.columns import constant_notes, selection_notes
from demarcate.models.logistic.state import LogisticState
from demarcate.solvers.logistic import SeparatedError, Separation, fit_logistic
from demarcate.solvers.moments import class_moments
from demarcate.solvers.penalised import PenalisedFit, PenalisedProblem


def fit_unpenalised(training: Training, firth: bool | Literal["auto"]) -> LogisticState:
    blocks, encoder = training.blocks, training.encoder
    layout, n_varying = encoder.layout, int(np.count_nonzero(encoder.reach)) - 1
    if n_varying >= (n_rows := max(blocks.n_rows, blocks.class_weights.sum())):
        raise DemarcateError(
            f"The predictors make {counted(n_varying, 'column')} for {counted(n_rows, 'row')}, too "
            f"many to estimate without a penalty. Set l2 (say l2=0.01) or l1{_culprit(layout)}."
        )
    try:
        fit = fit_logistic(blocks, encoder.reach, training.priority, layout.references, firth)
    except SeparatedError as error:
        raise DemarcateError(
            f"{_describe(error.found, layout)}, so the maximum likelihood estimate does not exist. "
            "Use firth='auto' or a penalty (l2), or leave out the cause."
        ) from None
    training.notes.extend(selection_notes(fit.selection, layout))
    if fit.separation:
        training.notes.append(
            f"{_describe(fit.separation, layout)}, so the maximum likelihood estimate does not "
            "exist and Firth's is used. For such terms, trust profile intervals over Wald's."
        )
    kept = fit.selection.kept
    return LogisticState(
        "Firth" if fit.is_firth else "maximum likelihood",
        fit.likelihood.coefficients(fit.x),
        kept,
        fit.covariance,
        _aliases(training, kept) if len(kept) < layout.width else None,
        float(fit.loss),
        _sources(fit.separation, layout),
    )


def penalised_problem(training: Training) -> PenalisedProblem:
    problem = PenalisedProblem(training.blocks, training.encoder.reach)
    training.notes.extend(constant_notes(problem.kept, training.encoder.layout))
    return problem


def penalised_state(problem: PenalisedProblem, fit: PenalisedFit) -> LogisticState:
    return LogisticState("penalised", fit.coefficients, problem.kept, None, None, fit.loss, [])


def _culprit(layout: Layout) -> str:
    sizes = np.bincount(layout.term_of[1:])
    if 2 * sizes.max() <= layout.width:
        return ""
    return (
        f", or leave out {layout.term_names[sizes.argmax()]!r}, which makes {sizes.max():,} of them"
    )


def _describe(found: Separation, layout: Layout) -> str:
    names = [layout.names[column] for column in found.columns] + found.references
    return f"The classes are separated by {'a combination of ' * found.jointly}{listing(names)}"


def _sources(found: Separation, layout: Layout) -> list[str]:
    columns = found.columns + [layout.references[name][0] for name in found.references]
    sources = (name for column in columns for name in layout.term_sources(layout.term_of[column]))
    return list(dict.fromkeys(sources))


def _aliases(training: Training, kept: Indices) -> Floats | None:
    """How each dropped column follows from the kept ones, if `Fitted.to_user` needs to know."""
    to_user = training.encoder.to_user
    dropped = np.setdiff1d(np.arange(training.blocks.width), kept)
    if not to_user[dropped][:, kept].count_nonzero():
        return None
    moments, slopes = class_moments(training.blocks, "pooled"), kept[1:]
    total = moments.total
    relations = np.eye(training.blocks.width)[:, dropped]
    relations[slopes] = -np.linalg.solve(
        total[np.ix_(slopes, slopes)], total[np.ix_(slopes, dropped)]
    )
    relations[0] = -moments.mean @ relations
    in_user_units = to_user @ relations
    return np.ascontiguousarray(np.linalg.solve(in_user_units[dropped].T, in_user_units.T).T)
