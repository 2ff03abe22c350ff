"""The textbook's worked examples, and inputs on which other libraries go wrong."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from inducer import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    ID3Classifier,
    InputError,
    RandomForestClassifier,
    RandomForestRegressor,
    read_table,
)
from tests.reference import tree as reference
from tests.trees.support import play_tennis

pytestmark = pytest.mark.kernels

TREES = [DecisionTreeClassifier(), ID3Classifier()]
CLASSIFIERS = [*TREES, RandomForestClassifier(5, bootstrap=False), ExtraTreesClassifier(5)]
REGRESSORS = [DecisionTreeRegressor(), RandomForestRegressor(5, bootstrap=False), ExtraTreesRegressor(5)]


def test_play_tennis():
    model = ID3Classifier().fit(*play_tennis())
    assert model.to_text().splitlines() == [
        "outlook = overcast: yes (4 rows, 100%)",
        "outlook = rain",
        "|   wind = strong: no (2 rows, 100%)",
        "|   wind = weak: yes (3 rows, 100%)",
        "outlook = sunny",
        "|   humidity = high: no (3 rows, 100%)",
        "|   humidity = normal: yes (2 rows, 100%)",
    ]
    assert (model.get_n_leaves(), model.get_n_nodes(), model.get_depth()) == (5, 8, 2)
    assert model.tree_.gains[0] / 14 == pytest.approx(0.246750, abs=1e-6)


def test_the_restaurant(shared_data):
    table = read_table(shared_data / "tables" / "restaurant.csv", header=False)
    model = ID3Classifier().fit(table.drop("11"), table["11"])
    assert model.to_text(1).splitlines() == [
        "5 = Full: No (6 rows, 67%) ...",
        "5 = None: No (2 rows, 100%)",
        "5 = Some: Yes (4 rows, 100%)",
    ]
    assert model.tree_.gains[0] / 12 == pytest.approx(0.540852, abs=1e-6)
    assert model.score(table.drop("11"), table["11"]) == 1


@pytest.mark.parametrize("n", [1, 2, 3, 6])
@pytest.mark.parametrize("kind", [int, bool])
@pytest.mark.parametrize("model", [*TREES, ID3Classifier(criterion="gain_ratio")], ids=repr)
def test_or_and_parity_are_fitted_exactly(n, kind, model):
    bits = pd.DataFrame(product([0, 1], repeat=n)).astype(kind)
    for y, n_leaves in (bits.any(axis=1), n + 1), (bits.sum(axis=1) % 2, 2**n):
        assert model.fit(bits, y).score(bits, y) == 1
        assert model.get_n_leaves() == n_leaves


@settings(max_examples=60)
@given(st.lists(st.tuples(*map(st.sampled_from, ["ab", "cde", "fghi", "xyz"])), min_size=1, max_size=25))
def test_id3_is_the_textbooks_dtl(rows):
    frame = pd.DataFrame(rows, columns=["p", "q", "r", "label"])
    X, y = frame.drop(columns="label"), frame["label"]
    attributes = {name: sorted(set(X[name])) for name in X}
    expected = reference.dtl(list(zip(X.to_dict("records"), y, strict=True)), attributes, None)
    every = pd.DataFrame(product(*attributes.values()), columns=X.columns)
    model = ID3Classifier().fit(X.astype("category"), y)
    assert model.predict(every).tolist() == [reference.classify(expected, row) for row in every.to_dict("records")]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize(
    "x",
    [
        1700000001 + np.arange(4.0),
        1 + np.arange(4) * 2.0**-52,
        np.arange(4) * 5e-324,
        2.0**53 + 2 * np.arange(4),
        np.array([-1.79e308, -1.7e308, 1.7e308, 1.79e308]),
        np.array([1.6e308, 1.7e308, 1.75e308, 1.79e308]),
    ],
    ids=["timestamps", "neighbouring floats", "denormals", "beyond whole floats", "far apart", "near the largest"],
)
def test_thresholds_part_any_two_floats(model, x):
    assert model.fit(x[:, None], list("aabb")).predict(x[:, None]).tolist() == list("aabb")


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
@pytest.mark.parametrize("y", [[0, 0, 1e-9, 1e-9], [1e9, 1e9, 1e9 + 1, 1e9 + 1], [-1e60, 0, 1e-60, 1e60]])
def test_tiny_differences_in_the_target_are_fitted(model, y):
    X = np.arange(4)[:, None]
    assert_allclose(model.fit(X, y).predict(X), y, rtol=1e-15)


@pytest.mark.parametrize(
    "y", [[0, 1e61], [0, np.inf], [0, 1e-170], ["a", "b"], np.array(["2024-01-01", "NaT"], "M8[s]")], ids=repr
)
def test_a_target_that_cannot_be_fitted_is_refused(y):
    with pytest.raises(InputError, match="target"):
        DecisionTreeRegressor().fit([[0], [1]], y)


@pytest.mark.parametrize(
    ("y", "message"), [([1, "1"], "mix text and numbers"), ([0.5, 1], "continuous"), ([[0, 1], [1, 0]], "one target")]
)
def test_labels_that_are_not_classes_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        DecisionTreeClassifier().fit([[0], [1]], y)


@pytest.mark.parametrize("model", TREES, ids=repr)
@pytest.mark.parametrize("colour", ["green", None])
def test_an_unseen_colour_gets_the_mix_of_the_node(model, colour):
    model.fit([["red"], ["red"], ["blue"]], ["yes", "yes", "no"])
    assert model.predict([[colour]]).tolist() == ["yes"]
    assert_allclose(model.predict_proba([[colour]]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("model", CLASSIFIERS[:3], ids=repr)
@pytest.mark.parametrize("labels", ["aaab", "abbb"])
@pytest.mark.parametrize("origin", [0, -100])
def test_a_blank_that_training_did_not_have_goes_with_the_majority(model, labels, origin):
    model.fit(np.arange(1.0, 5)[:, None] + origin, list(labels))
    assert model.predict([[np.nan]]).tolist() == [labels[1]]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("known", [[1.0, 1.0], [1.0, 2.0], ["red", "red"], ["red", "blue"]])
def test_being_blank_can_be_the_signal(model, known):
    X = pd.DataFrame({"x": [*known, None, None]})
    assert model.fit(X, list("aabb")).predict(X).tolist() == list("aabb")


def test_a_class_weight_is_a_sample_weight():
    rng = np.random.default_rng(0)
    X, y = rng.random((100, 2)), np.repeat(["1", "2"], [80, 20])
    expected = DecisionTreeClassifier(max_depth=3).fit(X, y, np.where(y == "2", 4, 1)).predict_proba(X)
    for class_weight in ({"2": 4}, {"1": 1, "2": 4, "3": 9}, "balanced"):
        assert_allclose(
            DecisionTreeClassifier(max_depth=3, class_weight=class_weight).fit(X, y).predict_proba(X), expected
        )


@pytest.mark.parametrize("class_weight", [{"c": 2}, {"a": -1}, {"a": np.inf}, {"a": np.nan}, {"a": "2"}])
def test_a_bad_class_weight_is_refused(class_weight):
    with pytest.raises(InputError, match="class_weight"):
        DecisionTreeClassifier(class_weight=class_weight).fit([[0], [1]], ["a", "b"])


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("unit", [1e-300, 1 / 60, 1e29])
def test_the_unit_of_the_weights_does_not_matter_without_limits_on_size(criterion, unit):
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((60, 1)), rng.integers(0, 3, 60), rng.uniform(1, 2, 60)
    expected = DecisionTreeClassifier(criterion=criterion).fit(X, y, weights).tree_.nodes
    assert_array_equal(DecisionTreeClassifier(criterion=criterion).fit(X, y, weights * unit).tree_.nodes, expected)
