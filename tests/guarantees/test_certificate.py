from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from inducer import InputError, certify
from inducer.theory import holdout_bound
from tests.binomial import happens_at_most
from tests.guarantees.sources import Identity, Sign


def noisy(n, rng):
    """Sign errs on 20% of class 0, on 5% of class 1, and so on 15.5% of all rows."""
    y = (rng.random(n) < 0.3).astype(int)
    right = rng.random(n) >= np.where(y, 0.05, 0.2)
    return (np.where((y == 1) == right, 1, -1) * rng.random(n))[:, None], y


def test_every_bound_fails_at_most_delta_of_the_time():
    rng = np.random.default_rng(0)
    found = [certify(Sign(), *noisy(150, rng), delta=0.2) for _ in range(600)]
    bounds = np.array([[one.error_at_most, *(c.error_at_most for c in one.per_class)] for one in found])
    for failed in (bounds < [0.155, 0.2, 0.05]).T:
        assert failed.any()
        assert happens_at_most(failed, 0.2)


def test_classes_without_rows_and_unknown_to_the_model():
    found = certify(Sign(), np.array([[-1.0], [-2], [3], [4]]), [0, 0, 0, 7])
    assert (found.errors, found.n, found.error_at_most) == (2, 4, holdout_bound(2, 4, 0.05))
    assert [(c.label, c.n, c.error_at_most) for c in found.per_class] == [
        (0, 3, holdout_bound(1, 3, 0.05)),
        (1, 0, 1),
        (7, 1, 1),
    ]


def test_copies_do_not_tighten_the_bound():
    X, y = noisy(100, np.random.default_rng(0))
    thrice = certify(Sign(), np.tile(X, (3, 1)), np.tile(y, 3))
    assert replace(thrice, caveat=None) == certify(Sign(), X, y)
    assert "200 copied rows" in thrice.caveat


def test_the_bound_holds_where_one_row_is_common():
    """Three rows in ten are zero and have a random label, so Sign's error is 15%, and all of it lies there."""
    rng, found = np.random.default_rng(0), []
    for X in rng.normal(size=(200, 300, 8)) * (rng.random((200, 300, 1)) > 0.3):
        found.append(certify(Sign(), X, np.where(X[:, 0] == 0, rng.integers(2, size=300), X[:, 0] > 0)))
    assert happens_at_most([one.error_at_most < 0.15 for one in found], 0.05)
    assert {(one.n, one.caveat) for one in found} == {(300, None)}


def test_a_scikit_learn_model_on_sparse_rows():
    X, y = noisy(100, np.random.default_rng(0))
    model = LogisticRegression().fit(X, y)
    assert certify(model, csr_array(X), y).errors == np.sum(model.predict(X) != y)


def test_regression_intervals_cover_the_true_scores():
    rng, truth = np.random.default_rng(0), {"rmse": 1, "mae": np.sqrt(2 / np.pi), "r2": 0.8}
    found = []
    for X in rng.normal(0, 2, (150, 60, 1)):
        found.append(certify(Identity(), X, X[:, 0] + rng.normal(size=60), delta=0.1))
    assert all(one.approximate for one in found)
    for name, value in truth.items():
        low, high = np.transpose([one.intervals[name] for one in found])
        assert happens_at_most((value < low) | (high < value), 0.1)
        assert np.median(high - low) < 0.4


def test_a_perfect_regressor():
    X = np.arange(10.0)[:, None]
    assert certify(Identity(), X, X[:, 0]).intervals == {"rmse": [0, 0], "mae": [0, 0], "r2": [1, 1]}


@pytest.mark.parametrize(
    ("y", "delta", "words"), [([0, 1], 1, "delta must"), (["0", "1"], 0.1, "No label"), ([0], 0.1, "inconsistent")]
)
def test_bad_input(y, delta, words):
    with pytest.raises(InputError, match=words):
        certify(Sign(), np.array([[-1.0], [1]]), y, delta)
