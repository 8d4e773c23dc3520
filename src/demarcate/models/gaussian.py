"""Linear, quadratic and regularised discriminant analysis."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy.sparse.linalg import splu

from demarcate.arrays import Floats
from demarcate.data.blocks import Block
from demarcate.data.training import Training
from demarcate.decision.settings import is_number
from demarcate.display import Fact, Section, Summary
from demarcate.errors import DemarcateError, listing
from demarcate.models.base import Classifier
from demarcate.models.columns import linear_equation, selection_notes
from demarcate.solvers import gaussian
from demarcate.solvers.moments import ClassMoments, class_moments
from demarcate.solvers.redundancy import Selection, select_columns
from demarcate.storage.records import require


@dataclass(frozen=True)
class GaussianState:
    """In the units of the design matrix, whose column 0 is the intercept."""

    means: Floats  # (classes, columns)
    covariances: Floats  # (classes or 1, columns, columns); as observed for columns left out
    scores: Floats  # coefficients (classes, columns) or quadratic forms (classes, columns, columns)


@dataclass(kw_only=True, eq=False, repr=False)
class _Discriminant(Classifier[GaussianState]):
    shrinkage: float | str | None = "auto"

    _state_type: ClassVar[type] = GaussianState
    _title: ClassVar[str]

    def _blend(self) -> tuple[float, float]:
        """The shares of the class's own covariance, and of the diagonal."""
        raise NotImplementedError

    @property
    def means_(self) -> Floats:
        """The class means (classes, terms) in the user's units."""
        return self._in_user_units(self._state.means)[:, 1:]

    def _estimate(self, training: Training) -> GaussianState:
        automatic = isinstance(self.shrinkage, str) and self.shrinkage == "auto"
        extra = 0.0 if automatic else _share(self.shrinkage or 0, "shrinkage", "'auto' or ")
        alpha, gamma = self._blend()
        gamma = 1 - (1 - gamma) * (1 - extra)
        blocks, names = training.blocks, training.classes.names
        if blocks.class_weights.sum() <= len(names) + 1e-9:
            raise DemarcateError(
                f"The rows have a total weight of {blocks.class_weights.sum():g} in {len(names)} "
                "classes, which leaves nothing to estimate a covariance from. Add rows or, since "
                "weights count rows, scale the weights up."
            )
        moments = class_moments(blocks, "each" if alpha else "pooled")
        selection = _select(training, moments)
        kept = selection.kept[1:]
        found = gaussian.estimate_covariances(blocks, moments, kept, alpha, gamma)
        notes = _shrinkage_notes(found, names)
        if notes and not automatic:
            raise DemarcateError(f"{notes[0][0]}. Use shrinkage='auto', or fewer columns.")
        training.notes.extend(selection_notes(selection, training.encoder.layout))
        training.notes.extend(f"{problem}, so {remedy}." for problem, remedy in notes)
        freedom = moments.weights - 1 if alpha else moments.weights.sum(keepdims=True) - len(names)
        covariances = moments.scatter / np.where(freedom > 0, freedom, 1)[:, None, None]
        covariances[:, kept[:, None], kept] = found.matrices
        if alpha:
            scores = gaussian.quadratic_forms(moments, kept, found.matrices)
        else:
            scores = gaussian.linear_coefficients(moments, kept, found.matrices[0])
        return GaussianState(moments.means, covariances, scores)

    def _class_scores(self, block: Block) -> Floats:
        scores = self._state.scores
        return block.scores(scores) if scores.ndim == 2 else block.quadratic(scores)

    def _scoring_effort(self) -> float:
        return 1 + self._state.scores.size / self._record.encoder.layout.width / 50

    def _check_state(self) -> None:
        state, count = self._state, len(self._record.classes)
        width = self._record.encoder.layout.width
        shapes = state.means.shape, state.covariances.shape, state.scores.shape
        linear = (count, width), (1, width, width), (count, width)
        quadratic = (count, width), (count, width, width), (count, width, width)
        require(shapes in (linear, quadratic) and np.isfinite(state.scores).all(), "the model")

    def _describe(self, summary: Summary) -> None:
        summary.title = self._title
        summary.facts += [
            Fact(name, name.capitalize(), self._settings[name])
            for name in ("alpha", "gamma", "shrinkage")
            if self._settings.get(name, "auto") != "auto"
        ]
        means = zip(self._record.classes.names, self.means_, strict=True)
        columns = {f"mean {name}": line for name, line in means}
        table = pl.DataFrame({"term": pl.Series(self.terms_, dtype=pl.String), **columns})
        summary.sections.append(Section("means", "Class means", table))

    def _in_user_units(self, lines: Floats) -> Floats:
        """Rows of the design matrix as the user's values, in the order of `terms_`."""
        encoder = self._record.encoder
        values = splu(encoder.to_user.T.tocsc(), "NATURAL", 0).solve(lines.T).T
        return np.asarray(values[:, encoder.layout.display_order])

    def _user_covariances(self) -> Floats:
        return np.array(
            [
                self._in_user_units(self._in_user_units(matrix).T)[1:, 1:]
                for matrix in self._state.covariances
            ]
        )


