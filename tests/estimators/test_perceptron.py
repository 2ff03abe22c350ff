"""The perceptron's rules, and threshold units with given weights."""

import numpy as np
import pytest
import sklearn.linear_model
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from inducer import InputError
from inducer.algorithms.neural import perceptron
from inducer.estimators.neural.perceptron import Perceptron
from inducer.units import AND, NOT, OR, XOR, ThresholdUnit
from tests.reference import neural as textbook

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning")
RULES = ["perceptron", "delta", "sigmoid"]
CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(("X", "y"), [(CORNERS, [0, 0, 0, 1]), (CORNERS, [0, 1, 1, 1]), ([[0], [1]], [1, 0])])
def test_and_or_and_not_are_learned(rule, scale, X, y):
    model = Perceptron(rule=rule, scale=scale).fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.converged_


def test_xor_is_not_learned_and_the_unit_says_so():
    with pytest.warns(ConvergenceWarning, match="may not be linearly separable"):
        model = Perceptron().fit(CORNERS, [0, 1, 1, 0])
    assert not model.converged_
    assert model.mistakes_.min() > 0
    assert "did not converge" in repr(model.describe())


@pytest.mark.parametrize("rule", ["delta", "sigmoid"])
def test_a_settled_error_is_not_taken_for_separation(rule):
    assert "mistakes remain" in Perceptron(rule=rule).fit(CORNERS, [0, 1, 1, 0]).status_


@pytest.mark.kernels
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_rule_equals_the_textbook(rule, average, form):
    X, y = make_classification(60, 11, flip_y=0.3, random_state=0)
    X[np.abs(X) < 0.5], weights = 0, np.linspace(0.5, 2, 60)
    model = Perceptron(rule=rule, average=average, eta0=0.01, max_iter=4, tol=None, shuffle=False, scale=False)
    model.fit(form(X), y, sample_weight=weights)
    path, mistakes = textbook.unit(X, y, weights, rule, 0.01, 4)
    path = np.cumsum(path, axis=0) / np.arange(1, 241)[:, None] if average else path
    assert_allclose(np.column_stack([model.coef_history_[:, 0], model.intercept_history_]), path[59::60], atol=1e-12)
    assert_allclose(np.append(model.coef_, model.intercept_), path[-1], atol=1e-12)
    assert model.mistakes_.tolist() == mistakes


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_weights_equal_scikit_learns(n_classes, fit_intercept):
    X, y = make_classification(300, 19, n_informative=6, n_classes=n_classes, random_state=0)
    common = {"shuffle": False, "max_iter": 7, "tol": None, "fit_intercept": fit_intercept}
    ours, peer = Perceptron(scale=False, **common).fit(X, y), sklearn.linear_model.Perceptron(**common).fit(X, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-9)
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=1e-8)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.integers(1, 12), st.floats(0.02, 0.5))
def test_mistakes_on_separable_rows_stay_within_novikoffs_bound(seed, width, margin):
    random = np.random.default_rng(seed)
    X, normal = random.normal(size=(200, width)), random.normal(size=width)
    distances = X @ normal / np.linalg.norm(normal)
    X, y = X[np.abs(distances) >= margin], distances[np.abs(distances) >= margin] > 0
    model = Perceptron(scale=False, fit_intercept=False, tol=None, max_iter=10**6, random_state=seed).fit(X, y)
    assert model.converged_
    assert model.score(X, y) == 1
    assert 0 < model.mistakes_.sum() <= (X**2).sum(axis=1).max() / margin**2


def test_the_delta_rule_reaches_least_squares():
    X, y = make_classification(500, 5, n_redundant=0, flip_y=0.2, random_state=0)
    X = X * [1, 10, 100, 1e-3, 1] + 50
    model, exact = Perceptron(rule="delta").fit(X, y), sklearn.linear_model.LinearRegression().fit(X, 2 * y - 1)
    assert model.converged_
    assert_allclose(model.decision_function(X), exact.predict(X), atol=0.05)
    assert_allclose(model.coef_history_[-1], model.coef_)
    assert_allclose(model.intercept_history_[-1], model.intercept_)


def test_averaging_steadies_noisy_classes_and_the_probabilities_are_usable():
    X, y = make_classification(4000, 10, flip_y=0.2, random_state=0)
    best = log_loss(y[2000:], sklearn.linear_model.LogisticRegression().fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
    plain, averaged = (
        log_loss(y[2000:], Perceptron(average=on).fit(X[:2000], y[:2000]).predict_proba(X[2000:]))
        for on in (False, True)
    )
    assert averaged < 1.05 * best
    assert averaged < plain < np.log(2) + 0.01


@pytest.mark.filterwarnings("error")
def test_by_default_only_the_units_that_cannot_separate_their_class_are_averaged():
    X, y = load_iris(return_X_y=True)
    model, mean = Perceptron().fit(X, y), Perceptron(average=True).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="average=True"):
        last = Perceptron(average=False).fit(X, y)
    assert_allclose(model.coef_, [last.coef_[0], *mean.coef_[1:]])
    assert_array_equal(model.coef_history_, last.coef_history_)
    assert not model.converged_
    assert "averaged" in model.status_


