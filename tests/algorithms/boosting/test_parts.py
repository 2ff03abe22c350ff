"""Boosting's bins, quantiles and losses, and the predictor of small trees."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from inducer import GradientBoostingRegressor, RandomForestClassifier
from inducer._jit import Floats, kernel
from inducer._simd import load, store
from inducer.algorithms.boosting import losses
from inducer.algorithms.boosting.bins import bin_columns, find_edges
from inducer.algorithms.exponential import exp
from inducer.algorithms.tree.predict import leaves

pytestmark = pytest.mark.kernels
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def binned(values, weights=None, max_bins=255):
    X = np.array(values, np.float64)[:, None]
    edges = find_edges(X, np.zeros(1, np.int64), np.ones(len(X)) if weights is None else weights, max_bins, 1)
    return bin_columns(X, edges, 1)[0], edges


@given(st.lists(FINITE | st.just(np.nan), min_size=1, max_size=60))
def test_few_values_get_a_bin_each(values):
    distinct = sorted({value for value in values if value == value})
    assert binned(values)[0].tolist() == [1 + distinct.index(value) if value == value else 0 for value in values]


@pytest.mark.parametrize("n_rows", [10_000, 450_000])
def test_many_values_share_bins_evenly_around_a_heavy_one(n_rows):
    random = np.random.default_rng(0)
    values = random.standard_cauchy(n_rows) * (random.random(n_rows) < 0.5)
    bins, _ = binned(values, max_bins=51)
    counts = np.bincount(bins[values != 0], minlength=52)[1:]
    assert (np.diff(bins[np.argsort(values)].astype(int)) >= 0).all()
    assert bins.max() == 51
    assert counts.max() < 1.6 * n_rows / 100


def test_a_heavy_value_has_its_bin_to_itself():
    values = np.random.default_rng(0).normal(size=5000) * (np.arange(5000) % 2)
    bins, _ = binned(values, max_bins=20)
    assert not values[bins == bins[0]].any()


def test_weights_place_edges_as_repeated_rows_do():
    random = np.random.default_rng(0)
    values, repeats = random.normal(size=700), random.integers(1, 5, 700)
    np.testing.assert_array_equal(
        binned(values, repeats * 1.0, 30)[1].upper, binned(values.repeat(repeats), None, 30)[1].upper
    )


@given(
    st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=40),
    st.sampled_from([0.03, 0.25, 0.5, 0.99]),
)
def test_weighted_quantile(items, level):
    values, weights = np.array(items, np.float64).T
    assert losses.quantile(values, weights, level) == np.quantile(
        values.repeat(weights.astype(int)), level, method="inverted_cdf"
    )


@kernel
def exponentiate(values: Floats) -> None:
    for first in range(0, len(values), 8):
        store(values, first, exp(load(values, first, 8)))


def test_exponential():
    x = np.append(np.linspace(-700, 700, 8000), [-1e9, 1e9, 0, 0, 0, 0, 0, 0])
    result = x.copy()
    exponentiate(result)
    np.testing.assert_allclose(result, np.exp(x.clip(-700, 700)), rtol=1e-12)


@pytest.mark.parametrize(
    ("loss", "metric", "factor"),
    [
        ("squared_error", metrics.mean_squared_error, 0.5),
        ("absolute_error", metrics.mean_absolute_error, 0.5),
        ("poisson", metrics.mean_poisson_deviance, 0.5),
        ("gamma", metrics.mean_gamma_deviance, 0.5),
    ],
)
def test_validation_loss_is_in_the_targets_units(loss, metric, factor):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(400, 2)), random.uniform(1, 2, 100)
    y = 300 * np.exp(X[:, 0] + random.normal(0, 0.3, 400))
    model = GradientBoostingRegressor(loss=loss, n_estimators=3)
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:], sample_weight_val=weights)
    assert model.validation_loss_[3] == pytest.approx(
        factor * metric(y[300:], model.predict(X[300:]), sample_weight=weights)
    )


@pytest.mark.parametrize("n_rows", [5, 9, 31, 33, 700])
def test_rows_reach_the_same_leaves_together_as_alone(n_rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=2000), "c": pd.Categorical(random.integers(61, size=2000).astype(str))}
    )
    frame = frame.mask(random.random(frame.shape) < 0.1)
    forest = RandomForestClassifier(6, max_leaf_nodes=128, random_state=0).fit(frame, random.integers(3, size=2000))
    rows = frame[:n_rows].astype({"c": object})
    rows.loc[::4, "c"] = "unseen"
    encoded = forest.schema_.encode(rows)
    np.testing.assert_array_equal(
        leaves(forest.trees_, encoded, 2), [leaves(forest.trees_, row[None], 1)[0] for row in encoded]
    )


def test_a_least_share_gives_a_mostly_zero_column_few_bins():
    X = np.append(np.zeros(900), np.arange(1.0, 101))[:, None]
    edges = find_edges(X, np.zeros(1, np.int64), np.ones(1000), 255, 1, min_share=0.02)
    sizes = np.bincount(bin_columns(X, edges, 1)[0])[1:]
    assert sizes[0] == 900
    assert len(sizes) == 8
    assert sizes.min() >= 14
