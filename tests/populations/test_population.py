import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import demarcate as dm

MEANS, COVARIANCES = {"one": [2, 0], "two": [0, 2]}, [[[4, -1], [-1, 2]], np.eye(2)]


def test_two_unit_normals():
    population = dm.Population.normal([-1.25, 1.25], 1)
    risk = population.risk()
    assert (risk.method, risk.error_rate_uncertainty) == ("closed form", 0)
    assert population.bayes_error() == pytest.approx(0.10565, abs=5e-6)
    assert population.predict([[-1e-6], [1e-6]]).tolist() == [0, 1]


@pytest.mark.parametrize(("priors", "expected"), [(None, 0.1473), ([0.8, 0.2], 0.1347)])
def test_two_normals_with_unequal_covariances(priors, expected):
    risk = dm.Population.normal(MEANS, COVARIANCES, priors=priors).risk()
    assert 0 < risk.error_rate_uncertainty < 5e-5
    assert risk.error_rate == pytest.approx(expected, abs=5e-5 + 2 * risk.error_rate_uncertainty)


def test_priors_and_costs_move_the_boundary():
    population = dm.Population.normal(
        {"well": 0, "ill": 2}, 1, priors={"ill": 0.1}, costs={("ill", "well"): 5}
    )
    cut = 1 + np.log(0.9 / (0.1 * 5)) / 2
    alarms, misses, risk = stats.norm.sf(cut), stats.norm.cdf(cut - 2), population.risk()
    assert_allclose(risk.misclassification, [[1 - alarms, alarms], [misses, 1 - misses]])
    assert risk.expected_cost == pytest.approx(0.9 * alarms + 0.5 * misses)
    assert population.bayes_error() < risk.error_rate


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([stats.expon(), stats.expon(scale=2)], 0.375),
        ([stats.uniform(0, 2), stats.uniform(1, 2)], 0.25),
        (
            [stats.Normal(mu=-1), stats.Normal(mu=0), stats.Normal(mu=1)],
            4 / 3 * stats.norm.cdf(-0.5),
        ),
        (
            [stats.poisson(2), stats.poisson(5)],
            stats.poisson.pmf(np.arange(50), [[2], [5]]).min(axis=0).sum() / 2,
        ),
    ],
)
def test_one_column_is_integrated_between_its_boundaries(classes, expected):
    assert dm.Population(classes).bayes_error() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (
            [[stats.expon(), stats.bernoulli(0.3)], [stats.expon(scale=2), stats.bernoulli(0.3)]],
            0.375,
        ),
        (
            [stats.multivariate_t([0, 0], df=3), stats.multivariate_t([2, 0], df=3)],
            stats.t.cdf(-1, 3),
        ),
        ([stats.dirichlet([2, 1]), stats.dirichlet([1, 2])], 0.25),
    ],
)
def test_sampled_errors_lie_within_their_stated_uncertainty(classes, expected):
    risk = dm.Population(classes).risk(draws=2**16)
    assert abs(risk.error_rate - expected) < 4 * risk.error_rate_uncertainty < 0.01


@pytest.mark.parametrize("order", [1, -1])
def test_a_fitted_linear_rule_has_a_closed_form(order):
    means = dict(list(MEANS.items())[::order])
    population = dm.Population.normal(means, COVARIANCES[::order], columns=["u", "v"])
    table = population.sample(60, seed=0)
    model = dm.Logistic(formula="y ~ v + u", costs={("one", "two"): 3}).fit(table)
    exact = population.risk(model)
    sampled = population.risk(dm.Logistic(formula="y ~ I(2 * v) + u", costs=model.costs).fit(table))
    assert (exact.method, sampled.method[:5]) == ("closed form", "quasi")
    assert (
        abs(exact.misclassification - sampled.misclassification)
        < 4 * sampled.misclassification_uncertainty
    ).all()
    assert exact.error_rate > population.bayes_error()


def test_any_classifier_can_be_judged():
    population = dm.Population.normal(MEANS, np.eye(2))
    table = population.sample(5000, seed=0)
    X, y = table.drop("y").to_numpy(), table["y"].to_list()
    for model in dm.NaiveBayes().fit(X, y), LinearDiscriminantAnalysis().fit(X, y):
        assert population.risk(model, draws=2**16).error_rate == pytest.approx(
            stats.norm.cdf(-(2**0.5)), abs=1e-3
        )


def test_refusals():
    with pytest.raises(dm.DemarcateError, match="with its parameters"):
        dm.Population([stats.norm, stats.norm(1)])
    with pytest.raises(dm.DemarcateError, match="same columns"):
        dm.Population([stats.poisson(1), stats.norm(1)])
    with pytest.raises(dm.DemarcateError, match="positive definite"):
        dm.Population.normal(MEANS, [[1, 2], [2, 1]])
    with pytest.raises(dm.DemarcateError, match="Row 1 has a density of 0"):
        dm.Population([stats.expon(), stats.expon(scale=2)]).predict([[-1]])
