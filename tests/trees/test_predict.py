"""Every way of sending rows down trees ends where the format's documentation says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inducer import GradientBoostingClassifier, ID3Classifier, RandomForestClassifier, RandomForestRegressor
from inducer.algorithms.shapley_trees import add_shapley_values
from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.predict import leaves, sum_values
from tests.trees.support import path_of, random_table

pytestmark = pytest.mark.kernels

CASES = {
    "swept, and more than walk at once": (RandomForestRegressor(520, max_depth=2), ["real", 5]),
    "marched": (RandomForestClassifier(2), ["real", "whole"]),
    "walked, for their masks": (RandomForestRegressor(2), ["real", 5]),
    "walked, for their routes": (RandomForestClassifier(2, max_depth=3), ["real", 90]),
    "walked, for their columns": (RandomForestClassifier(1), ["real"] * 30),
    "stopping early": (ID3Classifier(), [4, 90, "real"]),
}


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("case", CASES)
def test_rows_end_where_they_should_in_any_number(case, gaps):
    model, columns = CASES[case]
    frame, y = random_table(0, 1100, columns, 0 if isinstance(model, RandomForestRegressor) else 3, gaps)
    model.set_params(random_state=0).fit(frame[:900], y[:900])
    trees, X = model.tree_ if hasattr(model, "tree_") else model.trees_, model.schema_.encode(frame)
    each, rows = list(trees.each()), np.r_[0:3, -40:0] if trees.n_trees < 10 else np.arange(3)
    ends, sums = leaves(trees, X, 1), sum_values(trees, X, 2)
    assert ends[rows].tolist() == [[path_of(tree, row)[-1] for tree in each] for row in X[rows]]
    assert_allclose(sums, sum(answers(tree)[own] for tree, own in zip(each, ends.T, strict=True)), atol=1e-12)
    for count in 1, 16, 17:
        assert_array_equal(leaves(trees, X[-count:], 1), ends[-count:])
        assert_array_equal(sum_values(trees, X[-count:], 1), sums[-count:])


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(6, max_depth=6), GradientBoostingClassifier(n_estimators=3)], ids=["sum", "turns"]
)
def test_the_shapley_values_of_many_trees_are_the_sum_of_each_ones(model, monkeypatch):
    monkeypatch.setattr(nodes, "_BATCH_NODES", 150)
    frame, y = random_table(0, 600, ["real", 5, 90], 3, 0.1)
    trees, row = model.set_params(random_state=0).fit(frame, y).trees_, np.array([np.nan, 2, 7, 5, 0.1, 0.1, -0.2])
    direction, players, (together, apart) = np.array([1.0, 0, -2]), np.arange(len(row)), np.zeros((2, len(row)))
    mean, each = add_shapley_values(trees, row, direction, players, False, together), list(trees.each())
    own = [direction] * len(each) if trees.n_pure else np.resize(direction, len(each))[:, None]
    means = [add_shapley_values(tree, row, part, players, False, apart) for tree, part in zip(each, own, strict=True)]
    assert_allclose([mean, *together], [sum(means), *apart], atol=1e-12)


def answers(tree):
    child, table = tree.nodes["child"], np.vstack([np.eye(tree.n_pure, tree.values.shape[1]), tree.values])
    return table[np.minimum(np.where(child > 0, np.arange(len(child)), -child), len(table) - 1)]
