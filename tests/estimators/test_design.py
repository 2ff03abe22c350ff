"""The design matrix, against pandas and NumPy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from inducer import DecisionTreeRegressor, InputError
from inducer._jit import Singles, kernel
from inducer._simd import load, store
from inducer.algorithms.exponential import exp_single
from inducer.estimators.base import Regressor
from inducer.estimators.design import Design
from tests.learners import mixed_table

pytestmark = pytest.mark.kernels


class Probe(Regressor):
    _parameter_constraints = {}  # noqa: RUF012
    _takes_sparse = True

    def _fit(self, data):
        self.design_ = Design.learn(data, self.schema_, scale=True, takes_sparse=True, n_threads=2)


def designed(X, weights=None):
    model = Probe().fit(X, np.zeros(X.shape[0]), weights)
    assert model.design_.is_sound(model.schema_)
    return model, model.design_


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def test_levels_become_indicators_and_gaps_are_filled_and_flagged():
    model, design = designed(pd.DataFrame({"age": [20, None, 50], "colour": ["red", "blue", None]}), [2, 1, 1])
    assert design.names(model.schema_) == ["age", "age is blank", "colour = blue", "colour = red", "colour is blank"]
    new = model._encode(pd.DataFrame({"age": [None, 40], "colour": ["green", "red"]}))
    assert_allclose(design.expand(new), [[30, 1, 0, 0, 0], [40, 0, 0, 1, 0]])
    assert_allclose(design.standardise(new), [[0, 1, 0, 0, 0], [10 / np.sqrt(200), 0, 0, 1, 0]])
    assert_allclose(design.mean, [30, 0.25, 0.25, 0.5, 0.25])


@pytest.mark.parametrize("n_rows", [3, 513, 70_000])
def test_numbers_far_from_zero_are_standardised(n_rows):
    rng = np.random.default_rng(0)
    X, weights = rng.integers(0, 99, (n_rows, 5)).astype(float), rng.uniform(1, 2, n_rows)
    X[:, 4] = 0.1
    model, design = designed(X + 1.7e9, weights)
    centred = X - np.average(X, 0, weights)
    expected = centred[:, :4] / np.sqrt(np.average(centred**2, 0, weights))[:4]
    for dtype in (np.float64, np.float32):
        actual = design.standardise(model._encode(X + 1.7e9), dtype, 2)
        assert actual.dtype == dtype
        assert_allclose(actual[:, :4], expected, atol=1e-6)
        assert not actual[:, 4].any()


@pytest.mark.parametrize(("width", "density"), [(6, 0.3), (200, 0.05)])
def test_how_numbers_are_stored_changes_only_the_centring(width, density):
    X = sparse.random_array((60, width), density=density, rng=0, format="csr")
    (full, on_full), (thin, on_thin) = designed(X.toarray()), designed(X)
    assert_allclose(on_thin.scale, on_full.scale)
    assert_allclose(on_thin.mean, on_full.mean)
    assert (on_thin.scale == 1).all() == (width == 200)
    for model, design in (full, on_full), (thin, on_thin):
        for given in (X, X.toarray()):
            standard = design.standardise(model._encode(given))
            assert sparse.issparse(standard) == (model is thin)
            assert_allclose(dense(standard), (X.toarray() - design.centre) / design.scale)
            assert_allclose(dense(design.expand(model._encode(given))), X.toarray())


def test_many_levels_and_words_make_it_sparse():
    X, _ = mixed_table(DecisionTreeRegressor, 600)
    plain = designed(X)
    expected = plain[1].standardise(plain[0]._encode(X))
    town = pd.Categorical(np.arange(600) // 2)
    for extra in (town, [f"a note that runs on for more than eight words {row % 150}" for row in range(600)]):
        model, design = designed(X.assign(extra=extra))
        standard = design.standardise(model._encode(X.assign(extra=extra)))
        assert sparse.issparse(standard)
        assert_allclose(standard[:, : expected.shape[1]].toarray(), expected)
        assert_array_equal(standard[:, expected.shape[1] :].sum(axis=1), 1 if extra is town else 11)


def test_extreme_sizes_are_refused_and_altered_designs_are_unsound():
    with pytest.raises(InputError, match=r"'x1' has values of size 1e\+200"):
        designed(np.array([[0, 1e200], [1, 0]]))
    model, design = designed(mixed_table(DecisionTreeRegressor)[0])
    for change in ({"level": design.level + 1}, {"feature": design.feature[::-1]}, {"scale": design.scale[1:]}):
        assert not replace(design, **change).is_sound(model.schema_)


@kernel
def _exponentials(values: Singles) -> None:
    for at in range(0, len(values), 8):
        store(values, at, exp_single(load(values, at, 8)))


def test_the_float32_exponential():
    values = np.linspace(-87, 87, 80_000, dtype=np.float32)
    expected = np.exp(values.astype(float))
    _exponentials(values)
    assert_allclose(values, expected, rtol=3e-7)
