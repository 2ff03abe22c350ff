"""The kernels of linear models, against plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from inducer.algorithms.linear.hessians import hessian
from inducer.algorithms.linear.losses import LOGISTIC, SOFTMAX, SQUARED, Loss
from inducer.algorithms.linear.monomials import Monomials, Recipe
from inducer.algorithms.linear.problem import Problem
from inducer.algorithms.linear.tiles import gram, symmetric
from inducer.algorithms.moments import column_moments, sparse_moments
from tests.reference.linear import log_loss, slopes

pytestmark = pytest.mark.kernels
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, sparse.csr_array]


@settings(max_examples=60)
@given(st.integers(1, 300), st.integers(1, 80), st.integers(0, 3), st.sampled_from(LAYOUTS))
def test_the_gram_matrix(n_rows, n_columns, n_extra, layout):
    random = np.random.default_rng(0)
    Z, weights = random.normal(size=(n_rows, n_columns + n_extra)), random.integers(0, 3, n_rows).astype(float)
    centre = random.normal(size=Z.shape[1])
    upper = gram(layout(Z[:, :n_columns]), Z[:, n_columns:], centre, weights, 2)
    assert_allclose(symmetric(upper), (Z - centre).T * weights @ (Z - centre), atol=1e-10)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("kind", "n_outputs"), [(SQUARED, 1), (LOGISTIC, 1), (SOFTMAX, 3), (SOFTMAX, 9)])
@pytest.mark.parametrize("n_columns", [1, 7, 8])
def test_losses_and_their_derivatives_against_finite_differences(layout, kind, n_outputs, n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(203, n_columns)) * (random.random((203, n_columns)) < 0.6)
    labels, weights = random.integers(0, max(2, n_outputs), 203), random.uniform(0, 2, 203)
    problem = Problem(layout(X), weights, X.mean(axis=0), X.std(axis=0), np.ones(n_columns), True, 1)
    loss, point = Loss(problem, labels.astype(float), kind, n_outputs), random.normal(size=(n_columns + 1, n_outputs))

    def plain(point):
        scores = (X - problem.centre) @ point[:-1] + point[-1]
        return weights @ (scores[:, 0] - labels) ** 2 / 2 if kind == SQUARED else log_loss(scores, labels, weights)

    bends = slopes(lambda point: loss(point)[1], point)
    value, gradient = loss(point)
    assert value == pytest.approx(plain(point), rel=1e-11)
    assert_allclose(gradient.ravel(), slopes(plain, point).ravel(), atol=1e-6)
    assert_allclose(hessian(loss), bends, atol=1e-4)
    some = np.flatnonzero((random.random(point.size) < 0.4) | (np.arange(point.size) >= n_columns * n_outputs))
    assert_allclose(hessian(loss, some), bends[np.ix_(some, some)], atol=1e-4)


@given(st.integers(0, 5), st.booleans(), st.booleans())
def test_monomials_are_counted_computed_and_moved_to_other_units(degree, products, powers):
    random, recipe = np.random.default_rng(0), Recipe(4, [0, 1, 3], products, powers)
    monomials, X = Monomials.of(recipe.terms(degree)), random.normal(size=(9, 4))
    assert len(monomials) == recipe.count(degree)
    assert monomials.is_sound(4)
    plain = np.column_stack([X[:, list(term)].prod(axis=1) for term in [(), *monomials.terms()]])
    assert_allclose(monomials.values(X), plain[:, 1:])
    centre, scale = random.normal(size=4), random.uniform(1, 2, 4)
    moved = plain @ monomials.change_of_units(centre, scale)(np.eye(1 + len(monomials)))
    assert_allclose(moved[:, 1:], monomials.values((X - centre) / scale), atol=1e-10)


@pytest.mark.parametrize("oddity", ["none", "gap", "outlier", "offset"])
@pytest.mark.parametrize("n_columns", [4, 21])
def test_the_moments_of_a_large_table_do_not_depend_on_its_layout(oddity, n_columns):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(17_001, n_columns)), random.uniform(1, 2, 17_001)
    X[:, 0], X[:, 3] = 0.1, X[:, 3] + 1e6 * (oddity == "offset")
    X[0, 1] = {"gap": np.nan, "outlier": 1e9}.get(oddity, 0)
    expected = column_moments(np.asfortranarray(X), weights, 1)
    assert_allclose(column_moments(X, weights, 2), expected, rtol=1e-9)
    if oddity != "gap":
        assert_allclose(sparse_moments(sparse.csr_array(X), weights), expected, rtol=1e-9)
