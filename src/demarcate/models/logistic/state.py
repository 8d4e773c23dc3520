"""A fitted logistic model's numbers, and their reading in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from demarcate.arrays import Floats, Indices
from demarcate.data.training import Training
from demarcate.errors import DemarcateError
from demarcate.models.record import FitRecord
from demarcate.solvers.firth import Firth
from demarcate.solvers.likelihood import Likelihood
from demarcate.solvers.newton import Objective
from demarcate.storage.records import require

Estimate = Literal["maximum likelihood", "Firth", "penalised"]


@dataclass(frozen=True)
class LogisticState:
    """In the units of the design matrix. Without a penalty, the last class's coefficients are 0."""

    estimate: Estimate
    coefficients: Floats  # (classes, columns)
    kept: Indices
    covariance: Floats | None  # of `x`; a penalised fit has none
    aliases: Floats | None  # see `Fitted.to_user`
    loss: float  # minus the log likelihood
    separation: list[str]

    @property
    def x(self) -> Floats:
        """The estimated coefficients, as the solvers order them."""
        return self.coefficients[:-1, self.kept].ravel()

    def check(self, n_classes: int, width: int) -> None:
        require(
            self.coefficients.shape == (n_classes, width)
            and np.isfinite(self.coefficients).all()
            and np.array_equal(self.kept, np.intersect1d(np.append(self.kept, 0), np.arange(width)))
            and (self.covariance is None) == (self.estimate == "penalised")
            and (self.covariance is None or self.covariance.shape == (len(self.x),) * 2)
            and (self.aliases is None or self.aliases.shape == (width, width - len(self.kept))),
            "the model",
        )


@dataclass(frozen=True)
class Fitted:
    """A state together with its columns and classes."""

    record: FitRecord
    state: LogisticState
    reference: int

    @property
    def covariance(self) -> Floats:
        if self.state.covariance is None:
            raise DemarcateError(
                "A penalised fit is biased on purpose, so it has no standard errors, tests or "
                "intervals. Fit with l1=0 and l2=0 for those."
            )
        return self.state.covariance

    @cached_property
    def to_user(self) -> Any:
        """The map from the kept columns' coefficients to all columns' in the user's units.

        Undoing the centring of a product can credit a column that was left out as redundant.
        `aliases` passes that on to the columns from which it follows.
        """
        state, mapping = self.state, self.record.encoder.to_user[:, self.state.kept]
        if state.aliases is None:
            return mapping
        dropped = np.setdiff1d(np.arange(mapping.shape[0]), state.kept)
        return type(mapping)(mapping - state.aliases @ mapping[dropped])

    @cached_property
    def shown(self) -> Indices:
        """The kept columns, in the order of their terms."""
        order = self.record.encoder.layout.display_order
        return order[np.isin(order, self.state.kept, kind="table")]

    @cached_property
    def scores(self) -> Floats:
        """Each class's coefficients (classes, columns) in the user's units."""
        return np.asarray(self.state.coefficients[:, self.state.kept] @ self.to_user.T)

    def against_reference(self) -> dict[str, Floats]:
        """Each other class, as a contrast of all classes."""
        names, identity = self.record.classes.names, np.eye(len(self.record.classes))
        others = (k for k in range(len(names)) if k != self.reference)
        return {names[k]: identity[k] - identity[self.reference] for k in others}

    def likelihood(self, training: Training, kept: Indices | None = None) -> Likelihood:
        chosen = self.state.kept if kept is None else kept
        return Likelihood(training.blocks, self.record.encoder.reach, chosen)

    def objective(self, likelihood: Likelihood) -> Objective:
        """What this kind of estimate minimises."""
        return Firth(likelihood) if self.state.estimate == "Firth" else likelihood
