import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.covariance import ledoit_wolf_shrinkage

import demarcate as dm
from tests.support import R, numeric_problem, r_table


def slow_posterior(X, y, covariances):
    logs = [
        multivariate_normal(X[y == k].mean(axis=0), covariance).logpdf(X) + np.log(np.mean(y == k))
        for k, covariance in enumerate(covariances)
    ]
    return softmax(np.transpose(logs), axis=1)


def slow_covariances(X, y):
    each = [np.cov(X[y == k].T) for k in np.unique(y)]
    return each, np.average(each, axis=0, weights=np.bincount(y) - 1)


@pytest.mark.parametrize("name", R["discriminant"])
@pytest.mark.parametrize("kind", [dm.LDA, dm.QDA])
def test_matches_mass(kind, name):
    case = R["discriminant"][name]
    table = r_table(case["package"], case["name"]).dropna()
    model, rows = kind(formula=case["formula"]).fit(table), table.iloc[case["rows"]]
    assert_allclose(model.predict_proba(rows), case[kind.method], rtol=1e-6)
    reweighted = model.with_decision(priors=case["priors"])
    assert_allclose(reweighted.predict_proba(rows), case[f"{kind.method}_with_priors"], rtol=1e-6)
    assert_allclose(model.means_, case["means"], rtol=1e-9, atol=1e-12)
    assert model.notes_ == []


def test_default_data_as_in_the_textbook(default):
    model = dm.LDA(formula="default ~ balance + student").fit(default)
    result = dm.evaluate(model, default)
    assert result.confusion.counts.tolist() == [[9644, 23], [252, 81]]
    assert result.metrics["f1"] == pytest.approx(0.3707, abs=5e-5)
    assert result.metrics["auc"] == pytest.approx(0.9496, abs=5e-5)
    for rule in {"threshold": 0.2}, {"costs": {("Yes", "No"): 4}}:
        counts = dm.evaluate(model.with_decision(**rule), default).confusion.counts
        assert counts.tolist() == [[9432, 235], [138, 195]]


@pytest.mark.parametrize(
    ("kind", "counts"), [(dm.LDA, [[47, 3], [1, 49]]), (dm.Logistic, [[48, 2], [1, 49]])]
)
def test_iris_on_two_principal_components(iris, kind, counts):
    pair = iris.filter(pl.col("Species") != "setosa")
    model = kind(formula="Species ~ pca(., n=2, scale=False)").fit(pair)
    assert dm.evaluate(model, pair).confusion.counts.tolist() == counts


@pytest.mark.parametrize(("alpha", "gamma"), [(0, 0), (1, 0), (0.4, 0), (0.4, 0.3), (0, 1), (1, 1)])
@pytest.mark.parametrize("n_rows", [200, 50_000])
def test_rda_follows_its_formula(alpha, gamma, n_rows):
    X, y = numeric_problem(n_rows, 11, 3)
    order = np.argsort(y)  # so that most blocks lack most classes
    X, y = X[order], y[order]
    each, pooled = slow_covariances(X, y)
    blends = [alpha * own + (1 - alpha) * pooled for own in each]
    expected = [(1 - gamma) * blend + gamma * np.diag(np.diag(blend)) for blend in blends]
    model = dm.RDA(alpha=alpha, gamma=gamma).fit(X, y)
    assert_allclose(model.covariance_, expected, rtol=1e-9, atol=1e-11)
    assert_allclose(model.predict_proba(X), slow_posterior(X, y, expected), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_lda_equation_is_its_decision_function(n_classes):
    X, y = numeric_problem(300, 4, n_classes)
    model = dm.LDA(priors={0: 0.1}).fit(X, y)
    assert_allclose(
        (X @ model.coef_.T + model.intercept_).squeeze(), model.decision_function(X), atol=1e-10
    )
    assert_allclose(model.covariance_, slow_covariances(X, y)[1])


def test_more_columns_than_rows_get_ledoit_wolf_shrinkage():
    X, y = numeric_problem(40, 90)
    residuals = X - np.array([X[y == k].mean(axis=0) for k in (0, 1)])[y]
    share = ledoit_wolf_shrinkage(residuals / residuals.std(axis=0))
    pooled = slow_covariances(X, y)[1]
    model = dm.LDA().fit(X, y)
    assert_allclose(
        model.covariance_, (1 - share) * pooled + share * np.diag(np.diag(pooled)), atol=1e-9
    )
    assert f"shrunk by {share:.3g}" in model.notes_[0]


@pytest.mark.parametrize("kind", [dm.LDA, dm.QDA, dm.RDA])
def test_wide_data_are_classified_well(kind):
    random = np.random.default_rng(0)
    y = np.arange(1050) % 5 < 2
    X = random.normal(size=(1050, 200)) + 0.5 * y[:, None]
    assert kind().fit(X[:50], y[:50]).score(X[50:], y[50:]) > 0.95


def test_a_level_that_a_class_never_shows_does_not_favour_it():
    X, y = numeric_problem(3000, 3)
    rare = np.isin(np.arange(3000), np.flatnonzero(y)[:4])
    model = dm.QDA().fit(wider := np.column_stack([X, rare]), y)
    assert "The covariance of '0' is singular" in model.notes_[0]
    plain = dm.QDA().fit(X, y).predict_proba(X)[:, 0].mean()
    assert model.predict_proba(wider)[:, 0].mean() == pytest.approx(plain, abs=0.08)


def test_refusals():
    X, y = numeric_problem(20, 30)
    with pytest.raises(dm.DemarcateError, match=r"singular.*shrinkage='auto'"):
        dm.QDA(shrinkage=None).fit(X, y)
    with pytest.raises(dm.DemarcateError, match="alpha must be a number from 0 to 1"):
        dm.RDA(alpha=2).fit(X, y)
    with pytest.raises(dm.DemarcateError, match="scale the weights up"):
        dm.LDA().fit(X, y, np.full(20, 0.05))
    with pytest.raises(dm.DemarcateError, match="20,000 columns"):
        dm.QDA().fit(np.eye(20, 20_000), y)
