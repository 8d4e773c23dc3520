import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, MultinomialNB

import demarcate as dm
from tests.support import R, mixed_table, r_table


@pytest.fixture
def counts():
    random = np.random.default_rng(0)
    y = random.integers(3, size=500)
    return random.poisson(random.uniform(0.1, 1.5, (3, 12))[y]), y


@pytest.fixture
def humps():
    """The classes have one mean and nearly one variance, but different shapes."""
    random = np.random.default_rng(0)
    y = np.arange(4000) % 2
    x = np.where(
        y, random.choice([-1, 1], 4000) + 0.2 * random.normal(size=4000), random.normal(size=4000)
    )
    return x[:, None], y


@pytest.mark.parametrize("name", R["naive"])
def test_matches_e1071_on_tables_with_gaps(name):
    case = R["naive"][name]
    table = r_table(case["package"], case["name"]).dropna(subset=case["formula"].split()[0])
    model = dm.NaiveBayes(formula=case["formula"], smoothing=case["smoothing"]).fit(table)
    assert table.iloc[case["rows"]].isna().any(axis=None)
    assert_allclose(model.predict_proba(table.iloc[case["rows"]]), case["posterior"], rtol=1e-6)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("density", "peer"),
    [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB), ("categorical", CategoricalNB)],
)
def test_counts_match_scikit_learn(counts, kind, density, peer):
    X, y = np.minimum(counts[0], 2), counts[1]
    model = dm.NaiveBayes(densities=density, smoothing=0.5).fit(kind(X), y)
    assert_allclose(model.predict_proba(kind(X)), peer(alpha=0.5).fit(X, y).predict_proba(X))


def test_densities_follow_the_column_types(counts):
    X, y = counts
    model = dm.NaiveBayes(densities={"a": "histogram"}).fit(mixed_table(), "y")
    assert model.densities_ == {
        "a": "histogram",
        "b": "gaussian",
        "flag": "bernoulli",
        "day": "gaussian",
        "group": "categorical",
    }
    for matrix, density in (X, "multinomial"), (X > 0, "bernoulli"), (X / 7, "gaussian"):
        assert set(dm.NaiveBayes().fit(sparse.csr_array(matrix), y).densities_.values()) == {
            density
        }


def test_a_binned_kernel_density_is_close_to_the_direct_sum(humps, tmp_path):
    X, y = humps
    at, logs = np.linspace(-1.4, 1.4, 200), []
    for x in X[y == 0, 0], X[y == 1, 0]:
        bandwidth = 0.9 * min(x.std(ddof=1), stats.iqr(x) / 1.34) * len(x) ** -0.2
        logs.append(np.log(stats.norm.pdf(at[:, None], x, bandwidth).mean(axis=1)))
    model = dm.NaiveBayes(densities="kernel", smoothing=0).fit(X, y)
    assert_allclose(model.decision_function(at[:, None]), logs[1] - logs[0], atol=0.01)
    model.save(tmp_path / "model.dmc")
    assert (tmp_path / "model.dmc").stat().st_size < X.nbytes  # the rows are not in it


def test_a_histogram_counts_freedman_diaconis_bins(humps):
    X, y = humps
    width = 2 * stats.iqr(X) * len(X) ** (-1 / 3)
    edges = np.linspace(X.min(), X.max(), int(np.ceil(np.ptp(X) / width)) + 1)
    first, second = (np.histogram(X[y == k], edges)[0] + 1 for k in (0, 1))
    model = dm.NaiveBayes(densities="histogram").fit(X, y)
    assert_allclose(
        model.decision_function((edges[1:] + edges[:-1])[:, None] / 2), np.log(second / first)
    )


@pytest.mark.parametrize("density", ["kernel", "histogram"])
def test_a_stray_value_does_not_blur_the_rest(humps, density):
    X, y = humps
    usual = dm.NaiveBayes(densities=density).fit(X, y).score(X, y)
    strayed = dm.NaiveBayes(densities=density).fit(np.vstack([X, [1e9]]), [*y, 0])
    assert strayed.score(X, y) > usual - 0.01 > 0.7


def test_a_column_with_no_spread_in_one_class():
    random = np.random.default_rng(0)
    y = np.arange(2000) % 2
    telling = np.where(y, random.normal(size=2000), 0)[:, None]
    model = dm.NaiveBayes().fit(telling, y)
    assert model.score(telling, y) > 0.95
    assert "shrunk towards the pooled spread" in model.notes_[0]
    # If the other class is nearly constant too, the common value favours neither by much.
    rare = telling * (np.arange(2000) < 10)[:, None]
    assert dm.NaiveBayes().fit(rare, y).predict_proba([[0]])[0, 0] < 0.6


@pytest.mark.parametrize("densities", ["auto", "kernel"])
def test_contributions_add_up_to_the_log_odds(densities):
    table = mixed_table(n_classes=3)
    model = dm.NaiveBayes(densities=densities, priors={"ant": 0.1}).fit(table, "y")
    parts, p = model.contributions(table, "cat", "ant"), model.predict_proba(table)
    assert_allclose(parts.sum_horizontal(), np.log(p[:, 2] / p[:, 0]), atol=1e-10)
    assert_allclose(parts["b"].to_numpy()[table["b"].isna()], 0, atol=1e-15)
    alone = (
        dm.NaiveBayes(densities=densities, priors="equal")
        .fit(table[["a", "y"]], "y")
        .predict_proba(table)
    )
    assert_allclose(parts["a"], np.log(alone[:, 2] / alone[:, 0]), atol=1e-10)


def test_contributions_of_sparse_counts(counts):
    X, y = sparse.csr_array(counts[0]), counts[1] > 0
    model = dm.NaiveBayes().fit(X, y)
    assert_allclose(model.contributions(X).sum_horizontal(), model.decision_function(X))


def test_a_column_that_one_class_never_has():
    table = pd.DataFrame(
        {"x": [1.0, 2, 4, None, None], "g": ["u", "v", "u", None, None], "y": list("aaabb")}
    )
    assert_allclose(dm.NaiveBayes().fit(table, "y").predict_proba(table.head(1)), [[0.6, 0.4]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"densities": "normal"}, "must be 'auto' or one of"),
        ({"densities": {"grop": "kernel"}}, "Did you mean 'group'"),
        ({"densities": {"group": "kernel"}}, "'group' is not of a type"),
        ({"densities": {"a": "multinomial"}}, "'a' goes down to"),
        ({"smoothing": -1}, "smoothing"),
        ({"formula": "y ~ a * b"}, "product 'a:b'"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(dm.DemarcateError, match=message):
        dm.NaiveBayes(**settings).fit(mixed_table(), "y")