@pytest.mark.parametrize("average", [False, True])
def test_batches_add_up_to_an_epoch(average):
    X, y = make_classification(90, 9, n_informative=4, n_classes=3, random_state=0)
    common = {"shuffle": False, "scale": False, "average": average}
    model = Perceptron(**common)
    for start in range(0, 90, 2):
        model.partial_fit(X[start : start + 2], y[start : start + 2], classes=[0, 1, 2])
    assert_allclose(model.coef_, Perceptron(max_iter=1, **common).fit(X, y).coef_)
    assert model.n_iter_ == len(model.coef_history_) == 45


@pytest.mark.parametrize("rate", [0.5, 1e10])
def test_divergence_is_reported_and_leaves_finite_weights(rate):
    X, y = make_classification(300, random_state=0)
    with pytest.warns(ConvergenceWarning, match="diverged.*Lower eta0"):
        model = Perceptron(rule="delta", eta0=rate).fit(X, y)
    assert not model.converged_
    assert np.isfinite(model.predict_proba(X)).all()


def test_no_intercept_means_a_plane_through_the_origin():
    X, y = make_classification(100, random_state=0)
    assert Perceptron(fit_intercept=False).fit(X + 5, y).intercept_ == 0


def test_units_with_the_textbooks_weights():
    assert list(ThresholdUnit([0.5, 0.5], 0.75).truth_table().values()) == list(AND.predict(CORNERS)) == [0, 0, 0, 1]
    assert list(ThresholdUnit([0.5, 0.5], 0.5).truth_table().values()) == list(OR.predict(CORNERS)) == [0, 1, 1, 1]
    assert (NOT(0), NOT(1)) == (1, 0)
    assert_array_equal(ThresholdUnit([1, 1, -2], 1, inputs=[0, 1, AND]).predict(CORNERS), [0, 1, 1, 0])
    assert ThresholdUnit([0.7, 0.1], 0.8)(1, 1) == 1
    assert "output = [1 x0 + 1 x1 - 2 u1 >= 1]" in repr(XOR)


def test_units_wire_into_networks():
    assert AND.on(OR, NOT.on(AND)).truth_table() == XOR.truth_table()
    parity = XOR
    for position in range(2, 8):
        parity = XOR.on(parity, position)
    assert all(answer == sum(bits) % 2 for bits, answer in parity.truth_table().items())
    assert parity.describe().facts == {"inputs": 8, "units": 14}


@pytest.mark.parametrize(
    "slip",
    [
        lambda: ThresholdUnit([], 0),
        lambda: ThresholdUnit([1, np.nan], 0),
        lambda: ThresholdUnit([1, 1], 0, [0]),
        lambda: ThresholdUnit([1], 0, [-1]),
        lambda: ThresholdUnit([1] * 40, 0).truth_table(),
        lambda: AND(1),
        lambda: AND("yes", "no"),
        lambda: AND.on(0),
    ],
)
def test_faulty_units_and_inputs_are_refused(slip):
    with pytest.raises(InputError):
        slip()


@pytest.mark.kernels
@pytest.mark.parametrize("cells", [100, 20_000])
@pytest.mark.parametrize("rule", ["perceptron", "delta"])
def test_cutting_training_into_short_calls_changes_nothing(rule, cells, monkeypatch):
    X, y = make_classification(200, 11, n_informative=5, n_classes=3, random_state=0)
    whole = Perceptron(rule=rule, average=True).fit(X, y)
    monkeypatch.setattr(perceptron, "_CELLS_PER_CALL", cells)
    cut = Perceptron(rule=rule, average=True).fit(X, y)
    assert_array_equal(cut.mistakes_, whole.mistakes_)
    assert_array_equal(cut.coef_history_, whole.coef_history_)
    assert_allclose(whole.coef_history_[-1], whole.coef_)


def test_a_unit_that_fit_has_averaged_stays_averaged_through_later_batches():
    X, y = make_classification(2050, flip_y=0.4, random_state=0)
    model = Perceptron().fit(X[:2000], y[:2000])
    before = model.predict(X)
    assert np.mean(model.partial_fit(X[2000:], y[2000:]).predict(X) == before) > 0.98
