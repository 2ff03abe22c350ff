"""Trees too large for the reference: shared between threads, grafted, deep or wide."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, RandomForestClassifier, load, save
from inducer.algorithms.tree import builder, grow, single
from inducer.algorithms.tree.verify import are_sound
from tests.trees.support import audit, category, new_tree, problem_of, random_table

MODELS = [
    DecisionTreeRegressor(),
    DecisionTreeRegressor(splitter="random"),
    DecisionTreeRegressor(max_leaf_nodes=40),
    DecisionTreeClassifier(),
    DecisionTreeClassifier(max_depth=2),
    DecisionTreeClassifier(criterion="entropy", min_samples_leaf=3),
    DecisionTreeClassifier(criterion="gain_ratio"),
    DecisionTreeClassifier(max_features=2),
    DecisionTreeClassifier(prune="cv", cv=2),
    ID3Classifier(),
]


def assert_same_arrays(tree, expected):
    assert [np.asarray(field).tobytes() for field in tree] == [np.asarray(field).tobytes() for field in expected]


@pytest.fixture(scope="module")
def table():
    frame, y = random_table(0, 9000, ["real", 6, "whole", "coarse", 80], 4, gaps=0.05)
    return frame.assign(twin=frame["c0"]), y  # ties between columns that different threads search


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_threads_do_not_change_a_single_byte(model, table):
    model.set_params(random_state=0)
    expected = model.set_params(n_jobs=1).fit(*table).tree_
    assert are_sound(expected, model._n_levels, model._n_outputs, single=True)
    for n_jobs in (2, 4):
        assert_same_arrays(model.set_params(n_jobs=n_jobs).fit(*table).tree_, expected)


@pytest.mark.kernels
@pytest.mark.parametrize("model", [new_tree("gini"), new_tree("squared_error"), ID3Classifier()], ids=repr)
def test_grafted_subtrees_make_the_reference_tree(model, monkeypatch):
    monkeypatch.setattr(single, "_SHARED_CELLS", 1)
    frame, y = random_table(1, 90, ["real", 5, "coarse", 3], 3, gaps=0.1)
    audit(model.set_params(n_jobs=3).fit(frame, y), problem_of(model, frame, y))
    assert are_sound(model.tree_, model._n_levels, model._n_outputs, single=True)


@pytest.mark.kernels
@pytest.mark.parametrize("model", [new_tree("gini"), new_tree("gini", max_leaf_nodes=30), ID3Classifier()], ids=repr)
def test_running_out_of_room_or_time_changes_nothing(model, monkeypatch):
    frame, y = random_table(1, 300, ["real", 9, "coarse", 30], 3, gaps=0.1)
    expected = model.fit(frame, y).tree_
    monkeypatch.setattr(single, "new_builder", lambda n_outputs: builder.new_builder(n_outputs, room=1))
    monkeypatch.setattr(grow, "_CELLS_PER_CALL", 100)
    assert_same_arrays(model.fit(frame, y).tree_, expected)


@pytest.mark.parametrize(
    ("criterion", "depth"), [("squared_error", 1), ("squared_error", 6), ("gini", 5), ("entropy", 5)]
)
def test_three_byte_codes_give_scikit_learns_tree(criterion, depth):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(70_000) / 4, rng.permutation(70_000), rng.integers(0, 300, 70_000)])
    y = np.sin(X[:, 0] / 3000) + X[:, 1] / 70_000 + X[:, 2] / 300 + rng.normal(0, 0.3, len(X))
    regression, weights = criterion == "squared_error", rng.uniform(1, 2, len(X))
    y = y if regression else np.digitize(y, [0, 1, 2])
    theirs = (peer.DecisionTreeRegressor if regression else peer.DecisionTreeClassifier)(criterion=criterion)
    theirs.set_params(max_depth=depth, random_state=0).fit(X, y, weights)
    ours = new_tree(criterion, max_depth=depth).fit(X, y, weights)
    assert ours.get_n_leaves() == theirs.get_n_leaves()
    method = "predict" if regression else "predict_proba"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)


def test_a_tree_ten_thousand_levels_deep(tmp_path):
    X, y = np.arange(10_001.0)[:, None], np.arange(10_001) % 2
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 10_000
    save(model, tmp_path / "deep.inducer")
    for twin in (model, load(tmp_path / "deep.inducer"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict(X), y)
    assert len(model.rules()) == 10_001
    lines = model.to_text().splitlines()
    assert len(lines) == 20_000
    assert max(map(len, lines)) < 200
    assert len(repr(model.describe()).splitlines()) < 170


def peak_memory(model, X, y, weights=None):
    model.fit(X[:50], y[:50])  # compiling is not the fit's memory
    tracemalloc.start()
    try:
        model.fit(X, y, weights)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_square_of_the_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": category(rng.integers(0, 3000, 12_000)), "size": rng.random(12_000)})
    assert peak_memory(ID3Classifier(n_jobs=2), frame, rng.integers(0, 2, 12_000)) < 20e6


def test_columns_of_many_levels_do_not_fill_a_multiway_tree_with_empty_leaves():
    frame, y = random_table(0, 5000, [250] * 3, 9)
    assert ID3Classifier().fit(frame, y).get_n_nodes() < 2 * len(y)


def test_a_forest_keeps_no_row_of_shares_for_a_pure_leaf():
    X = np.random.default_rng(0).random((2000, 3))
    forest = RandomForestClassifier(5, n_jobs=1, random_state=0)
    assert peak_memory(forest, X, np.arange(2000) % 500) < 20e6
    assert forest.trees_.values.size == 0


def test_huge_whole_weights_bring_a_warning_and_take_no_more_memory():
    X, y = np.arange(100.0)[:, None], np.arange(100) // 50
    forest = RandomForestClassifier(3, criterion="entropy", random_state=0)
    with pytest.warns(UserWarning, match="divide them by their mean"):
        assert peak_memory(forest, X, y, 10**12) < 5e6
    assert forest.score(X, y) == 1
