"""Trees as text and as rules. The rules are read back as a person would read them, and applied."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, InputError, RandomForestClassifier
from tests.trees.support import category, play_tennis, random_table


def holds(condition, frame):
    condition = condition.strip("()")
    column = frame[re.search(r"\bc\d\b", condition).group()]
    if condition.endswith(" or missing"):
        return holds(condition.removesuffix(" or missing"), frame) | column.isna()
    if condition.endswith("missing"):
        return column.isna() ^ condition.endswith("not missing")
    if levels := re.findall(r"v\d+", condition):
        return column.isin(levels)
    low, high = re.fullmatch(
        r"(?:(\S+) < )?c\d(?: <= (\S+))?", re.sub(r"(c\d) > (\S+)", r"\2 < \1", condition)
    ).groups()
    return (column > float(low or "-inf")) & (column <= float(high or "inf"))


def check_rules(model, frame, y, weights):
    predicted, times_covered = model.predict(frame), np.zeros(len(y), int)
    for rule in model.rules():
        covered = np.ones(len(y), bool)
        for condition in rule.conditions:
            covered &= holds(condition, frame).to_numpy()
        times_covered += covered
        assert (predicted[covered] == rule.answer).all()
        assert rule.support == pytest.approx(weights[covered].sum())
        if rule.confidence is None:
            assert rule.answer == pytest.approx(np.average(y[covered], weights=weights[covered]))
        else:
            assert rule.confidence == pytest.approx(np.average(y[covered] == rule.answer, weights=weights[covered]))
    assert (times_covered == 1).all()


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(min_samples_leaf=9, splitter="random", random_state=0),
        DecisionTreeRegressor(max_leaf_nodes=12),
        ID3Classifier(max_depth=3),
    ],
    ids=repr,
)
@settings(max_examples=8)
@given(st.integers(0, 1 << 30), st.sampled_from([["real", 5, "coarse"], ["real"], [3, 30]]), st.sampled_from([0, 0.2]))
def test_rules_reproduce_the_tree(model, seed, columns, gaps):
    frame, y = random_table(seed, 50, columns, 3, gaps)
    weights = np.random.default_rng(seed).integers(1, 4, len(y))
    check_rules(model.fit(frame, y, weights), frame, y, weights)


@pytest.mark.parametrize("n_levels", [61, 62])
def test_rules_of_a_forests_tree_reproduce_it(n_levels):
    frame, y = random_table(0, 900, ["coarse", n_levels], 3, gaps=0.1)
    forest = RandomForestClassifier(1, bootstrap=False, max_depth=4, random_state=0).fit(frame, y)
    check_rules(forest.estimators_[0], frame, y, np.ones(len(y)))


def test_rules_read_as_sentences():
    assert list(map(str, ID3Classifier(max_depth=1).fit(*play_tennis()).rules())) == [
        "if outlook in {overcast, rain} then yes  (support 9, confidence 77.8%)",
        "if outlook = sunny then no  (support 5, confidence 60.0%)",
    ]


def test_tests_of_one_column_merge_and_missing_values_are_named():
    frame = pd.DataFrame({"x": [1, 2, 3, np.nan, 1, 2, 3, np.nan], "z": [0, 0, 0, 0, 1, 1, 1, 1]})
    rules = DecisionTreeRegressor().fit(frame, [1, 2, 3, 3, 50, 50, 50, 60]).rules()
    assert [str(rule).split("  ")[0] for rule in rules] == [
        "if z <= 0.5 and x <= 1.5 then 1",
        "if z <= 0.5 and 1.5 < x <= 2.5 then 2",
        "if z <= 0.5 and (x > 2.5 or missing) then 3",
        "if z > 0.5 and x is missing then 60",
        "if z > 0.5 and x is not missing then 50",
    ]


def test_siblings_with_one_answer_are_one_rule():
    model = DecisionTreeClassifier(max_depth=1).fit([[0], [0], [1], [1], [1]], list("aaaab"))
    assert model.get_n_leaves() == 2
    assert list(map(str, model.rules())) == ["if true then a  (support 5, confidence 80.0%)"]


def test_a_tree_of_one_leaf():
    model = DecisionTreeRegressor().fit([[0]], [2.5])
    assert model.to_text() == "2.5 (1 row)"
    assert model.describe().sections[0].lines == ["2.5 (1 row)"]


@pytest.mark.parametrize(
    "x", [(2e-7, 4e-7), (1700000002, 1700000003), (1, 1 + 2.0**-52), (-3e300, -2e300), (0, 5e-324)]
)
def test_a_printed_cut_parts_the_rows(x):
    model = DecisionTreeClassifier().fit(pd.DataFrame({"x": x}), ["a", "b"])
    for text in (model.to_text(), repr(model.rules()), repr(model.describe())):
        assert x[0] <= float(re.search(r"x <= ([^\s:]+)", text).group(1)) < x[1]


def test_a_printed_cut_is_as_short_as_the_data():
    assert DecisionTreeClassifier().fit(pd.DataFrame({"x": [1.9, 3.0]}), [0, 1]).rules()[0].conditions == ("x <= 2.45",)


def test_a_printed_date_parts_the_rows():
    moments = pd.to_datetime(["2024-03-01 10:00:00", "2024-03-01 10:00:01"])
    (condition,) = DecisionTreeClassifier().fit(pd.DataFrame({"when": moments}), [0, 1]).rules()[0].conditions
    assert moments[0] <= pd.Timestamp(condition.split(" <= ")[1]) < moments[1]


@pytest.mark.parametrize(
    ("y", "printed"),
    [
        ([1e9, 1e9 + 1], ["1000000000", "1000000001"]),
        ([1e-9, 1e6 / 3], ["1e-09", "333333"]),
        ([0, 2e7 / 3], ["0", "6666670"]),
    ],
)
def test_printed_answers_are_short_but_distinct(y, printed):
    model = DecisionTreeRegressor().fit([[0], [1]], y)
    assert re.findall(r": (\S+)", model.to_text()) == re.findall(r"then (\S+)", repr(model.rules())) == printed
    assert_allclose([rule.answer for rule in model.rules()], y, rtol=0)


def test_only_a_pure_leaf_reads_100_percent():
    model = DecisionTreeClassifier().fit([[0], [0]], ["a", "b"], [99_999, 1])
    assert model.to_text() == "a (100,000 rows, 99%)"
    assert "confidence 99.9%" in repr(model.rules())


def test_names_are_literal_but_cannot_steer_a_terminal():
    frame = pd.DataFrame({'R&D <"€">, net': ["a, b", "c", "d\x1b[2J\ne"]})
    model = DecisionTreeClassifier().fit(frame, ["<18", "<18", "65+"])
    assert sorted(model.to_text().splitlines()) == [
        'R&D <"€">, net = d\\x1b[2J\\ne: 65+ (1 row, 100%)',
        'R&D <"€">, net in {"a, b", c}: <18 (2 rows, 100%)',
    ]
    assert "\x1b" not in repr(model.rules()) + repr(model.describe())


@pytest.fixture(scope="module")
def shops():
    codes = np.arange(3000) % 1000
    return pd.DataFrame({"shop": category(codes)}), codes % 2


def test_long_sets_of_levels_are_cut_short_unless_asked_for(shops):
    model = DecisionTreeClassifier().fit(*shops)
    assert "shop in {v00000, v00002 and 498 more}: 0 (1,500 rows, 100%)" in model.to_text(max_levels=2)
    assert max(len(model.to_text()), len(repr(model.describe()))) < 500
    for text in (model.to_text(max_levels=None), repr(model.rules())):
        assert len(re.findall(r"v\d+", text)) == 1000
    assert "and 497 more" in repr(model.rules(max_levels=3))


def test_describe_stays_short_when_the_root_has_many_branches(shops):
    lines = ID3Classifier().fit(*shops).describe().sections[0].lines
    assert (len(lines), lines[-1]) == (151, "... and 850 more")


@pytest.mark.parametrize("limit", [{"max_depth": 0}, {"max_depth": "2"}, {"max_levels": -1}])
def test_bad_limits_on_printing_are_refused(limit):
    with pytest.raises(InputError, match=next(iter(limit))):
        ID3Classifier().fit(*play_tennis()).to_text(**limit)
