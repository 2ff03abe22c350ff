"""Locally weighted regression: plain least squares where that is sound, and steady where it is not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from inducer.errors import InputError
from inducer.estimators.neighbors.local import LocallyWeightedRegressor
from tests.learners import mixed_table
from tests.reference import neighbors as reference

KERNELS = {
    "tricube": lambda u: np.clip(1 - u**3, 0, None) ** 3,
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "uniform": lambda u: u <= 1,
}
SIZES = [{}, {"n_neighbors": 1}, {"n_neighbors": 3}, {"bandwidth": 0.01}]


@pytest.mark.kernels
@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("size", [{"n_neighbors": 90}, {"bandwidth": 0.6}])
def test_it_is_weighted_least_squares(degree, kernel, size):
    rng = np.random.default_rng(0)
    X, new, weights = rng.random((400, 3)), rng.random((15, 3)), rng.uniform(1, 2, 400)
    y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.1, 400)
    model = LocallyWeightedRegressor(degree=degree, kernel=kernel, scale=False, **size).fit(X, y, sample_weight=weights)
    for query, answer in zip(new, model.predict(new), strict=True):
        away = reference.distances(X, query)
        inside = reference.neighbourhood(away, size.get("n_neighbors", weights.sum()), weights)
        pulls = weights * inside * KERNELS[kernel](away / size.get("bandwidth", away[inside].max()))
        assert answer == pytest.approx(reference.local_fit(X, y, query, pulls, degree), abs=1e-9)


def test_it_is_lowess_in_one_column():
    smoothers = pytest.importorskip("statsmodels.nonparametric.smoothers_lowess")
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 10, 200))
    y = np.sin(x) + rng.normal(0, 0.3, 200)
    expected = smoothers.lowess(y, x, frac=0.15, it=0, return_sorted=False)
    assert_allclose(LocallyWeightedRegressor(30).fit(x[:, None], y).predict(x[:, None]), expected, atol=1e-9)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("metric", ["euclidean", "gower", "manhattan"])
def test_a_polynomial_is_reproduced_even_beyond_the_data(degree, metric):
    def truth(X):
        return 3 + (X[:, 0] - 2000) - 2e-6 * X[:, 1] + (degree == 2) * (X[:, 0] - 2005) * X[:, 1] * 1e-6

    rng = np.random.default_rng(0)
    X, new = rng.random((300, 2)) * [10, 1e6] + [2000, 0], rng.uniform(-1, 2, (20, 2)) * [10, 1e6] + [2000, 0]
    assert_allclose(
        LocallyWeightedRegressor(degree=degree, metric=metric).fit(X, truth(X)).predict(new), truth(new), atol=1e-7
    )


@pytest.mark.kernels
@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("size", SIZES)
def test_repeated_rows_and_far_queries(degree, kernel, size):
    model = LocallyWeightedRegressor(degree=degree, kernel=kernel, **size).fit([[5], [5], [6]], [2, 4, 100])
    assert model.predict([[5]]) == pytest.approx([3])
    assert (np.abs(model.predict([[1e3], [-1e30], [1.7e308]])) < 200).all()


def test_neighbours_on_a_line_say_nothing_about_leaving_it():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 200)
    for wobble in (0, 1e-6):
        X, y = np.column_stack([x, x + wobble * rng.normal(size=200)]), x + rng.normal(0, 0.02, 200)
        assert_allclose(LocallyWeightedRegressor(40).fit(X, y).predict([[0.5, 0.5], [0.3, 0.7]]), 0.5, atol=0.1)


def test_more_terms_than_neighbours_still_predict():
    (X, y), (new, truth) = mixed_table(LocallyWeightedRegressor, 600), mixed_table(LocallyWeightedRegressor, seed=1)
    assert LocallyWeightedRegressor(10, degree=2).fit(X, y).score(new, truth) > 0.7


def test_hundreds_of_levels_get_one_effect_each_and_leave_the_neighbourhoods_small():
    rng = np.random.default_rng(0)
    x, towns = rng.uniform(0, 10, 3200), rng.integers(0, 100, (2, 3200))
    X = pd.DataFrame({"x": x, "from": pd.Categorical(towns[0]), "to": pd.Categorical(towns[1])})
    y = 2 * np.sin(x / 2) + rng.normal(size=100)[towns].sum(axis=0) + rng.normal(0, 0.1, 3200)
    model = LocallyWeightedRegressor().fit(X[:3000], y[:3000])
    assert model.n_neighbors_ == 8 * 41
    assert model.score(X[3000:], y[3000:]) > 0.85


def test_a_plane_in_more_columns_than_are_fitted_locally_is_reproduced():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(220, 60)) * 10.0 ** rng.integers(-3, 4, 60), rng.normal(size=60)
    y, heeded = X / X.std(axis=0) @ slopes, np.arange(61) < 60
    model = LocallyWeightedRegressor(column_weights=heeded).fit(np.c_[X, y][:200], y[:200])
    assert_allclose(model.predict(np.c_[X, -y][200:]), y[200:], atol=1e-5)


@pytest.mark.parametrize("n_rows", [1, 2, 30])
def test_a_wide_table_of_few_rows_answers_far_queries(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 50))
    model = LocallyWeightedRegressor().fit(X, 100 * X.sum(axis=1))
    assert_allclose(model.predict(X), 100 * X.sum(axis=1), atol=100 * X.sum(axis=1).std() + 1e-9)
    assert np.isfinite(model.predict(np.full((1, 50), 1.7e308))).all()


def test_a_column_of_weight_zero_is_not_fitted():
    X, y = mixed_table(LocallyWeightedRegressor)
    weighted, rest = LocallyWeightedRegressor(60, column_weights={"noise": 0}).fit(X, y), X.drop(columns="noise")
    assert_allclose(weighted.predict(X), LocallyWeightedRegressor(60).fit(rest, y).predict(rest), atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 3, "bandwidth": 1.0}, "not both"),
        ({"n_neighbors": 41}, "only 40"),
        ({"degree": 2}, "860 terms"),
    ],
)
def test_limits_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        LocallyWeightedRegressor(**settings).fit(np.eye(40), np.arange(40))
