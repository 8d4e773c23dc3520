import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.special import expit, logit, softmax

import demarcate as dm
from tests.support import R, in_our_order, mixed_table, numeric_problem, r_table

NEEDS_ROWS = {
    "profile": lambda model, **data: model.coefficients("profile", **data),
    "robust": lambda model, **data: model.coefficients(robust=True, **data),
    "clustered": lambda model, **data: model.coefficients(cluster="day", **data),
    "anova": lambda model, **data: model.anova(**data),
    "confounding": lambda model, **data: model.confounding(**data),
    "effects": lambda model, **data: model.marginal_effects(**data),
}


@pytest.fixture(scope="module", params=R["glm"])
def against_r(request):
    case = R["glm"][request.param]
    table = r_table(case["package"], case["name"])
    return case, table, dm.Logistic(formula=case["formula"]).fit(table)


def test_profile_intervals_match_r(against_r):
    case, _, model = against_r
    table = model.coefficients("profile")
    for end in "lower", "upper":
        exact, interpolated = (
            in_our_order(case[kind][end], table["term"]) for kind in ("profile", "confint")
        )
        assert_allclose((table[end] - np.array(exact)) / table["std_error"], 0, atol=1e-6)
        assert_allclose((table[end] - np.array(interpolated)) / table["std_error"], 0, atol=1e-3)


def test_anova_matches_drop1_and_type_two(against_r):
    case, _, model = against_r
    table = model.anova()
    assert table["df"].to_list() == case["type2"]["df"]
    assert_allclose(table["statistic"], case["type2"]["statistic"], rtol=1e-6)
    inside = {part for term in table["term"] if ":" in term for part in term.split(":")}
    highest = table.filter(~pl.col("term").is_in(inside))
    for column, expected in case["drop1"].items():
        assert_allclose(highest[column], expected, rtol=1e-6)


def test_sandwich_errors_match_r(against_r):
    case, _, model = against_r
    for kind, options in ("robust", {"robust": True}), ("clustered", {"cluster": case["cluster"]}):
        table = model.coefficients(**options)
        assert_allclose(table["std_error"], in_our_order(case[kind], table["term"]), rtol=1e-6)


def test_diagnostics_and_intervals_match_r(against_r):
    case, table, model = against_r
    assert_allclose(model.vif()["vif"], case["vif"], rtol=1e-6)
    found = model.diagnostics()[case["rows"]]
    for column in "residual", "pearson_residual", "deviance_residual", "leverage", "cooks_distance":
        assert_allclose(found[column], case[column], rtol=1e-6)
    assert_allclose(found["fitted"], case["p"], rtol=1e-6)
    limits = model.predict_interval(table.iloc[case["rows"]])
    for part in "p", "lower", "upper":
        assert_allclose(limits[f"{part}_{model.positive_}"], case[part], rtol=1e-6)


def test_nested_models_match_r(birthwt):
    small = dm.Logistic(formula="low ~ age + smoke").fit(birthwt)
    large = dm.Logistic(formula="low ~ ns(age, 3) + smoke + lwt").fit(birthwt)
    assert small.likelihood_ratio_test(large)._asdict() == pytest.approx(R["nested"], rel=1e-7)
    assert large.likelihood_ratio_test(small) == small.likelihood_ratio_test(large)
    with pytest.raises(dm.DemarcateError, match=r"not nested.*'ht'"):
        large.likelihood_ratio_test(dm.Logistic(formula="low ~ ht").fit(birthwt))
    with pytest.raises(dm.DemarcateError, match="different rows"):
        large.likelihood_ratio_test(dm.Logistic(formula="low ~ age").fit(birthwt.head(180)))


def test_a_term_that_another_repeats_has_no_test(birthwt):
    tests = (
        dm.Logistic(formula="low ~ lwt + kg + age")
        .fit(birthwt.assign(kg=birthwt["lwt"] * 0.45))
        .anova()
    )
    assert tests["df"].to_list() == [0, 0, 1]
    assert tests["p_value"].is_nan().to_list() == [True, True, False]


