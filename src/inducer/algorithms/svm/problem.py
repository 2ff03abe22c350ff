"""The one dual problem behind classification and regression, and its optimality conditions.

    minimise  beta' K beta / 2 - targets . beta + epsilon |beta|_1   subject to  sum(beta) = 0,  low <= beta <= high

A classifier has targets y = +-1, beta = y alpha and epsilon 0. With residuals = targets - K beta, raising beta[i] gains
rise[i] for each unit and lowering it costs fall[i]. Beta is optimal when no rise exceeds any fall, and the intercept
lies between the two.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats


class Problem(NamedTuple):
    targets: Floats
    low: Floats
    high: Floats
    epsilon: float

    def take(self, rows: NDArray[np.int64]) -> "Problem":
        return Problem(self.targets[rows], self.low[rows], self.high[rows], self.epsilon)

    def slopes(self, beta: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """Rise and fall, which are infinitely unattractive at a bound."""
        rise = fall = residuals
        if self.epsilon:
            above, below = residuals + self.epsilon, residuals - self.epsilon
            rise, fall = np.where(beta < 0, above, below), np.where(beta > 0, below, above)
        return np.where(beta < self.high, rise, -np.inf), np.where(beta > self.low, fall, np.inf)

    def is_free(self, beta: Floats) -> NDArray[np.bool_]:
        """Whether each row is a support vector that lies on the margin."""
        return (beta > self.low) & (beta < self.high) & (beta != 0)


class Solution(NamedTuple):
    beta: Floats
    residuals: Floats
    intercept: float
    n_steps: int
    converged: bool
    weights: Floats | None = None  # of a linear kernel


class Limits(NamedTuple):
    tol: float  # the most that a rise may exceed a fall, as in LIBSVM
    max_steps: int  # or -1
    shrinking: bool
    cache_bytes: float
