import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import demarcate as dm
from tests.support import mixed_table, numeric_problem


@pytest.mark.parametrize(
    "model",
    [
        dm.LDA(),
        dm.QDA(),
        dm.RDA(),
        dm.KDE(),
        dm.NaiveBayes(),
        dm.NaiveBayes(densities="kernel"),
        dm.NaiveBayes(densities="histogram"),
    ],
    ids=repr,
)
def test_samples_look_like_the_training_table(model):
    table = mixed_table(2000)
    drawn = model.fit(table, "y").with_decision(priors={"bee": 0.7}).sample(40_000, seed=1)
    assert drawn.columns == list(table.columns)
    assert drawn.dtypes == [
        pl.Float64,
        pl.Float64,
        pl.String,
        pl.Boolean,
        pl.Datetime("us"),
        pl.String,
    ]
    assert drawn.equals(model.with_decision(priors={"bee": 0.7}).sample(40_000, seed=1))
    assert (drawn["y"].head(5000) == "bee").mean() == pytest.approx(0.7, abs=0.03)
    for label, real in table.groupby("y"):
        made = drawn.filter(pl.col("y") == label).to_pandas()
        assert_allclose(made[["a", "b", "flag"]].mean(), real[["a", "b", "flag"]].mean(), atol=0.12)
        assert abs(made["day"].mean() - real["day"].mean()).total_seconds() < 15 * 86400
        shares = [each["group"].value_counts(normalize=True).sort_index() for each in (made, real)]
        assert_allclose(*shares, atol=0.02)


def test_normal_samples_have_the_fitted_covariance():
    X, y = numeric_problem(500, 3)
    drawn = dm.QDA().fit(X, y).sample(200_000, seed=0).to_numpy()
    standard = drawn[drawn[:, 3] == 1, :3] / X.std(axis=0)
    assert_allclose(np.cov(standard.T), np.cov((X[y == 1] / X.std(axis=0)).T), atol=0.02)


@pytest.mark.parametrize(
    ("kernel", "variance"), [("gaussian", 1), ("box", 1 / 3), ("epanechnikov", 1 / 5)]
)
def test_kernel_noise_has_the_kernels_variance(kernel, variance):
    x = np.array([-1.0, 0, 1, -1, 0, 1])
    drawn = (
        dm.KDE(kernel=kernel, bandwidth=2).fit(x[:, None], [0, 0, 0, 1, 1, 1]).sample(200_000, 0)
    )
    assert drawn["x0"].var() == pytest.approx(x.var() * (1 + 4 * variance), rel=0.02)


@pytest.mark.parametrize("density", ["multinomial", "bernoulli"])
def test_sparse_counts_are_drawn_at_their_rates(density):
    X = np.random.default_rng(0).poisson([0.2, 1, 3], (4000, 3))
    X = X if density == "multinomial" else (X > 0).astype(int)
    drawn = dm.NaiveBayes().fit(sparse.csr_array(X), np.arange(4000) % 2).sample(50_000, seed=0)
    assert_allclose(drawn.drop("y").mean().row(0), X.mean(axis=0), atol=0.03)


def test_a_column_known_only_through_a_term_cannot_be_drawn():
    with pytest.raises(dm.DemarcateError, match="knows 'a' only through other terms"):
        dm.LDA(formula="y ~ abs(a) + b").fit(mixed_table()).sample(5)
