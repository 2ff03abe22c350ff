"""Logistic regression, against scikit-learn, statsmodels and the conditions of optimality."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score

from inducer import LinearRegression, LogisticRegression, read_table
from tests.learners import mixed_table

SHAPES = {"small": (200, 5, 1), "tall": (9000, 30, 1), "wide": (80, 300, 1), "sparse": (700, 1200, 0.02)}


def table(n_rows, n_columns, density, n_classes=2):
    random = np.random.default_rng(0)
    X = random.normal(0.5, 1, (n_rows, n_columns)) * (random.random((n_rows, n_columns)) < density)
    scores = X @ random.normal(0, 2 / (n_columns * density) ** 0.5, (n_columns, n_classes))
    y = (scores - scores.mean(axis=0) + random.gumbel(size=scores.shape)).argmax(axis=1)
    return X if density == 1 else sparse.csr_array(X), y, random.uniform(0.5, 2, n_rows)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("settings", [{}, {"fit_intercept": False, "C": 0.1, "class_weight": "balanced"}])
def test_coefficients_are_those_of_scikit_learn(shape, n_classes, settings):
    X, y, weights = table(*SHAPES[shape], n_classes)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **settings).fit(X, y, weights)
    for tol, error in ((1e-4, 1e-2), (1e-10, 1e-6)):
        model = LogisticRegression(scale=False, tol=tol, **settings).fit(X, y, weights)
        assert model.converged_
        assert_allclose(model.coef_, peer.coef_, atol=error)
        assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=error)
    assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-5)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("l1_ratio", "fit_intercept"), [(1, True), (0.5, False)])
def test_an_l1_fit_meets_the_conditions_of_optimality(shape, n_classes, l1_ratio, fit_intercept):
    X, y, weights = table(*SHAPES[shape], n_classes)
    model = LogisticRegression(C=0.5, l1_ratio=l1_ratio, fit_intercept=fit_intercept, scale=False, tol=1e-9)
    coef = model.fit(X, y, weights).coef_
    residuals = 0.5 * (weights[:, None] * (model.predict_proba(X) - np.eye(n_classes)[y]))[:, -len(coef) :]
    slopes = residuals.T @ X + (1 - l1_ratio) * coef
    assert model.converged_
    assert coef.any()
    assert_allclose(slopes[coef != 0], -l1_ratio * np.sign(coef[coef != 0]), atol=1e-5)
    assert (np.abs(slopes) <= l1_ratio + 1e-5).all()
    assert_allclose(residuals.sum(axis=0) if fit_intercept else model.intercept_, 0, atol=1e-5)


def test_penalty_is_another_way_to_set_l1_ratio_and_c():
    X, y, _ = table(*SHAPES["small"])
    for older, newer in (("l1", {"l1_ratio": 1}), ("l2", {}), (None, {"C": np.inf})):
        assert_array_equal(
            LogisticRegression(penalty=older).fit(X, y).coef_, LogisticRegression(**newer).fit(X, y).coef_
        )


def test_estimates_without_a_penalty_are_those_of_statsmodels():
    formulas = pytest.importorskip("statsmodels.formula.api")
    frame, y = mixed_table(LogisticRegression, n_classes=2)
    frame = frame.assign(y=(y == "mid").astype(int)).dropna()[["shape", "size", "age", "y"]]
    peer = formulas.logit("y ~ shape + size + age", frame).fit(disp=0)
    model = LogisticRegression(C=np.inf).fit(frame.drop(columns="y"), frame["y"])
    rows = [row[1:7] for row in model.describe().sections[0].rows if row[-1] != "reference"]
    expected = np.column_stack([peer.params, peer.bse, np.exp(peer.params), np.exp(peer.conf_int()), peer.pvalues])
    assert_allclose(rows, expected, rtol=1e-4)
    assert_allclose(model.predict_proba(frame)[:, 1], peer.predict(frame), atol=1e-6)


@pytest.mark.parametrize("labels", ["aaabbb", "aabbcc"])
def test_separable_classes_give_finite_coefficients(labels):
    X, y = np.arange(6.0)[:, None], list(labels)
    with pytest.warns(ConvergenceWarning, match="separated"):
        free = LogisticRegression(C=np.inf).fit(X, y)
    assert "separated" in free.describe().facts
    for model in (free, LogisticRegression(C=1e12).fit(X, y), LogisticRegression(C=1e6, l1_ratio=1).fit(X, y)):
        assert np.abs(model.coef_).max() < 100
        assert list(model.predict(X)) == y


def test_odds_ratios_are_in_the_users_units():
    frame = pd.DataFrame({"dose": np.repeat([0.0, 10.0], 40)})
    model = LogisticRegression(C=1e9).fit(frame, [1] * 10 + [0] * 30 + [1] * 30 + [0] * 10)
    assert model.odds_ratios_[0, 0] ** 10 == pytest.approx(9, rel=1e-5)
    assert model.describe().sections[0].rows[1] == ["dose", model.coef_[0, 0], model.odds_ratios_[0, 0]]


def test_a_class_without_weight_is_as_if_deleted():
    X, y, _ = table(*SHAPES["small"], 3)
    shares = LogisticRegression().fit(X, y, y != 1).predict_proba(X)
    assert_allclose(shares[:, [0, 2]], LogisticRegression().fit(X[y != 1], y[y != 1]).predict_proba(X))


def test_c_is_chosen_by_held_out_log_loss():
    X, y, _ = table(200, 20, 1, 3)
    model = LogisticRegression(C="cv", cv=KFold(4), scale=False).fit(X, y)
    fits = [LogisticRegression(C=C, scale=False) for C in model.trials_.values]
    expected = [-cross_val_score(each, X, y, cv=KFold(4), scoring="neg_log_loss").mean() for each in fits]
    assert_allclose(model.trials_.losses, expected, rtol=1e-3)
    assert model.trials_.values[np.argmin(expected)] == model.C_


def test_running_out_of_iterations_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = LogisticRegression(max_iter=1).fit(*table(*SHAPES["small"]))
    assert np.isfinite(model.coef_).all()
    assert not model.converged_


@pytest.mark.parametrize("model", [LogisticRegression(), LogisticRegression(l1_ratio=1), LinearRegression(1.0)])
def test_sparse_input_stays_sparse(model):
    X = sparse.random_array((4000, 5000), density=0.002, format="csr", rng=0)
    y = (X @ np.linspace(-1, 1, 5000) > 0).astype(int)
    model.fit(X, y)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000 * 5000 / 20


def test_raw_text_is_learned(shared_data):
    messages = read_table(shared_data / "text" / "SMSSpamCollection")
    X, y = messages.drop("1"), messages["1"]
    assert LogisticRegression(C=100).fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.975


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_very_wide_table_is_solved_among_its_rows(n_classes, fit_intercept):
    random = np.random.default_rng(0)
    X, y, weights = random.normal(1, 1, (40, 600)), np.arange(40) % n_classes, random.uniform(1, 2, 40)
    X[1], X[:, 0] = X[0], 3
    settings = {"C": 0.1, "fit_intercept": fit_intercept, "tol": 1e-10, "max_iter": 10_000}
    peer = linear_model.LogisticRegression(solver="newton-cg", **settings).fit(X, y, weights)
    assert_allclose(LogisticRegression(scale=False, **settings).fit(X, y, weights).coef_, peer.coef_, atol=1e-6)
