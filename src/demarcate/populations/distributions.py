"""One class's distribution, whichever kind of SciPy object describes it."""

from typing import Any

import numpy as np
from scipy import stats

from demarcate.arrays import Floats
from demarcate.errors import DemarcateError


class Distribution:
    """A frozen SciPy distribution, or a list of univariate ones for independent columns."""

    def __init__(self, given: Any, name: str) -> None:
        self.parts = list(given) if isinstance(given, list | tuple) else [given]
        for part in self.parts:
            if (
                not _method(part, "logpmf", "logpdf")
                or not _method(part, "rvs", "sample")
                or callable(part)
            ):
                raise DemarcateError(
                    f"Class {name!r} needs a SciPy distribution with its parameters, such as "
                    f"scipy.stats.norm(0, 1), not {part!r}."
                )
        self.widths = [_draw(part, 2, np.random.default_rng(0)).shape[1] for part in self.parts]
        self.width = sum(self.widths)
        self.normal = _joint_normal(self.parts)
        self.has_quantiles = all(_method(part, "ppf", "icdf") for part in self.parts)

    @property
    def is_discrete(self) -> bool:
        return any(map(_is_discrete, self.parts))

    def log_density(self, rows: Floats) -> Floats:
        total = np.zeros(len(rows))
        for part, values in zip(
            self.parts, np.split(rows, np.cumsum(self.widths)[:-1], axis=1), strict=True
        ):
            density = part.logpmf if _is_discrete(part) else part.logpdf
            # Dirichlet's, alone among SciPy's densities, takes its components down the rows.
            points = values.T if hasattr(part, "alpha") else values
            with np.errstate(all="ignore"):
                total += np.ravel(density(values[:, 0] if values.shape[1] == 1 else points))
        return total

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        return np.hstack([_draw(part, max(count, 2), random)[:count] for part in self.parts])

    def from_uniform(self, uniform: Floats) -> Floats:
        """Rows from points of the unit cube. Needs `normal` or `has_quantiles`."""
        if self.normal is not None:
            mean, covariance = self.normal
            return np.asarray(mean + stats.norm.ppf(uniform) @ np.linalg.cholesky(covariance).T)
        columns = zip(self.parts, uniform.T, strict=True)
        return np.column_stack([_method(part, "ppf", "icdf")(column) for part, column in columns])

    def cdf(self, values: Floats) -> Floats:
        """Of a distribution of one column."""
        if self.normal is not None:
            return np.asarray(
                stats.norm.cdf(values, self.normal[0][0], self.normal[1][0, 0] ** 0.5)
            )
        return np.asarray(self.parts[0].cdf(values))


def _method(part: Any, *names: str) -> Any:
    return next((getattr(part, name) for name in names if hasattr(part, name)), None)


def _is_discrete(part: Any) -> bool:
    if hasattr(part, "dist"):
        return isinstance(part.dist, stats.rv_discrete)
    if hasattr(part, "icdf"):  # SciPy's newer objects have both densities
        return bool(part.pmf(part.median()) > 0)
    return hasattr(part, "logpmf")


def _draw(part: Any, count: int, random: np.random.Generator) -> Floats:
    values = (
        part.rvs(size=count, random_state=random)
        if hasattr(part, "rvs")
        else part.sample(count, rng=random)
    )
    return np.asarray(values, np.float64).reshape(count, -1)


def _joint_normal(parts: list[Any]) -> tuple[Floats, Floats] | None:
    """The mean and covariance, if the distribution is normal."""
    if len(parts) == 1 and hasattr(parts[0], "cov_object"):
        return parts[0].mean, parts[0].cov
    if all(getattr(getattr(part, "dist", None), "name", None) == "norm" for part in parts):
        return np.array([part.mean() for part in parts]), np.diag([part.var() for part in parts])
    return None