def test_odds_ratios_per_a_unit(default):
    model = dm.Logistic(formula="default ~ balance + student").fit(default)
    rescaled = (
        dm.Logistic(formula="default ~ I(balance / -100) + student").fit(default).coefficients()
    )
    table = model.odds_ratios({"balance": -100})
    assert_allclose(
        table["odds_ratio", "lower", "upper"], np.exp(rescaled[1:]["estimate", "lower", "upper"])
    )
    with pytest.raises(dm.DemarcateError, match="Did you mean 'balance'"):
        model.odds_ratios({"balanse": 100})


def test_student_is_confounded_with_balance(default):
    table = dm.Logistic(formula="default ~ balance + income + student").fit(default).confounding()
    student = table.row(2, named=True)
    assert student["term"] == "student[Yes]"
    assert (student["crude"], student["adjusted"]) == pytest.approx((0.4049, -0.6468), abs=5e-5)
    assert table["reversed"].to_list() == [False, True, True]


def test_confounding_compares_main_effects(birthwt):
    table = dm.Logistic(formula="low ~ age * smoke + C(race)").fit(birthwt).confounding()
    adjusted = smf.logit("low ~ age + smoke + C(race)", birthwt).fit(disp=False).params
    assert_allclose(table["adjusted"], adjusted.iloc[[3, 4, 1, 2]])
    assert_allclose(
        table["crude"][2:], smf.logit("low ~ C(race)", birthwt).fit(disp=False).params[1:]
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_marginal_effects_match_statsmodels(n_classes):
    X, y = numeric_problem(600, 3, n_classes)
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False, tol=1e-12).get_margeff()
    table, shown = dm.Logistic().fit(X, y).marginal_effects(), slice(n_classes == 2, None)
    assert_allclose(table["estimate"], peer.margeff.T[shown].ravel(), rtol=1e-6)
    assert_allclose(table["std_error"], peer.margeff_se.T[shown].ravel(), rtol=1e-6)


def test_marginal_effects_pass_through_terms(birthwt):
    model = dm.Logistic(formula="low ~ log(lwt) * smoke + C(race)").fit(birthwt)
    table, b = model.marginal_effects(), model.coefficients()["estimate"]

    def mean_p(**changes):
        return model.predict_proba(birthwt.assign(**changes))[:, 1].mean()

    slopes = (
        model.predict_proba(birthwt).prod(axis=1)
        * (b[1] + b[5] * birthwt["smoke"])
        / birthwt["lwt"]
    )
    races = [mean_p(race=race) - mean_p(race=1) for race in (2, 3)]
    assert table["term"].to_list() == ["lwt", "smoke", "race[2]", "race[3]"]
    assert_allclose(
        table["estimate"], [slopes.mean(), mean_p(smoke=1) - mean_p(smoke=0), *races], rtol=1e-6
    )


