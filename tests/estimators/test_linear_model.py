"""Scoring rows without expanding them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from inducer import DecisionTreeRegressor
from inducer.estimators.base import Regressor
from inducer.estimators.linear_model import LinearModel, LinearWeights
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