@dataclass(kw_only=True, eq=False, repr=False)
class LDA(_Discriminant):
    """Linear discriminant analysis: normal classes with one covariance, pooled over N - K.

    `shrinkage` is the share by which the covariance moves towards its diagonal. With "auto" that
    happens only if it is singular. The other parameters are those of every `Classifier`.

    >>> from demarcate import datasets
    >>> iris = datasets.load("iris")
    >>> LDA().fit(iris, "Species").score(iris, iris["Species"])
    0.98
    """

    method: ClassVar[str] = "lda"
    _title: ClassVar[str] = "Linear discriminant analysis"

    def _blend(self) -> tuple[float, float]:
        return 0.0, 0.0

    @property
    def covariance_(self) -> Floats:
        """The pooled covariance (terms, terms) in the user's units."""
        return np.asarray(self._user_covariances()[0])

    @property
    def coef_(self) -> Floats:
        """The slopes of `decision_function` in the user's units."""
        return self._equation()[1]

    @property
    def intercept_(self) -> Floats:
        """The constants of `decision_function`, the priors included."""
        return self._equation()[0]

    def _equation(self) -> tuple[Floats, Floats]:
        return linear_equation(self._record, self._state.scores @ self._record.encoder.to_user.T)


@dataclass(kw_only=True, eq=False, repr=False)
class _Quadratic(_Discriminant):
    @property
    def covariance_(self) -> Floats:
        """Each class's covariance (classes, terms, terms) in the user's units."""
        matrices = self._user_covariances()
        return np.repeat(matrices, len(self.classes_) // len(matrices), axis=0)


@dataclass(kw_only=True, eq=False, repr=False)
class QDA(_Quadratic):
    """Quadratic discriminant analysis: normal classes, each with its own covariance over n - 1.

    `shrinkage` is the share by which each covariance moves towards its diagonal. With "auto",
    only a singular one is changed: it moves towards the pooled covariance.

    >>> from demarcate import datasets
    >>> QDA().fit(datasets.load("iris"), "Species").covariance_.shape
    (3, 4, 4)
    """

    method: ClassVar[str] = "qda"
    _title: ClassVar[str] = "Quadratic discriminant analysis"

    def _blend(self) -> tuple[float, float]:
        return 1.0, 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class RDA(_Quadratic):
    """Regularised discriminant analysis, between QDA (`alpha=1`) and LDA (`alpha=0`).

    `gamma` then moves each covariance towards its diagonal. `shrinkage` is as in `QDA`.

    >>> from demarcate import datasets
    >>> RDA(alpha=0.3, gamma=0.1).fit(datasets.load("iris"), "Species").classes_.tolist()
    ['setosa', 'versicolor', 'virginica']
    """

    alpha: float = 0.5
    gamma: float = 0.0

    method: ClassVar[str] = "rda"
    _title: ClassVar[str] = "Regularised discriminant analysis"

    def _blend(self) -> tuple[float, float]:
        return _share(self.alpha, "alpha"), _share(self.gamma, "gamma")


def _share(value: Any, name: str, other: str = "") -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise DemarcateError(f"{name} must be {other}a number from 0 to 1, not {value!r}.")
    return float(value)


def _select(training: Training, moments: ClassMoments) -> Selection:
    total, width = moments.total, training.blocks.width
    selection = select_columns(total, training.priority)
    n_varying = width - 1 - len(selection.constant)
    # With no more rows than columns, most columns follow from others by accident.
    if selection.redundant and gaussian.count_distinct_rows(training.blocks, width) <= n_varying:
        return Selection(np.setdiff1d(np.arange(width), selection.constant), selection.constant, {})
    return selection


def _shrinkage_notes(found: gaussian.Covariances, names: list[str]) -> list[tuple[str, str]]:
    cause = "(too few rows, or a column with no spread of its own within {})"
    notes = []
    if found.pooled_shrinkage:
        problem = f"The pooled covariance is singular {cause.format('the classes')}"
        notes.append(
            (problem, f"it was shrunk by {found.pooled_shrinkage:.3g} towards its diagonal")
        )
    if found.repaired:
        classes = listing(names[k] for k in found.repaired)
        problem = f"The covariance of {classes} is singular {cause.format('the class')}"
        notes.append((problem, "it was shrunk towards the pooled one"))
    return notes
