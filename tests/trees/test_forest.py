"""Forests against single trees, plain recomputation and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

from inducer import ExtraTreesClassifier, ExtraTreesRegressor, InputError, RandomForestClassifier, RandomForestRegressor
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.algorithms.tree import nodes as format_
from tests.learners import answers
from tests.trees.support import CRITERIA, as_reference, category, new_tree, path_of, problem_of, random_table

FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
every_forest = pytest.mark.parametrize("cls", FORESTS)


def table_for(cls, seed=0, n_rows=300):
    return random_table(seed, n_rows, ["real", 5, "coarse", 70], 4 if "Classifier" in cls.__name__ else 0, gaps=0.1)


def bags_of(forest, weights):
    return [Bootstrap(weights, forest.max_samples).draw(seed) for seed in forest._seeds(forest.n_estimators).tolist()]


@pytest.mark.kernels
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 6}, {"max_leaf_nodes": 9}])
def test_a_one_tree_forest_without_sampling_is_the_single_tree(criterion, limits):
    cls = RandomForestRegressor if criterion == "squared_error" else RandomForestClassifier
    (frame, y), (new, _) = table_for(cls), table_for(cls, seed=1)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    forest = cls(1, criterion=criterion, bootstrap=False, max_features=None, **limits).fit(frame, y, weights)
    tree = new_tree(criterion, **limits).fit(frame, y, weights)
    assert_array_equal(answers(forest, frame), answers(tree, frame))
    assert_allclose(forest.feature_importances_, tree.feature_importances_)
    routed = tree.tree_.nodes["child"][tree.apply(new)] <= 0  # the rest have a level that some node never saw
    assert routed.any()
    assert_array_equal(answers(forest, new)[routed], answers(tree, new)[routed])


@pytest.mark.kernels
@every_forest
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 5, "max_depth": 4}, {"max_leaf_nodes": 7}])
def test_each_tree_fits_its_bag_within_the_limits(cls, limits):
    frame, y = table_for(cls, n_rows=600)
    forest = cls(2, bootstrap=True, random_state=0, **limits).fit(frame, y)
    for member, bag in zip(forest.estimators_, bags_of(forest, np.ones(len(y))), strict=True):
        problem = problem_of(member, frame[bag > 0], y[bag > 0], bag[bag > 0])
        tree, nodes = member.tree_, as_reference(member.tree_, problem.X)
        assert_allclose(tree.weights, [problem.weight(node.rows) for node in nodes])
        assert_allclose(tree.values, [problem.answer(node.rows) for node in nodes], atol=1e-10)
        gains = [problem.gain([child.rows for child in node.children]) if node.children else 0 for node in nodes]
        assert_allclose(tree.gains, gains, atol=1e-8)
        assert tree.weights.min() >= limits.get("min_samples_leaf", 1)
        assert member.get_depth() <= limits.get("max_depth", np.inf)
        assert member.get_n_leaves() == limits.get("max_leaf_nodes", member.get_n_leaves())


@pytest.mark.kernels
@every_forest
def test_a_forest_is_the_mean_of_its_estimators(cls):
    (frame, y), (new, _) = table_for(cls), table_for(cls, seed=1, n_rows=43)
    forest = cls(4, min_samples_leaf=2, random_state=0)
    with pytest.raises(NotFittedError):
        _ = forest.estimators_
    members, X = forest.fit(frame, y).estimators_, forest.schema_.encode(new)
    assert_allclose(answers(forest, new), np.mean([answers(member, new) for member in members], axis=0))
    assert_allclose(forest.feature_importances_, np.mean([member.feature_importances_ for member in members], axis=0))
    assert_array_equal(forest.apply(new), [[path_of(member.tree_, row)[-1] for member in members] for row in X])
    assert (members[0].min_samples_leaf, members[0].splitter == "random") == (2, "Extra" in cls.__name__)


@pytest.mark.kernels
@pytest.mark.parametrize(("n_levels", "kind"), [(2, format_.MASK), (61, format_.MASK), (62, format_.LISTED)])
@pytest.mark.parametrize("heavy", [0, 1])
@pytest.mark.parametrize("blank", [None, 0, 1])
def test_unseen_levels_go_to_the_heavier_side_and_blanks_where_they_were_learned(n_levels, kind, heavy, blank):
    codes = np.r_[np.arange(n_levels), [heavy] * 5, [] if blank is None else [-1]].astype(int)
    y = np.where(codes < 0, blank or 0, codes % 2)
    forest = RandomForestClassifier(1, bootstrap=False).fit(pd.DataFrame({"shop": category(codes)}), y)
    assert forest.trees_.nodes["test"][0] & format_.KIND == kind
    predicted = forest.predict(pd.DataFrame({"shop": category([*range(n_levels), 999, -1])}))
    assert predicted.tolist() == [*y[:n_levels], heavy, heavy if blank is None else blank]


@pytest.mark.kernels
@every_forest
@pytest.mark.parametrize("weighting", ["none", "whole", "uneven"])
def test_out_of_bag_answers_come_from_the_trees_that_left_the_row_out(cls, weighting):
    frame, y = table_for(cls, n_rows=2500 if weighting == "none" else 101)  # enough for several blocks and threads
    rng = np.random.default_rng(0)
    weights = {"none": np.ones(len(y)), "whole": rng.integers(0, 3, len(y)), "uneven": rng.uniform(1, 2, len(y))}
    weights = weights[weighting].astype(float)
    with pytest.warns(UserWarning, match="rows were in every bag"):
        forest = cls(5, bootstrap=True, oob_score=True, random_state=0, n_jobs=2).fit(frame, y, weights)
    left_out = np.zeros((5, len(y), 1))
    left_out[:, weights > 0, 0] = np.array(bags_of(forest, weights[weights > 0])) == 0
    outputs = np.array([answers(member, frame).reshape(len(y), -1) for member in forest.estimators_])
    with np.errstate(invalid="ignore"):
        expected = (outputs * left_out).sum(axis=0) / left_out.sum(axis=0)
    scored = left_out.any(axis=(0, 2))
    if hasattr(forest, "classes_"):
        assert_allclose(forest.oob_decision_function_, expected)
        score = accuracy_score(y[scored], expected[scored].argmax(axis=1), sample_weight=weights[scored])
    else:
        assert_allclose(forest.oob_prediction_, expected[:, 0])
        score = r2_score(y[scored], expected[scored, 0], sample_weight=weights[scored])
    assert forest.oob_score_ == pytest.approx(score) == forest.describe().facts["out-of-bag score"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weights", [None, np.arange(300) % 2 + 1])
def test_a_class_weight_multiplies_a_bag_and_does_not_keep_its_class_in_every_one(weights):
    frame, y = table_for(RandomForestClassifier)
    forest = RandomForestClassifier(100, class_weight={3: 20}, oob_score=True, random_state=0).fit(frame, y, weights)
    bag = bags_of(forest, np.ones(len(y)) if weights is None else weights.astype(float))[0]
    assert forest.trees_.weights[0] == bag @ np.where(y == 3, 20, 1)
    assert np.isfinite(forest.oob_decision_function_).all()
    assert forest.oob_score_ == accuracy_score(y, forest.oob_decision_function_.argmax(axis=1), sample_weight=weights)


def test_the_out_of_bag_score_may_be_any_function():
    frame, y = table_for(RandomForestRegressor)
    forest = RandomForestRegressor(40, oob_score=lambda truth, guess: abs(truth - guess).max(), random_state=0)
    assert forest.fit(frame, y).oob_score_ == abs(y - forest.oob_prediction_).max()


@pytest.mark.parametrize("settings", [{"oob_score": True}, {"max_samples": 0.5}])
def test_settings_that_need_a_bootstrap_say_so(settings):
    with pytest.raises(InputError, match="bootstrap=True"):
        ExtraTreesClassifier(**settings).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(("max_samples", "weight", "size"), [(None, 1, 300), (0.5, 1, 150), (7, 1, 7), (0.5, 3, 450)])
def test_max_samples_is_the_weight_of_each_bag(max_samples, weight, size):
    forest = RandomForestRegressor(3, max_samples=max_samples).fit(*table_for(RandomForestRegressor), weight)
    assert [member.tree_.weights[0] for member in forest.estimators_] == [size] * 3


@pytest.mark.parametrize("weights", [[1, 1, 1, 1], [1, 5, 2, 1], [1.5, 1, 4, 1]])
def test_a_bag_holds_each_row_in_proportion_to_its_weight(weights):
    bootstrap = Bootstrap(np.array(weights, float), None)
    assert_allclose(np.mean([bootstrap.draw(seed) for seed in range(4000)], axis=0), weights, rtol=0.05)


@every_forest
@pytest.mark.parametrize("case", ["plain", "skewed", "rare", "noisy categories"])
def test_accuracy_and_importances_are_scikit_learns(cls, case):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.5, len(X))
    if "Classifier" in cls.__name__:
        y = y > (2.5 if case == "rare" else 0)
    elif case == "rare":
        y = np.maximum(y, 2)
    frame = pd.DataFrame(np.exp(3 * X) if case == "skewed" else X).add_prefix("c")
    if case == "noisy categories":
        frame = frame.assign(few=rng.integers(0, 30, len(X)), many=rng.integers(0, 300, len(X)))
    given = frame.astype(dict.fromkeys(frame.columns[4:], "category"))
    ours = cls(40, random_state=0).fit(given[:1500], y[:1500])
    theirs = getattr(peer, cls.__name__)(40, random_state=0).fit(frame[:1500], y[:1500])

    def score(model, X):
        return roc_auc_score(y[1500:], model.predict_proba(X)[:, 1]) if y.dtype == bool else model.score(X, y[1500:])

    assert score(ours, given[1500:]) > score(theirs, frame[1500:]) - (0.04 if case == "rare" else 0.015)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.1 if frame.shape[1] > 4 else 0.05)
