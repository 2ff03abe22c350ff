"""The one dual problem behind classification and regression, and its optimality conditions.

    minimise  beta' K beta / 2 - targets . beta + epsilon |beta|_1   subject to  sum(beta) = 0,  low <= beta <= high

A classifier has targets y = +-1, beta = y alpha and epsilon 0. With residuals = targets - K beta, raising beta[i] gains
rise[i] for each unit and lowering it costs fall[i]. Beta is optimal when no rise exceeds any fall, and the intercept
lies between the two.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import ConstFloats, Floats, bundle, inline, kernel


@bundle
class Problem(NamedTuple):
    targets: ConstFloats
    low: ConstFloats
    high: ConstFloats
    epsilon: float

    def take(self, rows: NDArray[np.int64]) -> "Problem":
        return Problem(self.targets[rows], self.low[rows], self.high[rows], self.epsilon)

    def slopes(self, beta: Floats, residuals: Floats) -> "Slopes":
        rise, fall = np.empty(len(beta)), np.empty(len(beta))
        return Slopes(rise, fall, *find_slopes(self, beta, residuals, rise, fall))

    def is_free(self, beta: Floats) -> NDArray[np.bool_]:
        """Whether each row is a support vector that lies on the margin."""
        return (beta > self.low) & (beta < self.high) & (beta != 0)


class Slopes(NamedTuple):
    rise: Floats
    fall: Floats
    top: float  # the greatest rise
    bottom: float  # the least fall

    @property
    def gap(self) -> float:
        return self.top - self.bottom


@inline
def slopes_at(problem: Problem, row: int, beta: float, residual: float) -> tuple[float, float]:
    """A row's rise and fall, which are infinitely unattractive at a bound."""
    rise = residual + (problem.epsilon if beta < 0 else -problem.epsilon)
    fall = residual + (-problem.epsilon if beta > 0 else problem.epsilon)
    return rise if beta < problem.high[row] else -np.inf, fall if beta > problem.low[row] else np.inf


@kernel
def find_slopes(problem: Problem, beta: Floats, residuals: Floats, rise: Floats, fall: Floats) -> tuple[float, float]:
    """Fills `rise` and `fall`, and returns the top and the bottom. The top is NaN if any residual is."""
    top, bottom, is_lost = -np.inf, np.inf, False
    for row in range(len(beta)):
        rise[row], fall[row] = slopes_at(problem, row, beta[row], residuals[row])
        is_lost |= residuals[row] != residuals[row]
    for row in range(len(beta)):
        top, bottom = max(top, rise[row]), min(bottom, fall[row])
    return np.nan if is_lost else top, bottom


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
