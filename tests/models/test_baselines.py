"""Nearest mean and least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestCentroid

import demarcate as dm
from tests.support import numeric_problem


def test_euclidean_nearest_mean_matches_scikit_learn():
    X, y = numeric_problem(400, 5, 3)
    model, peer = dm.NearestMean(metric="euclidean").fit(X, y), NearestCentroid().fit(X, y)
    assert_array_equal(model.predict(X), peer.predict(X))
    assert_allclose(model.distances(X), cdist(X, peer.centroids_))


def test_the_variance_corrected_distance_uses_each_classs_spread():
    X, y = numeric_problem(400, 5, 3)
    expected = np.hstack(
        [cdist(X, [X[y == k].mean(0)], "seuclidean", V=X[y == k].var(0, ddof=1)) for k in range(3)]
    )
    model = dm.NearestMean().fit(X, y)
    assert_allclose(model.distances(X), expected)
    assert_array_equal(model.predict(X), expected.argmin(axis=1))
    assert_allclose(model.with_decision(priors="equal").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("shape", [(300, 4), (20, 50)])
@pytest.mark.parametrize("priors", [None, [0.7, 0.2, 0.1]])
def test_least_squares_is_linear_regression_on_indicators(priors, shape):
    X, y = numeric_problem(*shape, 3)
    weights = None if priors is None else (priors / np.bincount(y))[y]
    expected = LinearRegression().fit(X, np.eye(3)[y], weights).predict(X)
    model = dm.LeastSquares().fit(X, y).with_decision(priors=priors)
    assert_allclose(model.decision_function(X), expected, atol=1e-9)
    assert_allclose(X @ model.coef_.T + model.intercept_, expected, atol=1e-9)


def test_its_scores_are_not_passed_off_as_probabilities(default):
    model = dm.LeastSquares().fit(default, "default")
    scores = model.score_table(default)
    assert scores.columns == ["predicted", "score_No", "score_Yes", "flags"]
    assert scores["score_Yes"].min() < 0
    assert not hasattr(model, "predict_proba")
    assert "P(" not in str(model.summary()) + str(dm.evaluate(model, default))


def test_a_middle_class_is_masked():
    y = np.arange(900) % 3
    X = (6 * y + np.random.default_rng(0).normal(size=900))[:, None]
    assert (dm.LeastSquares().fit(X, y).predict(X) == 1).mean() < 0.05
    assert dm.LDA().fit(X, y).score(X, y) > 0.99
