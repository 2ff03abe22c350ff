"""Cost-complexity, cross-validated, reduced-error and early pruning."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer
from sklearn.base import clone
from sklearn.model_selection import KFold

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier, InputError
from inducer.algorithms.ensemble.sampling import draw_folds, draw_validation
from inducer.algorithms.tree import prune
from inducer.algorithms.tree.verify import are_sound
from tests.reference import tree as reference
from tests.trees.support import as_reference, category, new_tree, problem_of, random_table

pytestmark = pytest.mark.kernels

MODELS = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(criterion="entropy"),
    DecisionTreeRegressor(),
    ID3Classifier(),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)
seeds = st.integers(0, 1 << 30)


def table_for(model, seed, n_rows):
    return random_table(seed, n_rows, ["real", 4, "coarse", 3], 0 if model.criterion == "squared_error" else 3, 0.1)


def squared_errors(outputs, y):
    return ((outputs - (y[:, None] if outputs.shape[-1] == 1 else np.eye(outputs.shape[-1])[y])) ** 2).sum(axis=1)


@every_model
@settings(max_examples=6)
@given(seeds, st.booleans())
def test_the_path_is_the_reference_and_each_alpha_gives_its_subtree(model, seed, weighted):
    frame, y = table_for(model, seed, 30)
    weights = np.random.default_rng(seed).uniform(1, 3, len(y)) if weighted else None
    full = clone(model).fit(frame, y, weights)
    problem = problem_of(full, frame, y, weights)
    alphas, n_leaves, impurities = zip(
        *reference.weakest_links(problem, as_reference(full.tree_, problem.X)[0]), strict=True
    )
    path = model.cost_complexity_pruning_path(frame, y, weights)
    assert path.n_leaves.tolist() == list(n_leaves)
    assert_allclose(path.ccp_alphas, alphas, atol=1e-10)
    assert_allclose(path.impurities, impurities, atol=1e-10)
    for alpha, count, impurity in list(zip(path.ccp_alphas, n_leaves, impurities, strict=True))[1::2]:
        pruned = clone(model).set_params(ccp_alpha=alpha).fit(frame, y, weights)
        assert are_sound(pruned.tree_, pruned._n_levels, pruned._n_outputs, single=True)
        leaves = as_reference(pruned.tree_, problem.X)[0].leaves()
        assert len(leaves) == count
        cost = sum(problem.impurity(leaf.rows) for leaf in leaves if len(leaf.rows))
        assert cost / problem.weights.sum() == pytest.approx(impurity)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_the_path_is_scikit_learns(criterion):
    frame, y = random_table(0, 600, ["real"] * 3, 0 if criterion == "squared_error" else 3)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    kind = peer.DecisionTreeRegressor if criterion == "squared_error" else peer.DecisionTreeClassifier
    expected = kind(criterion=criterion, random_state=0).cost_complexity_pruning_path(frame, y, weights)
    path = new_tree(criterion).cost_complexity_pruning_path(frame, y, weights)
    first = (expected.ccp_alphas < 1e-15).sum() - 1  # it also splits pure nodes whose impurity rounds above zero
    assert_allclose(path.ccp_alphas, expected.ccp_alphas[first:], atol=1e-10)
    assert_allclose(path.impurities, expected.impurities[first:], atol=1e-10)


def test_a_split_that_gains_only_rounding_has_no_importance_and_no_step_on_the_path():
    X, y, weights = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], [1.3] * 4
    for criterion in ("gini", "entropy"):
        stump = new_tree(criterion, max_depth=1)
        assert stump.fit(X, y, weights).feature_importances_.tolist() == [0, 0]
        assert stump.cost_complexity_pruning_path(X, y, weights).ccp_alphas.tolist() == [0]


@every_model
def test_cross_validation_equals_refitting_at_each_alpha(model):
    frame, y = table_for(model, 0, 45)
    weights, splitter = np.random.default_rng(0).uniform(1, 3, len(y)), KFold(3)
    chosen = clone(model).set_params(prune="cv", cv=splitter).fit(frame, y, weights)
    path = chosen.cv_results_["ccp_alphas"]
    expected = np.zeros(len(path))
    for step, alpha in enumerate([*np.sqrt(path[:-1] * path[1:]), 1e9]):
        for learned, held in splitter.split(frame):
            fold = clone(model).set_params(ccp_alpha=alpha).fit(frame.iloc[learned], y[learned], weights[learned])
            outputs = fold._outputs(fold._encode(frame.iloc[held]))
            expected[step] += weights[held] @ squared_errors(outputs, y[held]) / weights.sum()
    assert_allclose(chosen.cv_results_["losses"], expected)
    assert chosen.ccp_alpha_ == path[np.flatnonzero(np.isclose(expected, expected.min()))[-1]]
    assert chosen.to_text() == clone(model).set_params(ccp_alpha=chosen.ccp_alpha_).fit(frame, y, weights).to_text()


def test_listed_splits_number_the_rows_as_they_were_given():
    frame, y = table_for(MODELS[0], 0, 90)
    kept, rows = np.arange(90) % 4 > 0, np.arange(90)
    weighted = DecisionTreeClassifier(prune="cv", cv=[(rows[:50], rows[50:]), (rows >= 30, rows < 30), ([0], [1])])
    rows = rows[kept]
    deleted = clone(weighted).set_params(cv=[(rows < 50, rows >= 50), (rows >= 30, rows < 30)])
    losses = weighted.fit(frame, y, kept).cv_results_["losses"]
    assert_allclose(losses, deleted.fit(frame[kept], y[kept]).cv_results_["losses"])


@pytest.mark.parametrize("cv", [[], [([], [0])], [([0], [99])], [(0, 1)], [1, 2], [([0], [1], [2])], 1])
def test_unusable_splits_are_refused(cv):
    with pytest.raises(InputError, match="cv"):
        DecisionTreeClassifier(prune="cv", cv=cv).fit([[0], [1], [2]], [0, 1, 0])


@every_model
@pytest.mark.parametrize("method", ["reduced_error", "early_stopping"])
@settings(max_examples=8)
@given(seeds)
def test_pruning_on_held_back_rows_is_the_reference(model, method, seed):
    frame, y = table_for(model, seed, 120)
    weights, regression = np.random.default_rng(seed).uniform(1, 3, len(y)), model.criterion == "squared_error"
    pruned = clone(model).set_params(prune=method, random_state=seed).fit(frame, y, weights)
    held = draw_validation(y, weights, not regression, 0.25, pruned._seeds(2)[1])
    full = clone(model).fit(frame[~held], y[~held], weights[~held])
    X, y, weights = full.schema_.encode(frame[held]), y[held], weights[held]
    nodes = as_reference(full.tree_, X)

    def loss_at(node, rows):
        values = full.tree_.values[nodes.index(node)]
        by_count = method == "reduced_error" and not regression
        return weights[rows] @ (y[rows] != values.argmax() if by_count else squared_errors(values[None], y[rows]))

    def loss(node):
        return loss_at(node, node.rows)

    def loss_of_strays(node):
        """Rows whose level has no branch are answered by the node itself."""
        return loss_at(node, np.setdiff1d(node.rows, np.concatenate([child.rows for child in node.children])))

    if method == "reduced_error":
        reference.reduced_error(nodes[0], loss, loss_of_strays)
    else:
        for node in nodes:
            if node.children and loss_of_strays(node) + sum(map(loss, node.children)) > loss(node) - reference.TIE:
                node.children = []
    assert pruned.get_n_nodes() == len(list(nodes[0].walk()))
    assert as_reference(pruned.tree_, X)[0].shape() == nodes[0].shape()


def test_early_stopping_goes_through_a_split_that_leaves_one_class_ahead_on_both_sides():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    y = (X < [0.3, 0.3]).all(axis=1)
    assert DecisionTreeClassifier(prune="early_stopping", random_state=0).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("method", ["cv", "reduced_error", "early_stopping"])
def test_pruning_undoes_the_fit_to_noise(method):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    truth = X[:, 0] > 0.5
    y = truth ^ (rng.random(len(X)) < 0.15)
    model = DecisionTreeClassifier(prune=method, random_state=0).fit(X, y)
    assert model.get_n_leaves() < DecisionTreeClassifier().fit(X, y).get_n_leaves() / 10
    assert model.score(X, truth) > 0.98


@pytest.mark.parametrize("method", ["cv", "reduced_error", "early_stopping"])
@pytest.mark.parametrize("y", [[0], [0, 1], [0, 0, 1], [0, 1, 2, 3, 4], [0] * 9 + [1]])
def test_pruning_with_fewer_rows_than_folds(method, y):
    X = np.arange(len(y))[:, None]
    shares = DecisionTreeClassifier(prune=method, random_state=0).fit(X, y).predict_proba(X)
    assert_allclose(shares.sum(axis=1), 1)
    assert (shares.sum(axis=0) > 0).all()


def test_a_pruned_tree_keeps_the_routes_of_its_categories():
    codes = np.random.default_rng(0).integers(-1, 9, (500, 3))
    frame = pd.DataFrame({name: category(column) for name, column in zip("abc", codes.T, strict=True)})
    full = DecisionTreeRegressor().fit(frame, np.sin(codes).sum(axis=1))
    X, alphas = full.schema_.encode(frame), prune.collapse_alphas(full.tree_)
    alpha = np.quantile(alphas[alphas > 0], 0.8)
    nodes = as_reference(full.tree_, X)
    for node in np.array(nodes)[alphas <= alpha]:
        node.children = []
    pruned = prune.prune_at(full.tree_, alpha)
    assert as_reference(pruned, X)[0].shape() == nodes[0].shape()
    assert len(pruned.routes) < len(full.tree_.routes) / 2


def test_folds_and_validation_parts_keep_the_mix_of_classes():
    y, weights = np.repeat([0.0, 1.0, 2.0], [80, 20, 1]), np.ones(101)
    assert_array_equal(np.bincount(draw_folds(y, weights, True, 4, 0)[y == 1]), [5] * 4)
    assert_array_equal(np.bincount(y[draw_validation(y, weights, True, 0.25, 0)].astype(int), minlength=3), [20, 5, 0])
