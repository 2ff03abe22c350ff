"""C4.5 against J48's results, Quinlan's figures and a plain recursive version."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import inducer
from inducer import C45Classifier, InputError
from inducer.algorithms.tree.c45_gaps import merge_near_ties
from inducer.algorithms.tree.c45_prune import pessimistic_errors
from inducer.errors import ModelFileError
from tests.reference.c45 import C45

# Leaves, nodes and training rows right, from Weka 3.6.14's J48.
J48 = {
    "weather.numeric": (5, 8, 14),
    "contact-lenses": (4, 7, 22),
    "iris": (5, 9, 147),
    "labor": (3, 5, 50),
    "vote": (6, 11, 423),
    "soybean": (61, 93, 658),
    "credit-g": (103, 140, 855),
    "breast-cancer": (4, 6, 217),
    "diabetes": (20, 39, 646),
    "glass": (30, 59, 206),
    "hypothyroid": (15, 29, 3765),
    "segment-challenge": (34, 67, 1485),
}


def arff(shared_data, name):
    table = inducer.read_table(shared_data / "arff" / f"{name}.arff")
    return table.drop(table.columns[-1]), table[table.columns[-1]]


def figures(X, y, **settings):
    model = C45Classifier(**settings).fit(X, y)
    return model.get_n_leaves(), model.get_n_nodes(), (model.predict(X) == y).sum()


@pytest.mark.parametrize("name", J48)
def test_matches_j48(shared_data, name):
    assert figures(*arff(shared_data, name)) == J48[name]


@pytest.mark.parametrize("unit", [1e-12, 1, 1e3, 1e200])
def test_without_a_gap_glass_gives_in_any_unit_what_j48_gives_in_a_large_one(shared_data, unit):
    """J48 does not part values within 1e-5. It finds (30, 59, 206) as the file stands, and this with RI times 1000."""
    X, y = arff(shared_data, "glass")
    assert figures(np.asarray(X) * unit, y, min_gap=0) == (26, 51, 201)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, 1.500004, 1.6, np.nan], [1.500004, 1.500004, 1.6, np.nan]),
        ([2e-7, 4e-7, 1.0], None),
        ([1.7e9, 1.7e9 + 1, 9e9], None),
        ([1 + 2e-7, 1 + 4e-7], None),
        ([*(1 + 1e-6 * np.arange(9)), 5.0], None),
    ],
)
def test_only_stray_near_ties_count_as_one(values, expected):
    X = np.array(values)[:, None]
    np.testing.assert_array_equal(merge_near_ties(X, np.zeros(1, np.int64), 1e-5)[:, 0], expected or values)
    np.testing.assert_array_equal(X[:, 0], values)


def test_adult_is_at_least_as_good_as_published(shared_data):
    train, test = (
        pd.read_csv(shared_data / "tables" / name, header=None, skiprows=skip, na_values=" ?").dropna()
        for name, skip in (("adult.data.gz", 0), ("adult.test.gz", 1))
    )
    model = C45Classifier().fit(train.iloc[:, :14], train[14].str.contains(">"))
    assert (len(train), len(test)) == (30162, 15060)
    assert 1 - model.score(test.iloc[:, :14], test[14].str.contains(">")) <= 0.1554


@pytest.mark.parametrize(("n", "rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_quinlans_limits_for_leaves_without_errors(n, rate):
    assert pessimistic_errors(n, 0, 0.25, NormalDist().inv_cdf(0.75)) / n == pytest.approx(rate, abs=5e-4)


def random_table(seed, n_rows, gaps):
    rng, levels = np.random.default_rng(seed), [None, None, list("abc"), list("abcde")]
    codes = np.column_stack([rng.integers(0, size, n_rows) for size in (30, 6, 3, 5)])
    y = (codes[:, 0] // 11 + (codes[:, 1] > 2) * codes[:, 2] + (rng.random(n_rows) < 0.25) * codes[:, 3]) % 3
    rows = [
        [
            None if rng.random() < gaps else own[code] if own else float(code)
            for code, own in zip(row, levels, strict=True)
        ]
        for row in codes
    ]
    kinds = [pd.CategoricalDtype(own) if own else float for own in levels]
    frame = pd.DataFrame(rows, columns=list("pqrs")).astype(dict(zip("pqrs", kinds, strict=True)))
    present = [own and sorted({row[at] for row in rows} - {None}) for at, own in enumerate(levels)]
    return frame, rows, y, present


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(60, 150),
    gaps=st.sampled_from([0, 0.1, 0.3]),
    min_cases=st.sampled_from([1, 2, 5]),
    confidence=st.sampled_from([None, 0.05, 0.25, 0.5]),
    raising=st.booleans(),
)
def test_equals_the_plain_version(seed, n_rows, gaps, min_cases, confidence, raising):
    (X, rows, y, levels), (new, new_rows, _, _) = random_table(seed, n_rows, gaps), random_table(seed + 1, 40, 0.3)
    weights = np.random.default_rng(seed).integers(1, 4, n_rows)
    plain = C45(list(zip(rows, y, weights.tolist(), strict=True)), levels, min_cases, confidence, raising)
    model = C45Classifier(min_samples_leaf=min_cases, confidence=confidence, subtree_raising=raising)
    model.fit(X, y, sample_weight=weights)
    assert model.get_n_nodes() == plain.root.size()
    expected = [[plain.probability(row, label) for label in model.classes_] for row in new_rows]
    assert_allclose(model.predict_proba(new), expected, atol=1e-9)


def test_a_gap_blends_the_branches_and_an_unseen_level_gets_the_nodes_mix():
    X = pd.DataFrame({"colour": ["red"] * 12 + ["blue"] * 24, "size": [1, 2] * 18})
    model = C45Classifier().fit(X, ["no", "yes"] * 6 + ["maybe"] * 24)
    new = pd.DataFrame({"colour": [None, "green", "red"], "size": [2, 2, np.nan]})
    assert_allclose(model.predict_proba(new), [[2 / 3, 0, 1 / 3], [2 / 3, 1 / 6, 1 / 6], [0, 0.5, 0.5]])
    assert repr(model.rules()[-1]) == "if colour = red and size > 1 then yes  (support 6, confidence 100.0%)"


@pytest.mark.parametrize(
    "values", [1700000000.0 + np.arange(4), np.arange(4) * 5e-324, [-1.7e308, -1e308, 1e308, 1.7e308]]
)
def test_any_distinct_values_can_be_parted(values):
    X = np.reshape(values, (4, 1))
    assert C45Classifier().fit(X, list("aabb")).predict(X).tolist() == list("aabb")


def test_a_tree_thousands_deep_needs_no_recursion():
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    model = C45Classifier().fit(X, y, sample_weight=np.full(len(y), 1000))
    assert model.get_depth() == 2999
    assert_array_equal(model.predict(X), y)
    assert_allclose(model.predict_proba([[np.nan]]), [[0.5, 0.5]])


def test_a_category_of_very_many_levels_gets_branches_only_for_those_present():
    rng = np.random.default_rng(0)
    town, side = rng.integers(0, 300, 9000), rng.integers(0, 2, 9000)
    X = pd.DataFrame({"side": side, "town": pd.Categorical((town + 300 * side).astype(str))})
    X.loc[::50, "town"] = None
    # Idle columns lower the average gain, so that the side is tested first.
    X = X.assign(**{name: rng.choice(["u", "v"], 9000) for name in "abc"})
    y = 2 * side + town % 2
    model = C45Classifier().fit(X, y)
    assert model.get_n_leaves() == 600
    assert model.score(X, y) > 0.98
    assert_allclose(model.predict_proba(X[1:2].assign(side=0, town="599")), [[0.5, 0.5, 0, 0]], atol=0.03)


def test_importances_are_shares_of_the_entropy_removed():
    X = pd.DataFrame({"colour": ["red"] * 12 + ["blue"] * 12, "size": [1, 2] * 12, "same": 1})
    model = C45Classifier().fit(X, ["no", "yes"] * 6 + ["maybe"] * 12)
    assert_allclose(model.feature_importances_, [24 / 36, 12 / 36, 0])


@pytest.mark.parametrize(("name", "value"), [("confidence", 0), ("confidence", 0.6), ("min_samples_leaf", 0)])
def test_parameters_out_of_range_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        C45Classifier(**{name: value}).fit([[0], [1]], [0, 1])


def test_a_file_with_a_weightless_test_is_refused(tmp_path):
    model = C45Classifier().fit([[0], [1], [2], [3]], list("aabb"))
    model.tree_.weights[0] = 0
    inducer.save(model, tmp_path / "model")
    with pytest.raises(ModelFileError, match="not consistent"):
        inducer.load(tmp_path / "model")
