import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import demarcate as dm
from tests.support import mixed_table, numeric_problem

COSTS = np.array([[0, 1, 9], [4, 0, 1], [1, 2, -1]])


@pytest.fixture(scope="module")
def three():
    table = mixed_table(n_classes=3)
    return table, dm.LDA().fit(table, "y")


def test_classes_left_out_share_the_rest(three):
    table, model = three
    bee, cat = (table["y"] == "bee").sum(), (table["y"] == "cat").sum()
    assert_allclose(
        model.with_decision(priors={"ant": 0.1}).priors_,
        [0.1, 0.9 * bee / (bee + cat), 0.9 * cat / (bee + cat)],
    )
    assert_allclose(model.with_decision(priors="equal").priors_, 1 / 3)


def test_the_decision_has_the_least_expected_cost(three):
    table, model = three
    expected = model.classes_[(model.predict_proba(table) @ COSTS).argmin(axis=1)]
    by_pair = {("ant", "cat"): 9, ("bee", "ant"): 4, ("cat", "bee"): 2, ("cat", "cat"): -1}
    shuffled_frame = pd.DataFrame(COSTS, model.classes_, model.classes_).iloc[::-1, [1, 0, 2]]
    for costs in COSTS, COSTS.tolist(), by_pair, shuffled_frame:
        assert_array_equal(model.with_decision(costs=costs).predict(table), expected)
    assert (model.predict(table) != expected).any()


def test_with_decision_changes_only_what_is_given():
    table = mixed_table()
    model = dm.LDA(priors={"bee": 0.3}, costs={("bee", "ant"): 9}).fit(table, "y")
    changed = model.with_decision(threshold=0.4)
    assert (changed.priors, changed.costs, model.threshold) == ({"bee": 0.3}, None, None)
    assert_array_equal(changed.predict(table) == "bee", model.predict_proba(table)[:, 1] >= 0.4)
    assert_array_equal(model.predict(table) == "bee", model.predict_proba(table)[:, 1] > 0.1)
    other = changed.with_decision(positive="ant")
    assert_array_equal(other.predict(table) == "ant", model.predict_proba(table)[:, 0] >= 0.4)


def test_a_row_at_the_threshold_is_positive():
    model = dm.Logistic(formula="y ~ 1", threshold=0.2).fit({"y": [0, 0, 0, 0, 1]})
    assert model.predict({"y": [0]})[0] == 1


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        (0, 1, 1),
        (-1, 1, 1),
        (0.0, 1.0, 1),
        (False, True, True),
        ("No", "Yes", "Yes"),
        ("FALSE", "TRUE", "TRUE"),
        (2, 1, 2),
        ("bad", "good", "bad"),
        ("sick", "healthy", "sick"),
    ],
)
def test_the_positive_class(rare, common, positive):
    model = dm.LDA().fit(numeric_problem(30, 2)[0], [rare] * 10 + [common] * 20)
    assert model.positive_ == positive
    assert model.classes_.tolist() == sorted([rare, common])
    assert "Positive class" in str(model.summary())


@pytest.mark.parametrize("rare", ["a", "b"])
def test_on_a_balanced_file_the_priors_say_which_class_is_rare(rare):
    assert (
        dm.LDA(priors={rare: 0.1}).fit(numeric_problem(30, 2)[0], ["a", "b"] * 15).positive_ == rare
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.3, "costs": {("ant", "bee"): 2}}, "contradictory"),
        ({"threshold": 1.5}, "above 0 and below 1"),
        ({"priors": {"ant": 8}}, "prior of 'ant' must be a probability"),
        ({"priors": {"ant": 0.5, "bee": 0.6}}, "add up to 1.1"),
        ({"priors": {"aunt": 0.5}}, "Did you mean 'ant'"),
        ({"priors": 0.3}, "must map classes"),
        ({"costs": {"ant": 5}}, r"\(actual, predicted\)"),
        ({"costs": np.ones((3, 3))}, "2 x 2 matrix"),
        ({"costs": {("ant", "bee"): -1}}, "less than being right"),
        ({"costs": np.zeros((2, 2))}, "nothing to decide"),
        ({"positive": "wasp"}, "no class 'wasp'"),
    ],
)
def test_mistaken_settings_are_refused(settings, message):
    with pytest.raises(dm.DemarcateError, match=message):
        dm.LDA(**settings).fit(mixed_table(), "y")
    with pytest.raises(dm.DemarcateError, match=message):
        dm.LDA().fit(mixed_table(), "y").with_decision(**settings)


def test_a_threshold_needs_two_classes(three):
    with pytest.raises(dm.DemarcateError, match="needs two classes"):
        three[1].with_decision(threshold=0.3)
