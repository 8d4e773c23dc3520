"""Maximum likelihood, for two classes and for more."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import demarcate as dm
from tests.support import R, in_our_order, mixed_table, numeric_problem, r_table


def test_default_data_as_in_the_textbook(default):
    model = dm.Logistic(formula="default ~ balance + income + student").fit(default)
    table = model.coefficients()
    assert (
        " ".join(table.columns) == "class term estimate std_error z p_value lower upper odds_ratio"
    )
    assert table["term"].to_list() == ["Intercept", "balance", "income", "student[Yes]"]
    assert_allclose(table["estimate"], [-10.869045, 0.00573651, 3.03345e-6, -0.646776], rtol=1e-6)
    assert_allclose(table["std_error"], [0.49227, 0.00023190, 8.2028e-6, 0.23626], rtol=3e-5)
    assert model.deviance_ == pytest.approx(1571.545, abs=5e-4)
    new = {"balance": [1500, 1500], "income": [40000, 40000], "student": ["Yes", "No"]}
    assert_allclose(model.predict_proba(new)[:, 1], [0.0579, 0.1050], atol=5e-5)
    crude = dm.Logistic(formula="default ~ student").fit(default).coefficients()
    assert_allclose(
        crude["estimate", "std_error"], [[-3.5041, 0.0707], [0.4049, 0.1150]], atol=5e-5
    )


@pytest.mark.parametrize("name", R["glm"])
def test_matches_glm(name):
    case = R["glm"][name]
    model = dm.Logistic(formula=case["formula"]).fit(r_table(case["package"], case["name"]))
    table = model.coefficients()
    for column in "estimate", "std_error", "p_value":
        assert_allclose(table[column], in_our_order(case[column], table["term"]), rtol=1e-6)
    for statistic in "deviance", "null_deviance", "aic", "bic":
        assert getattr(model, f"{statistic}_") == pytest.approx(case[statistic], rel=1e-9)


@pytest.mark.parametrize("name", R["multinomial"])
def test_matches_nnet(name):
    case = R["multinomial"][name]
    table = r_table(case["package"], case["name"]).dropna()
    for column in table.select_dtypes("number").columns.drop(case["weights"] or []):
        table[column] = (table[column] - table[column].mean()) / table[column].std()
    model = dm.Logistic(formula=case["formula"], reference=case["reference"])
    found = model.fit(table, sample_weight=case["weights"]).coefficients()
    for column in "estimate", "std_error":
        lines = [dict(zip(case["terms"], line, strict=True)) for line in case[column]]
        expected = [in_our_order(line, ["Intercept", *model.terms_]) for line in lines]
        assert_allclose(found[column], np.ravel(expected), rtol=0, atol=1e-5)  # nnet's own accuracy
    assert (model.deviance_, model.aic_) == pytest.approx((case["deviance"], case["aic"]), rel=1e-9)
    tests = model.anova()
    assert tests["df"].to_list() == case["type2"]["df"]
    assert_allclose(tests["statistic"], case["type2"]["statistic"], rtol=1e-6)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(150_000, 2), (30_000, 2), (120_000, 3)])
def test_large_fits_match_statsmodels(n_rows, n_classes):
    """These start from a sample, which misses the rare level."""
    X, y = numeric_problem(n_rows, 5, n_classes)
    group = np.random.default_rng(1).choice(["a", "b", "c"], n_rows)
    group[np.concatenate([np.flatnonzero(y == k)[:2] for k in range(n_classes)])] = "r"
    frame = pd.DataFrame(X).add_prefix("x").assign(group=group)
    design = sm.add_constant(pd.get_dummies(frame, drop_first=True, dtype=float))
    peer = sm.MNLogit(y, design).fit(disp=False, tol=1e-12)
    model = dm.Logistic(reference=0).fit(frame, y)
    table = model.coefficients()
    assert_allclose(table["estimate"], peer.params.T.values.ravel(), rtol=1e-7, atol=1e-9)
    assert_allclose(table["std_error"], peer.bse.T.values.ravel(), rtol=1e-5)
    assert model.pseudo_r2_["mcfadden"] == pytest.approx(peer.prsquared, rel=1e-6)
    assert model.separation_ == []


def test_pseudo_r_squared(birthwt):
    peer = sm.Logit(birthwt["low"], sm.add_constant(birthwt[["age", "lwt"]])).fit(disp=False)
    cox_snell = 1 - np.exp(2 * (peer.llnull - peer.llf) / 189)
    expected = {
        "mcfadden": peer.prsquared,
        "cox_snell": cox_snell,
        "nagelkerke": cox_snell / (1 - np.exp(2 * peer.llnull / 189)),
    }
    assert dm.Logistic(formula="low ~ age + lwt").fit(birthwt).pseudo_r2_ == pytest.approx(expected)


def test_the_reference_changes_the_table_and_no_probability():
    table = mixed_table(n_classes=3)
    last, first = dm.Logistic().fit(table, "y"), dm.Logistic(reference="ant").fit(table, "y")
    assert last.coefficients()["class"].unique(maintain_order=True).to_list() == ["ant", "bee"]
    assert_allclose(first.predict_proba(table), last.predict_proba(table), rtol=1e-12)
    expected = first.coefficients().filter(pl.col("class") == "bee")
    assert_allclose(last.coefficients(between=("bee", "ant"))[:, 2:], expected[:, 2:])
    p = last.predict_proba(table)
    assert_allclose(last.log_odds(table, "bee", "ant"), np.log(p[:, 1] / p[:, 0]), atol=1e-12)


def test_softmax_coding_is_the_centred_contrast():
    X, y = numeric_problem(500, 2, 3)
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False, tol=1e-12)
    contrast = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(3))
    model = dm.Logistic().fit(X, y)
    table = model.coefficients(coding="softmax")
    assert_allclose(table["estimate"], contrast @ peer.params.T.ravel())
    assert_allclose(table["std_error"] ** 2, np.diag(contrast @ peer.cov_params() @ contrast.T))
    assert_allclose(np.column_stack([model.intercept_, model.coef_]).ravel(), table["estimate"])


def test_the_table_is_for_the_positive_class_and_coef_for_the_second(credit):
    model = dm.Logistic(formula="Status ~ Age + Amount", priors={"bad": 0.08}).fit(credit)
    table = model.coefficients()
    assert set(table["class"]) == {"bad"} == {model.positive_}
    assert_allclose(table["estimate"][1:], -model.coef_[0])
    by_hand = credit[["Age", "Amount"]] @ model.coef_[0] + model.intercept_
    assert_allclose(model.decision_function(credit), by_hand)


def test_a_redundant_column_inside_a_product_leaves_a_true_equation():
    table = mixed_table(gaps=False).assign(twin=lambda t: 2 * t["a"] + 1)
    found = dm.Logistic(formula="y ~ a + twin * b").fit(table).coefficients()
    design = sm.add_constant(table[["a", "b"]].assign(product=table["twin"] * table["b"]))
    peer = sm.Logit(table["y"] == "bee", design).fit(disp=False, tol=1e-12)
    assert found["term"].to_list() == ["Intercept", "a", "b", "twin:b"]
    assert_allclose(found["estimate", "std_error"], np.column_stack([peer.params, peer.bse]))


@pytest.mark.parametrize("outlier", [1e4, 1e7])
def test_an_outlier_on_the_right_side_is_not_separation(outlier):
    X, y = numeric_problem(500, 2)
    plain = dm.Logistic().fit(X, y)
    model = dm.Logistic().fit(np.vstack([X, [outlier * np.sign(plain.coef_[0, 0]), 0]]), [*y, 1])
    assert model.separation_ == []
    assert_allclose(model.coef_, plain.coef_, rtol=1e-5)


def test_nearly_collinear_columns_are_kept():
    X, y = numeric_problem(2000, 2)
    close = np.column_stack([X[:, 0], X[:, 0] + 1e-4 * X[:, 0].std() / X[:, 1].std() * X[:, 1]])
    assert dm.Logistic().fit(close, y).deviance_ == pytest.approx(
        dm.Logistic().fit(X, y).deviance_, rel=1e-10
    )


def test_intercept_alone(birthwt):
    model = dm.Logistic(formula="low ~ 1").fit(birthwt)
    assert_allclose(
        model.coefficients()["estimate", "std_error"],
        [[np.log(59 / 130), np.sqrt(1 / 59 + 1 / 130)]],
    )


def test_as_many_columns_as_rows_need_a_penalty():
    with pytest.raises(dm.DemarcateError, match=r"20 columns for 20 rows.*l2"):
        dm.Logistic().fit(*numeric_problem(20, 20))
