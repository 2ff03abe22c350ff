"""Polynomials, and NIST's certified regressions."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import KFold, validation_curve
from sklearn.preprocessing import PolynomialFeatures

from inducer import InputError, LinearRegression, PolynomialRegression
from inducer.estimators.linear import polynomial

NIST = {
    "Norris": LinearRegression(),
    "Pontius": PolynomialRegression(2),
    "NoInt1": LinearRegression(fit_intercept=False),
    "NoInt2": PolynomialRegression(1, fit_intercept=False),
    "Filip": PolynomialRegression(10),
    "Longley": LinearRegression(),
    **{f"Wampler{number}": PolynomialRegression(5) for number in range(1, 6)},
}


def certified(shared_data, name):
    path = shared_data / "nist" / f"{name}.dat"
    rows, text = np.loadtxt(path, skiprows=60), path.read_text()
    values, errors = np.array(re.findall(r"^\s+B\d+\s+(\S+)\s+(\S+)", text, re.M), float).T
    return rows[:, 1:], rows[:, 0], values, errors, float(re.findall(r"R-Squared\s+(\S+)", text)[0])


@pytest.mark.parametrize("name", NIST)
def test_certified_values(shared_data, name):
    X, y, values, errors, r2 = certified(shared_data, name)
    found, tolerance = NIST[name].fit(X, y).estimates_, 1e-10 if name in ("Filip", "Longley") else 1e-7
    assert_allclose(found.values[0, -len(values) :], values, rtol=tolerance)
    assert_allclose(found.errors[0, -len(values) :], errors, rtol=tolerance, atol=0 if errors.any() else 1e-7)
    assert found.r2[0] == pytest.approx(r2, rel=1e-9)


def test_filip_from_raw_powers_keeps_every_column(shared_data):
    X, y, values, _, _ = certified(shared_data, "Filip")
    assert_allclose(LinearRegression().fit(X ** np.arange(1, 11), y).coef_, values[1:], rtol=1e-6)


def test_a_quartic_in_years():
    years = np.arange(2000.0, 2011)[:, None]
    model = PolynomialRegression(4).fit(years, (years[:, 0] - 2005) ** 4)
    assert_allclose(model.predict([[2005], [2011]]), [0, 1296], atol=1e-9)


def test_degree_zero_is_the_weighted_mean():
    model = PolynomialRegression(0).fit([[1], [2], [3]], [1, 2, 6], [1, 1, 2])
    assert_allclose([*model.predict([[9]]), model.intercept_], 3.75)
    assert model.coef_.shape == (0,)


@pytest.mark.kernels
@pytest.mark.parametrize("interaction_only", [False, True])
@pytest.mark.parametrize("settings", [{}, {"alpha": 2.0, "scale": False}, {"fit_intercept": False}])
def test_coefficients_are_those_of_a_pipeline(interaction_only, settings):
    random = np.random.default_rng(0)
    X, y = random.normal(1, 2, (150, 3)), random.normal(size=(150, 2))
    terms = PolynomialFeatures(3, interaction_only=interaction_only, include_bias=False).fit(X)
    peer = linear_model.Ridge(settings.get("alpha", 0), fit_intercept=settings.get("fit_intercept", True), solver="svd")
    peer.fit(terms.transform(X), y)
    model = PolynomialRegression(3, interaction_only=interaction_only, **settings).fit(X, y)
    assert [name.replace(" * ", " ") for name in model.coef_names_] == list(terms.get_feature_names_out())
    assert_allclose(model.coef_, peer.coef_, atol=1e-9)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-9)
    assert_allclose(model.predict(X), peer.predict(terms.transform(X)), atol=1e-9)


def test_levels_add_a_constant():
    frame = pd.DataFrame({"x": np.arange(12.0), "z": np.arange(12.0) % 5, "kind": ["a", "b"] * 6})
    model = PolynomialRegression(interactions=False).fit(frame, frame["x"] ** 2 + 3 * (frame["kind"] == "b"))
    expected = {"x": 0, "z": 0, "kind = a": 0, "kind = b": 3, "x^2": 1, "z^2": 0}
    assert dict(zip(model.coef_names_, model.coef_.round(9), strict=True)) == expected


def test_the_degree_is_chosen_by_validation():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (60, 1))
    cubic = X[:, 0] ** 3 - X[:, 0]
    y = cubic + random.normal(0, 0.5, 60)
    model = PolynomialRegression("cv", cv=KFold(4)).fit(X, y)
    curves = validation_curve(
        PolynomialRegression(), X, y, param_name="degree", param_range=range(11), cv=4, scoring="neg_mean_squared_error"
    )
    assert_allclose([row[1:3] for row in model.describe().sections[-1].rows], -np.mean(curves, axis=2).T)
    assert model.degree_ == curves[1].mean(axis=1).argmax()
    assert PolynomialRegression("cv", random_state=0).fit(X, cubic).degree_ == 3


def test_a_degree_far_beyond_the_rows_passes_through_them():
    X, y = np.arange(8.0)[:, None], np.sin(np.arange(8.0))
    for degree in (7, 30, 300):
        model = PolynomialRegression(degree).fit(X, y)
        assert_allclose(model.predict(X), y, atol=1e-6)
        assert np.isfinite(model.predict([[1e300]])).all()


@pytest.mark.parametrize(("degree", "size"), [(10, r"75,394,027,565 terms.* 60,316 GB"), (10**9, "about 1e")])
def test_a_degree_that_cannot_fit_is_refused_with_its_size(degree, size):
    with pytest.raises(InputError, match=size):
        PolynomialRegression(degree).fit(np.random.default_rng(0).normal(size=(100, 50)), np.arange(100))


@pytest.mark.parametrize(
    "settings", [{}, {"alpha": "cv"}, {"alpha": "cv", "l1_ratio": 1}, {"degree": "cv", "max_degree": 3}], ids=str
)
def test_terms_made_in_blocks_give_the_same_fit(settings, monkeypatch):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(400, 3)), random.uniform(1, 2, 400)
    y = np.column_stack([X[:, 0] * X[:, 1], X[:, 2]]) + random.normal(size=(400, 2))
    whole = PolynomialRegression(random_state=0, **settings).fit(X, y, weights)
    monkeypatch.setattr(polynomial, "_FEW_CELLS", 0)
    assert_allclose(PolynomialRegression(random_state=0, **settings).fit(X, y, weights).coef_, whole.coef_, atol=1e-9)


def test_the_terms_of_a_long_table_are_never_held_whole():
    X = np.random.default_rng(0).normal(size=(100_000, 12))
    y, model = X[:, 0] * X[:, 1], PolynomialRegression(n_jobs=1)
    model.fit(X[:200], y[:200])
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes
    assert_allclose(model.predict(X[:9]), y[:9], atol=1e-9)
