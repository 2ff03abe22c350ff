"""Scoring rows without expanding them."""

from itertools import count
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from inducer import DecisionTreeRegressor, LinearRegression, LogisticRegression, _threads
from inducer.estimators.base import Regressor
from inducer.estimators.linear.model import LinearModel, LinearWeights
from tests.learners import mixed_table

pytestmark = pytest.mark.kernels


class Arbitrary(Regressor, LinearModel):
    _parameter_constraints = {}  # noqa: RUF012
    scale, n_jobs = True, 1

    def _fit(self, data):
        self.design_ = self._learn_design(data)
        self.standard = np.random.default_rng(0).normal(size=(3, self.design_.width))
        self.linear_ = LinearWeights.from_standardised(self.design_, self.standard, np.arange(3.0))


def tables():
    frame, _ = mixed_table(DecisionTreeRegressor, 600)
    numbers, gappy = frame[["size", "noise"]].to_numpy(), frame[["size", "age"]].to_numpy()
    text = frame.assign(note=[f"the {row % 7} cats sat on mat number {row} today" for row in range(600)])
    return {
        "mixed": (frame, frame.assign(shape="odd", size=np.nan)),
        "numbers": (numbers, numbers),
        "new gaps": (numbers, gappy),
        "sparse": (sparse.csr_array(numbers), sparse.csr_array(numbers)),
        "sparse, then dense": (sparse.csr_array(numbers), gappy),
        "gaps, then sparse": (gappy, sparse.csr_array(numbers)),
        "text": (text, text),
    }


@pytest.mark.parametrize("case", tables())
@pytest.mark.parametrize("n_rows", [1, 600])
def test_scores_are_those_of_the_standardised_design(case, n_rows):
    X, new = tables()[case]
    model = Arbitrary().fit(X, np.zeros(600))
    rows = model._encode(new[:n_rows])
    assert_allclose(model._scores(rows), model.design_.standardise(rows) @ model.standard.T + np.arange(3), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [LinearRegression(1e-6, l1_ratio=1), LogisticRegression(C=1e4), LogisticRegression(C=1e4, l1_ratio=1)],
    ids=["lasso", "logistic", "logistic-l1"],
)
def test_a_time_limit_stops_a_long_fit_and_leaves_no_model(model, form, monkeypatch):
    """Ctrl-C acts at the same checkpoints. The clock ticks at each, so time runs out in the midst of the solver."""
    random, readings = np.random.default_rng(0), count(1)
    X = random.normal(size=(300, 450)) + 3 * random.normal(size=(300, 1))
    y = random.integers(0, 2, 300)
    monkeypatch.setattr(_threads, "working_time", lambda: next(readings))
    model = clone(model).set_params(tol=0, max_iter=10**9)
    with _threads.time_limit(20), pytest.raises(_threads.OutOfTime) as stop:
        model.fit(form(X), y)
    assert any(Path(entry.path).stem in ("proximal", "smooth") for entry in stop.traceback)
    with pytest.raises(NotFittedError):
        model.predict(X)
