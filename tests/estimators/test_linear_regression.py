"""Least squares and its penalised forms, against exact arithmetic, statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

import inducer
from inducer import InputError, LinearRegression, LogisticRegression, PolynomialRegression
from inducer.table import as_table
from tests.learners import answers, mixed_table
from tests.reference.linear import exact_least_squares, leave_one_out

SHAPES = {"tall": (300, 12, 1), "wide": (60, 450, 1), "sparse": (900, 400, 0.03), "sparse and wide": (300, 900, 0.03)}


def table(n_rows, n_columns, density=1, n_targets=None):
    random = np.random.default_rng(0)
    X = random.normal(1, 1, (n_rows, n_columns)) * (random.random((n_rows, n_columns)) < density)
    effects = random.normal(size=(n_columns, n_targets or 1)) * (np.arange(n_columns) % 5 == 0)[:, None]
    y = X @ effects + random.normal(3, 0.5, (n_rows, n_targets or 1))
    return X if density == 1 else sparse.csr_array(X), y if n_targets else y[:, 0], random.uniform(0.5, 2, n_rows)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


@pytest.mark.kernels
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0, 0), (3, 0), (0.02, 1), (0.02, 0.5)])
def test_coefficients_are_those_of_scikit_learn(shape, fit_intercept, alpha, l1_ratio):
    X, y, weights = table(*SHAPES[shape], n_targets=2)
    alpha *= 15 if shape == "wide" else 1  # or the peer's coordinate descent would not converge
    peer = linear_model.ElasticNet(alpha, l1_ratio=l1_ratio, tol=1e-11, max_iter=10**5)
    peer = peer if l1_ratio else linear_model.Ridge(alpha, solver="svd") if alpha else linear_model.LinearRegression()
    peer.set_params(fit_intercept=fit_intercept).fit(dense(X), y, sample_weight=weights)
    model = LinearRegression(alpha, l1_ratio=l1_ratio, fit_intercept=fit_intercept, scale=False, tol=1e-9)
    model.fit(X, y, sample_weight=weights)
    assert model.converged_
    assert_allclose(model.coef_, peer.coef_, atol=2e-6)
    assert_allclose(model.predict(X), peer.predict(dense(X)), atol=2e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_penalty_is_on_standardised_columns_and_coefficients_are_in_the_users_units(l1_ratio):
    X, y, _ = table(200, 6)
    X = X * 10.0 ** np.arange(-6, 12, 3)
    peer = linear_model.Lasso(0.1, tol=1e-12) if l1_ratio else linear_model.Ridge(0.1)
    peer.fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    model = LinearRegression(0.1, l1_ratio=l1_ratio).fit(X, y)
    assert_allclose(model.coef_ * X.std(axis=0), peer.coef_, atol=1e-7)
    assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_estimates_are_those_of_statsmodels(fit_intercept, weighted):
    formulas = pytest.importorskip("statsmodels.formula.api")
    frame, y = mixed_table(LinearRegression)
    frame = frame.assign(y=y).dropna()[["colour", "shape", "size", "age", "y"]]
    weights = np.random.default_rng(0).uniform(1, 3, len(frame)) if weighted else np.ones(len(frame))
    peer = formulas.wls("y ~ colour + shape + size + age" + " - 1" * (not fit_intercept), frame, weights=weights).fit()
    model = LinearRegression(fit_intercept=fit_intercept).fit(frame.drop(columns="y"), frame["y"], weights)
    rows = [row for row in model.describe().sections[0].rows if row[-1] != "reference"]
    expected = np.column_stack([peer.params, peer.bse, peer.conf_int(), peer.pvalues])
    assert_allclose([row[1:6] for row in rows], expected, rtol=1e-8)
    assert_allclose(model.predict(frame), peer.fittedvalues, atol=1e-10)
    assert model.describe().facts["residual std"] == pytest.approx(peer.scale**0.5)


def test_whole_weights_give_the_errors_of_repeated_rows():
    X, y, _ = table(40, 3)
    counts = np.arange(40) % 3
    repeated = LinearRegression().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(LinearRegression().fit(X, y, counts).estimates_.errors, repeated.estimates_.errors)


def test_an_unseen_level_is_the_average_one():
    model = LinearRegression().fit(pd.DataFrame({"colour": ["blue", "red", "red", "red"]}), [1, 4, 5, 6])
    assert_allclose([model.intercept_, *model.coef_], [1, 0, 4])
    assert_allclose(model.predict(pd.DataFrame({"colour": ["blue", "red", "green", None]})), [1, 5, 4, 4])


def test_columns_of_very_different_sizes():
    model = LinearRegression().fit([[0, 0], [1e8, 0], [0, 1], [1e8, 1]], [0, 1, 5, 6])
    assert_allclose(model.coef_, [1e-8, 5], rtol=1e-13)


@pytest.mark.parametrize("n_rows", [8, 20_000])
def test_celsius_and_kelvin_are_named_as_collinear(n_rows):
    celsius, wind = np.random.default_rng(0).normal(15, 8, (2, n_rows)).round(1)
    frame = pd.DataFrame({"celsius": celsius, "wind": wind, "kelvin": celsius + 273.15, "site": 3.0})
    model = LinearRegression().fit(frame, 2 * celsius - wind + 1)
    assert_allclose(model.coef_, [1, -1, 1, 0], atol=1e-10)
    assert_allclose(model.predict([[100, 0, 373.15, 3]]), 201)
    assert "collinear: 'celsius', 'kelvin'." in repr(model.describe())
    rounded = LinearRegression().fit(frame.astype(np.float32), celsius + np.sin(wind))
    assert "unsteady: 'celsius', 'kelvin'." in repr(rounded.describe())


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from([1, 400]))
def test_nearly_collinear_columns_lose_only_the_digits_that_they_must(seed, digits, copies):
    random = np.random.default_rng(seed)
    X = random.normal(size=(31, 1)) + random.normal(size=(31, 4)) * 10.0**-digits
    y = X @ [1, 2, 3, 4] + random.normal(size=31) * 10.0**-digits
    model = LinearRegression().fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    assert_allclose(model.coef_, exact_least_squares(X, y)[1:], atol=1e-11 + 10.0 ** (digits - 14))


def test_a_level_that_a_sample_would_miss_is_still_estimated():
    X, y, _ = table(20_000, 3)
    X = np.column_stack([X, np.arange(20_000) == 7, np.arange(20_000) == 11, X[:, 0] + (np.arange(20_000) == 13)])
    assert_allclose(LinearRegression().fit(X, y).coef_, linear_model.LinearRegression().fit(X, y).coef_, atol=1e-9)


def test_leave_one_out_on_three_points():
    y = [0, 1, 5]
    predictions = cross_val_predict(LinearRegression(), [[0], [1], [2]], y, cv=LeaveOneOut())
    assert r2_score(y, predictions) == pytest.approx(-0.446, abs=5e-4)


@pytest.mark.parametrize("shape", [(30, 5), (20, 35)])
def test_ridge_chooses_alpha_by_leaving_each_row_out(shape):
    X, y, weights = table(*shape)
    model = LinearRegression("cv", scale=False).fit(X, y, weights)
    expected = [leave_one_out(X, y, alpha, weights) for alpha in model.trials_.values[::4]]
    assert_allclose(model.trials_.losses[::4], expected, rtol=1e-6)
    assert model.alpha_ == model.trials_.values[model.trials_.losses.argmin()]
    assert_array_equal(model.coef_, LinearRegression(model.alpha_, scale=False).fit(X, y, weights).coef_)


@pytest.mark.parametrize("shape", ["tall", "sparse"])
def test_the_lasso_chooses_alpha_as_scikit_learn_does(shape):
    X, y, _ = table(*SHAPES[shape])
    model = LinearRegression("cv", l1_ratio=1, scale=False, cv=KFold(3), tol=1e-7).fit(X, y)
    peer = linear_model.LassoCV(alphas=model.trials_.values, cv=KFold(3), tol=1e-9).fit(X, y)
    assert_allclose(model.trials_.losses, peer.mse_path_.mean(axis=1), rtol=1e-4)
    assert model.alpha_ == pytest.approx(peer.alpha_)


def test_running_out_of_iterations_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = LinearRegression(1.0, max_iter=2).fit(*table(*SHAPES["sparse"]))
    assert model.describe().facts["converged"] == "no"


@pytest.mark.parametrize("cls", [LinearRegression, LogisticRegression, PolynomialRegression])
def test_infinity_is_refused(cls):
    with pytest.raises(InputError, match="inf"):
        cls().fit(np.array([[1.0], [np.inf], [2.0]]), [0, 1, 1])


SETTINGS = [
    (LinearRegression(), "alpha", [1, 0, 100, 0.01, "cv", 1]),
    (LinearRegression(l1_ratio=0.7), "alpha", [0.01, 0, 1, 0.1, "cv"]),
    (LogisticRegression(tol=1e-9), "C", [1, 0.01, 10, "cv"]),
    (LogisticRegression(tol=1e-9, l1_ratio=1), "C", [1, 0.001, 0.1]),
    (PolynomialRegression(), "degree", [2, 0, 3, 1, "cv"]),
    (PolynomialRegression(alpha="cv"), "degree", [2, 0, 1]),
    (PolynomialRegression(), "alpha", [0, 1, 10, 0.1]),
]


@pytest.mark.parametrize(("model", "name", "values"), SETTINGS)
def test_a_sweep_gives_what_refitting_does_and_each_fit_can_be_saved(model, name, values, tmp_path):
    (X, y), (new, _) = mixed_table(type(model)), mixed_table(type(model), seed=1)
    new.loc[0, "shape"] = "odd"
    data = model.set_params(random_state=0)._training(as_table(X), y, None)
    for value, outputs in zip(values, model._sweep(name, values, data, model._encode(new)), strict=True):
        inducer.save(model.set_params(**{name: value}).fit(X, y), tmp_path / "model.inducer")
        loaded = inducer.load(tmp_path / "model.inducer")
        assert_allclose(np.squeeze(outputs), answers(loaded, new), atol=1e-6)
        assert repr(loaded.describe()) == repr(model.describe())
