"""AdaBoost against the textbook's loop, scikit-learn and the published result on letter."""

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from inducer import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    InputError,
    RandomForestClassifier,
)
from tests.learners import mixed_table
from tests.reference import adaboost as plain

WEAK = {
    "stump": DecisionTreeClassifier(max_depth=1),
    "entropy": DecisionTreeClassifier(max_depth=2, criterion="entropy"),
    "leaf size": DecisionTreeClassifier(max_depth=1, min_samples_leaf=60),
    "class weights": DecisionTreeClassifier(max_depth=1, class_weight={"low": 2}),
    "four leaves": DecisionTreeClassifier(max_leaf_nodes=4),
    "id3": ID3Classifier(max_depth=2),
    "c45": C45Classifier(min_samples_leaf=25),
    "not a tree": RandomForestClassifier(1, max_depth=1, max_features=None, bootstrap=False),
}


def numbers(n_classes, n_rows=500):
    X, y = make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=0)
    return X.astype(np.float32).astype(np.float64), y


@pytest.mark.parametrize("name", WEAK)
@pytest.mark.parametrize(("n_classes", "rate"), [(2, 1.0), (3, 0.5)])
def test_equals_the_textbook_loop(name, n_classes, rate):
    (X, y), (new, _) = (mixed_table(AdaBoostClassifier, 300, seed, n_classes) for seed in (0, 1))
    rounds = plain.samme(lambda weights: clone(WEAK[name]).fit(X, y, weights), X, y, 8, rate)
    model = AdaBoostClassifier(WEAK[name], n_estimators=8, learning_rate=rate).fit(X, y)
    _, distributions, errors, alphas = zip(*rounds, strict=True)
    assert_allclose(model.estimator_errors_, errors, rtol=1e-9)
    assert_allclose(model.estimator_weights_, alphas, rtol=1e-9)
    assert_allclose(list(model.staged_distributions(X, y)), distributions, rtol=1e-9)
    odds = np.exp(2 * plain.votes(rounds, new, model.classes_))
    assert_allclose(model.predict_proba(new), odds / odds.sum(axis=1, keepdims=True), rtol=1e-8)


@pytest.mark.parametrize("loss", plain.LOSSES)
def test_r2_equals_the_textbook_loop(loss):
    X, y = make_friedman1(300, noise=1, random_state=0)
    rounds = plain.r2(lambda weights: DecisionTreeRegressor(max_depth=3).fit(X, y, weights), X, y, 15, loss, 0.7)
    model = AdaBoostRegressor(n_estimators=15, learning_rate=0.7, loss=loss, resample=False).fit(X, y)
    members, distributions, errors, alphas = zip(*rounds, strict=True)
    assert_allclose(model.estimator_errors_, errors, rtol=1e-8)
    assert_allclose(model.estimator_weights_, alphas, rtol=1e-8)
    assert_allclose(list(model.staged_distributions(X, y)), distributions, rtol=1e-8)
    answers = np.transpose([member.predict(X) for member in members])
    assert_allclose(model.predict(X), [plain.weighted_median(row, np.array(alphas)) for row in answers], rtol=1e-8)
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))


@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (4, 1), (3, 2)])
@pytest.mark.parametrize("foreign", [False, True])
def test_equals_scikit_learn_but_for_half_its_weights(n_classes, depth, foreign):
    (X, y), tree = numbers(n_classes), sklearn.tree.DecisionTreeClassifier(max_depth=depth)
    peer = sklearn.ensemble.AdaBoostClassifier(tree, n_estimators=20).fit(X, y)
    model = AdaBoostClassifier(tree if foreign else DecisionTreeClassifier(max_depth=depth), n_estimators=20).fit(X, y)
    assert_allclose(model.estimator_errors_, peer.estimator_errors_)
    assert_allclose(2 * model.estimator_weights_, peer.estimator_weights_)
    assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-9)
    if depth == 1:  # in deeper trees columns tie, and scikit-learn picks among them at random
        assert_allclose(model.feature_importances_, peer.feature_importances_, atol=1e-9)
    assert_allclose(list(model.staged_score(X, y)), list(peer.staged_score(X, y)))