def test_multinomial_inference_matches_plain_formulas():
    X, y = numeric_problem(400, 2, 3)
    design, groups = sm.add_constant(X), np.arange(400) % 20
    peer = sm.MNLogit(y, design).fit(disp=False, tol=1e-12)
    b, bread = peer.params.T.ravel(), peer.cov_params()
    model, scores = dm.Logistic(reference=0).fit(X, y), peer.model.score_obs(b)
    sums = np.array([scores[groups == group].sum(axis=0) for group in range(20)])
    assert_allclose(
        model.coefficients(robust=True)["std_error"] ** 2,
        np.diag(bread @ scores.T @ scores @ bread),
    )
    assert_allclose(
        model.coefficients(cluster=groups)["std_error"] ** 2,
        np.diag(bread @ sums.T @ sums @ bread) * 20 / 19,
    )

    def log_odds(b):
        return logit(softmax([0, *b.reshape(2, 3) @ design[0]]))

    slopes = approx_fprime(b, log_odds, 1e-7)
    upper = expit(log_odds(b) + 1.959964 * np.sqrt(np.diag(slopes @ bread @ slopes.T)))
    assert_allclose(
        model.predict_interval(X[:1])["upper_0", "upper_1", "upper_2"].row(0), upper, rtol=1e-6
    )
    found = model.diagnostics()
    assert found["leverage"].sum() == pytest.approx(6)
    assert (found["deviance_residual"] ** 2).sum() == pytest.approx(-2 * peer.llf)
    # One Newton step from the estimate, on the other rows.
    rest = sm.MNLogit(y[1:], design[1:])
    step = np.linalg.solve(rest.hessian(b), rest.score(b))
    assert found["cooks_distance"][0] == pytest.approx(-step @ peer.model.hessian(b) @ step / 6)


@pytest.mark.parametrize("name", NEEDS_ROWS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_weights_are_copies_in_inference(name, n_classes):
    table = mixed_table(n_classes=n_classes)
    weights, formula = np.arange(len(table)) % 4, "y ~ a * flag + b + group"
    weighted = dm.Logistic(formula=formula).fit(table, sample_weight=weights)
    copied = dm.Logistic(formula=formula).fit(table.loc[table.index.repeat(weights)])
    assert_frame_equal(NEEDS_ROWS[name](weighted), NEEDS_ROWS[name](copied), rel_tol=1e-6)


@pytest.mark.parametrize("name", NEEDS_ROWS)
def test_a_loaded_model_takes_its_rows_as_an_argument(name, tmp_path):
    table = mixed_table().assign(w=np.arange(400) % 3)
    model = dm.Logistic(formula="y ~ a + b + group", missing="drop").fit(table, sample_weight="w")
    model.save(tmp_path / "model.dmc")
    loaded = dm.load(tmp_path / "model.dmc")
    assert loaded.coefficients().equals(model.coefficients())
    assert_frame_equal(NEEDS_ROWS[name](loaded, data=table), NEEDS_ROWS[name](model))
    with pytest.raises(dm.DemarcateError, match="needs the training rows"):
        NEEDS_ROWS[name](loaded)
    with pytest.raises(dm.DemarcateError, match="not the rows that the model was fitted to"):
        NEEDS_ROWS[name](loaded, data=table.head(300))


def test_arrays_can_be_given_again_and_changed_ones_are_noticed(tmp_path):
    X, y = numeric_problem(5000, 3)
    model = dm.Logistic().fit(X, y)
    model.save(tmp_path / "model.dmc")
    assert (tmp_path / "model.dmc").stat().st_size < 8000
    assert_frame_equal(dm.load(tmp_path / "model.dmc").with_data(X, y).anova(), model.anova())
    X[:, 0] *= 2
    with pytest.raises(dm.DemarcateError, match="have changed since"):
        model.anova()


def test_diagnostics_keep_a_line_for_rows_left_out():
    table = mixed_table()
    found = dm.Logistic(missing="drop").fit(table, "y").diagnostics()
    assert found["leverage"].is_null().to_list() == table.isna().any(axis=1).to_list()


def test_a_profile_that_is_far_from_quadratic():
    mammals = r_table("MASS", "mammals")
    lonely = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1, 2, 5, 90]), np.arange(10) == 1
    for x, y in lonely, (mammals["body"].to_numpy(), mammals["brain"].to_numpy() > 1.02):
        model = dm.Logistic().fit(x[:, None], y)
        for slope in model.coefficients("profile")["lower", "upper"].row(1):
            loss = minimize_scalar(
                lambda a, s=1 - 2 * y, b=slope * x: np.logaddexp(0, s * (a + b)).sum()
            ).fun
            assert 2 * loss - model.deviance_ == pytest.approx(3.8414588)
