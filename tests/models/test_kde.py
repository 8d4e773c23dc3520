import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.neighbors import KernelDensity

import demarcate as dm
from tests.support import numeric_problem

CANDIDATES = 4 * 2 ** (-np.arange(18) / 2)


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [("gaussian", "gaussian"), ("epanechnikov", "epanechnikov"), ("box", "tophat")],
)
def test_densities_match_scikit_learn(kernel, theirs):
    X, y = numeric_problem(900, 3)
    spread, model = X.std(axis=0), dm.KDE(bandwidth=2.5, kernel=kernel).fit(X, y)
    near = X.mean(axis=0) + (X - X.mean(axis=0)) / 4
    for k in 0, 1:
        peer = KernelDensity(bandwidth=2.5, kernel=theirs).fit(X[y == k] / spread)
        assert_allclose(
            model.log_density(near)[:, k], peer.score_samples(near / spread) - np.log(spread).sum()
        )


@pytest.mark.parametrize("distance", [0, 30, 1e4])
def test_matches_a_direct_sum_near_and_far(distance):
    X, y = numeric_problem(1500, 4)
    spread, new = X.std(axis=0), X[:50] + distance * X.std(axis=0)
    sums = [
        logsumexp(-cdist(new / spread, X[y == k] / spread, "sqeuclidean") / 0.08, axis=1)
        for k in (0, 1)
    ]
    assert_allclose(
        dm.KDE(bandwidth=0.2).fit(X, y).decision_function(new), sums[1] - sums[0], rtol=1e-7
    )


def test_a_row_out_of_reach_gets_the_priors_and_a_flag():
    model = dm.KDE(kernel="box", bandwidth=0.3, priors={"a": 0.3}).fit(
        [[0], [1], [9], [10]], list("aabb")
    )
    assert model.score_table([[5], [0.5]]).rows() == [
        ("b", pytest.approx(0.3), pytest.approx(0.7), "typical of no class"),
        ("a", 1, 0, ""),
    ]


def test_leave_one_out_matches_a_plain_search():
    X, y = numeric_problem(300, 3)
    squares = cdist(X / X.std(axis=0), X / X.std(axis=0), "sqeuclidean") + np.diag(
        np.full(300, np.inf)
    )
    totals = np.array([logsumexp(-squares / (2 * h**2), axis=1) for h in CANDIDATES])
    own = np.array(
        [logsumexp(-squares / (2 * h**2), b=y == y[:, None], axis=1) for h in CANDIDATES]
    )
    assert (
        dm.KDE().fit(X, y).bandwidth_
        == CANDIDATES[np.log(np.exp(own - totals) + 1 / 400).sum(axis=1).argmax()]
    )
    assert (
        dm.KernelDensity().fit(X).bandwidth_
        == CANDIDATES[(totals.mean(axis=1) - 3 * np.log(CANDIDATES)).argmax()]
    )


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("width", [2, 30])
def test_the_default_classifies_well_in_few_dimensions_and_many(width, kernel):
    y = np.arange(6000) % 2
    X = np.random.default_rng(0).normal(size=(6000, width)) + y[:, None] * 2.5 / np.sqrt(width)
    model = dm.KDE(kernel=kernel).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > stats.norm.cdf(1.25) - 0.025


def test_oversampling_does_not_shrink_the_bandwidth_but_discrete_cells_count():
    X, y = numeric_problem(200, 2)
    assert (
        dm.KDE().fit(np.tile(X, (5, 1)), np.tile(y, 5)).bandwidth_ == dm.KDE().fit(X, y).bandwidth_
    )
    flags = np.random.default_rng(0).integers(2, size=(400, 2))
    either = flags[:, 0] ^ flags[:, 1]
    assert dm.KDE().fit(flags, either).predict_proba(flags)[np.arange(400), either].min() > 0.99


@pytest.mark.parametrize("rule", ["scott", "silverman"])
def test_rules_of_thumb_match_scipy(rule):
    x = np.random.default_rng(0).gamma(2, size=500)
    factor = stats.gaussian_kde(x, rule).factor
    peer = stats.gaussian_kde(x, factor * x.std() / x.std(ddof=1))
    assert_allclose(dm.KernelDensity(bandwidth=rule).fit(x).density(x), peer(x))


def test_refusals():
    with pytest.raises(dm.DemarcateError, match="bandwidth must be"):
        dm.KDE(bandwidth=0).fit(*numeric_problem(30, 2))
    with pytest.raises(dm.DemarcateError, match="kernel must be"):
        dm.KDE(kernel="cosine").fit(*numeric_problem(30, 2))
    with pytest.raises(dm.DemarcateError, match="row 2"):
        dm.KernelDensity().fit([1, np.nan, 3])
    with pytest.raises(dm.DemarcateError, match="needs numbers"):
        dm.KernelDensity().fit({"g": ["u", "v"]})
