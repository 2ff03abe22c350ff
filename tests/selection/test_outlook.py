import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from inducer import DecisionTreeClassifier, InputError, more_rows
from inducer.theory import holdout_size
from inducer.theory.curves import extrapolate
from tests.binomial import happens_at_most
from tests.selection.tables import customers


@pytest.mark.parametrize("unit", [1, 1e-12, 1e12])
def test_a_power_law_is_continued(unit):
    sizes, wanted = np.array([50.0, 100, 200, 400, 800]), np.array([1600, 8000])
    assert extrapolate(sizes, unit * (0.1 + 2 / sizes**0.5), wanted) / unit == pytest.approx(0.1 + 2 / wanted**0.5)


def test_the_range_holds_the_known_error_of_least_squares():
    """With n rows of d normal columns and unit noise, the expected squared error is (1 + 1/n)(n - 2)/(n - d - 2)."""
    rng, missed, n, d = np.random.default_rng(0), [], 2000, 5
    for seed in range(15):
        X = rng.normal(size=(n // 2, d))
        doubled = more_rows(LinearRegression(), X, X.sum(axis=1) + rng.normal(size=n // 2), random_state=seed).forecast[
            1
        ]
        missed.append(not doubled.low <= np.sqrt((1 + 1 / n) * (n - 2) / (n - d - 2)) <= doubled.high)
        assert (doubled.rows, doubled.high - doubled.low < 0.2) == (n, True)
    assert happens_at_most(missed, 0.1)


def test_a_deep_tree_wants_more_rows_and_a_stump_does_not():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    deep, stump = (more_rows(DecisionTreeClassifier(max_depth=depth), X, X.sum(axis=1) > 0) for depth in (None, 1))
    assert (deep.helps, stump.helps) == ("yes", "no")
    assert deep.holdout_rows == holdout_size(deep.measured[-1].error, 0.02)


def test_copies_and_groups_stay_together():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(150, 2)), (4, 1)), np.tile(rng.choice(["a", "b"], 150), 4)
    nearly, tree = X + rng.normal(0, 1e-9, X.shape), DecisionTreeClassifier()
    assert more_rows(tree, nearly, y).measured[-1].error < 0.1
    assert more_rows(tree, nearly, y, groups=np.arange(600) % 150).measured[-1].error > 0.35
    assert more_rows(tree, X, y).measured[-1].error > 0.35


def test_too_few_rows():
    frame = customers(59)
    with pytest.raises(InputError, match="60 rows"):
        more_rows(DecisionTreeClassifier(), frame[["age", "plan"]], frame.churn)
