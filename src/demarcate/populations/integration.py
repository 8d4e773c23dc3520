"""P(l | k): the chance that a rule calls a row of class k class l, for each k and l."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import qmc

from demarcate.arrays import Codes, Floats
from demarcate.populations.distributions import Distribution

Decide = Callable[[Floats], Codes]

_REPLICATES = 16
_GRID = 2**14
_TAIL = 1e-12


class Integral(NamedTuple):
    replicates: Floats  # (independent estimates, actual, predicted)
    method: str
    bound: float = 0.0  # on the error, where there is only one estimate


def across_a_plane(classes: Sequence[Distribution], constant: float, slopes: Floats) -> Integral:
    """For two normal classes, and the rule that picks the second where constant + slopes' x > 0."""
    lines = []
    for mean, covariance in (each.normal for each in classes if each.normal is not None):
        z = (constant + slopes @ mean) / np.sqrt(slopes @ covariance @ slopes)
        lines.append([ndtr(-z), ndtr(z)])
    return Integral(np.array([lines]), "closed form")


def along_a_line(classes: Sequence[Distribution], decide: Decide) -> Integral:
    """For one column: find where the decision changes, and add up the probability between."""
    tail = np.geomspace(_TAIL, 1 / _GRID, 200)
    levels = np.concatenate([tail, np.arange(1, _GRID) / _GRID, 1 - tail])[:, None]
    grid = np.unique(np.concatenate([each.from_uniform(levels)[:, 0] for each in classes]))
    decisions = decide(grid[:, None])
    changes = np.flatnonzero(np.diff(decisions))
    low, high = grid[changes], grid[changes + 1]
    if not any(each.is_discrete for each in classes) and len(changes):
        for _ in range(50):
            middle = (low + high) / 2
            same = decide(middle[:, None]) == decisions[changes]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
    chosen = np.eye(len(classes))[decisions[np.append(0, changes + 1)]]
    masses = [np.diff(each.cdf(low), prepend=0, append=1) for each in classes]
    # What could be missed is a region that lies wholly between two points of the grid.
    return Integral(
        (masses @ chosen)[None], "distribution functions between the boundaries", 1 / _GRID
    )


def by_sampling(
    classes: Sequence[Distribution], decide: Decide, draws: int, seed: int | None
) -> Integral:
    """Scrambled Sobol points where the distributions allow, which beat random ones."""
    random, size = np.random.default_rng(seed), 2 ** int(np.log2(draws / _REPLICATES))
    even = all(each.normal is not None or each.has_quantiles for each in classes)

    def shares(each: Distribution) -> Floats:
        if even:
            rows = each.from_uniform(
                qmc.Sobol(each.width, bits=52, rng=random).random(size).clip(_TAIL, 1 - _TAIL)
            )
        else:
            rows = each.draw(size, random)
        return np.asarray(np.bincount(decide(rows), minlength=len(classes)) / size)

    replicates = np.array([[shares(each) for each in classes] for _ in range(_REPLICATES)])
    kind = "quasi-Monte Carlo" if even else "Monte Carlo"
    return Integral(
        replicates, f"{kind}, {size * _REPLICATES:,} rows a class", 1 / (size * _REPLICATES)
    )