def test_r2_is_as_accurate_as_scikit_learns():
    X, y = make_friedman1(4000, noise=1, random_state=0)
    ours, peers = (
        np.mean([kind(random_state=seed).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for seed in range(4)])
        for kind in (AdaBoostRegressor, sklearn.ensemble.AdaBoostRegressor)
    )
    assert ours > peers - 0.01


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_stage_is_the_model_of_that_many_rounds(n_classes):
    X, y = mixed_table(AdaBoostClassifier, n_classes=n_classes)
    long, short = (AdaBoostClassifier(n_estimators=count).fit(X, y) for count in (300, 270))
    assert_array_equal(long.estimator_weights_[:270], short.estimator_weights_)
    assert_array_equal(list(long.staged_predict(X))[269], short.predict(X))
    assert_allclose(list(long.staged_predict_proba(X))[269], short.predict_proba(X))
    assert_allclose(list(long.staged_decision_function(X))[269], short.decision_function(X), atol=1e-12)
    assert_allclose(list(long.staged_margins(X, y))[269], short.margins(X, y), atol=1e-12)
    assert_array_equal(short.margins(X, y) > 0, short.predict(X) == y)


def test_training_error_is_at_most_the_product_of_the_normalisers():
    X, y = numbers(2)
    model = AdaBoostClassifier(n_estimators=200).fit(X, y)
    errors, bounds = model.estimator_errors_, np.cumprod(model.normalizers_)
    assert_allclose(model.normalizers_, 2 * np.sqrt(errors * (1 - errors)))
    assert (1 - np.array(list(model.staged_score(X, y))) <= bounds).all()
    assert model.describe().facts["training error at most"] == pytest.approx(bounds[-1])


@pytest.mark.parametrize("estimator", [None, C45Classifier(), sklearn.tree.DecisionTreeClassifier()])
def test_a_perfect_first_member_ends_boosting_with_finite_scores(estimator):
    X = [[0], [1], [2], [3]]
    model = AdaBoostClassifier(estimator).fit(X, list("aabb"))
    assert model.estimator_errors_.tolist() == [0]
    assert model.decision_function(X).tolist() == [-2, -2, 2, 2]
    assert_allclose(model.predict_proba(X)[:, 1], [0.1, 0.1, 0.9, 0.9])


def test_a_later_perfect_member_outvotes_the_rest():
    X, y = np.arange(30.0)[:, None], np.arange(30) < 2
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1, min_samples_leaf=3)).fit(X, y)
    assert model.estimator_errors_[0] > 0 == model.estimator_errors_[-1]
    assert model.estimator_weights_[-1] > model.estimator_weights_[:-1].sum()


def test_stumps_on_xor_give_the_prior_with_a_warning():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    with pytest.warns(UserWarning, match="no better than chance"):
        model = AdaBoostClassifier().fit(X, y)
    assert_array_equal(model.predict_proba(X), np.full((4, 2), 0.5))
    assert_array_equal(model.decision_function(X), np.zeros(4))
    assert model.estimators_ == []
    assert model.describe().facts["rounds"] == 0
    assert AdaBoostClassifier(max_depth=2).fit(X, y).predict(X).tolist() == y


def test_leaf_sizes_count_the_distribution_scaled_to_the_training_weight():
    X, y = numbers(2)
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=4, min_samples_leaf=40), n_estimators=10).fit(X, y)
    assert len(model.estimators_) == 10
    for member in model.estimators_:
        assert member.tree_.weights[0] == pytest.approx(len(y))
        assert member.tree_.weights.min() > 40 - 1e-6
        assert member.get_n_leaves() > 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rate", [1e-9, 50, 1e6])
@pytest.mark.parametrize("cls", [AdaBoostClassifier, AdaBoostRegressor])
def test_any_learning_rate_gives_finite_answers(cls, rate):
    X, y = mixed_table(cls)
    model = cls(learning_rate=rate, random_state=0).fit(X, y)
    assert np.isfinite(model._outputs(model._encode(X))).all()
    assert np.isfinite(list(model.staged_distributions(X, y))).all()
    assert "nan" not in repr(model.describe())


def test_a_member_that_takes_no_weights_learns_from_a_sample():
    X, y = numbers(2, 1000)
    model = AdaBoostClassifier(KNeighborsClassifier(40), n_estimators=8, random_state=0).fit(X, y)
    wrong = model.estimators_[0].predict(X) != y
    assert [member.n_samples_fit_ for member in model.estimators_] == [1000] * 8
    assert np.isin(model.estimators_[1]._fit_X[:, 0], X[wrong, 0]).mean() == pytest.approx(0.5, abs=0.05)
    assert model.score(X, y) > 1 - wrong.mean()
    assert not hasattr(model, "feature_importances_")


def test_r2_over_a_foreign_regressor_takes_the_weighted_median():
    X, y = make_friedman1(200, random_state=0)
    model = AdaBoostRegressor(KNeighborsRegressor(), n_estimators=7, random_state=0).fit(X, y)
    answers = np.transpose([member.predict(X) for member in model.estimators_])
    assert_array_equal(model.predict(X), [plain.weighted_median(row, model.estimator_weights_) for row in answers])


def test_r2_keeps_a_poor_first_member_and_stops_at_a_perfect_one():
    poor = AdaBoostRegressor(resample=False).fit([[0]] * 4, [0, 0, 2, 2])
    assert (poor.estimator_errors_.tolist(), poor.predict([[0]]).tolist()) == ([1], [1])
    X, y = np.arange(60.0)[:, None], np.repeat([0.1, 0.7], 30)
    assert AdaBoostRegressor(resample=False).fit(X, y).estimator_errors_.tolist() == [0]


def test_distributions_start_from_the_sample_weights():
    X, y = numbers(2)
    weights = np.arange(len(y)) % 3
    model = AdaBoostClassifier(n_estimators=5).fit(X, y, sample_weight=weights)
    distributions = np.array(list(model.staged_distributions(X, y, weights)))
    wrong = [member.predict(X) != y for member in model.estimators_]
    assert_allclose(distributions[0], weights / weights.sum())
    assert_allclose((distributions * wrong).sum(axis=1), model.estimator_errors_)
    assert_allclose((distributions[1:] * wrong[:-1]).sum(axis=1), 0.5)


def test_slips_are_named():
    X, y = numbers(2)
    with pytest.raises(InputError, match="max_depth is for the default tree"):
        AdaBoostClassifier(C45Classifier(), max_depth=2).fit(X, y)
    with pytest.raises(InputError, match="y holds 7"):
        AdaBoostClassifier().fit(X, y).margins(X[:1], [7])


def test_m1_treats_many_classes_as_two_and_needs_members_that_are_right_half_the_time():
    model = AdaBoostClassifier(max_depth=3, algorithm="M1", n_estimators=5).fit(*numbers(4))
    errors = model.estimator_errors_
    assert len(errors) > 1
    assert errors.max() < 0.5
    assert_allclose(model.estimator_weights_, np.log((1 - errors) / errors) / 2)
    with pytest.warns(UserWarning, match="no better than chance"):
        AdaBoostClassifier(algorithm="M1").fit(*numbers(8))


@pytest.mark.parametrize("algorithm", ["SAMME", "M1"])
def test_boosted_c45_on_letter(shared_data, algorithm):
    """The published run of M1 has 8.4% test error after 5 rounds and 3.3% after 100, with no training error."""
    table = pd.read_csv(shared_data / "tables" / "letter-recognition.data", header=None)
    X, y = table.iloc[:, 1:].to_numpy(float), table[0].to_numpy()
    model = AdaBoostClassifier(C45Classifier(), n_estimators=100, algorithm=algorithm).fit(X[:16000], y[:16000])
    errors = 1 - np.array(list(model.staged_score(X[16000:], y[16000:])))
    least = [margins.min() for margins in model.staged_margins(X[:16000], y[:16000])]
    assert errors[99] <= 0.035 < errors[4] < errors[0]
    assert least[4] < least[19] < least[99]
    assert least[99] > (0.5 if algorithm == "M1" else 0)
