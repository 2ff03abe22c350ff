"""The solver for the linear kernel, whose steps each cost one or two passes over the rows.

It is the proximal point method on the dual (Li, Sun and Toh's semismooth Newton augmented Lagrangian). Near an anchor,

    beta = clip(shrink(anchor + sigma (targets - X w - b), sigma epsilon), low, high)

and Newton's method finds the w and b at which w = X' beta and sum(beta) = 0. Then beta is the next anchor, and sigma
grows. Only the rows on the margin enter the Hessian. The intercept is not penalised, so the problem is LIBSVM's.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from inducer._jit import ConstFloats, Floats, Ints, kernel
from inducer._threads import checkpoint
from inducer.algorithms.compressed import as_array
from inducer.algorithms.svm.coordinates import descend
from inducer.algorithms.svm.kernels import Points, squared_norms
from inducer.algorithms.svm.problem import Limits, Problem, Solution

_MOST_STEPS = 1000
_MANY_COLUMNS = 500  # of sparse rows, from which coordinate descent is tried first
_WIDEST_FACTORED = 2000
_GROWTH = 4.0  # of sigma from one anchor to the next


def solve_linear(X: Points, problem: Problem, limits: Limits, start: Solution | None) -> Solution:
    """`start` is a solution within these bounds."""
    if not (sparse.issparse(X) and X.shape[1] > _MANY_COLUMNS):
        return _by_newton(X, problem, limits, start, 0)
    start = descend(X, problem, limits, start)
    return start if start.converged else _by_newton(X, problem, limits, start, start.n_steps)


def _by_newton(X: Points, problem: Problem, limits: Limits, start: Solution | None, n_steps: int) -> Solution:
    state, converged = _State(X, problem, start), False
    most = n_steps + _MOST_STEPS if limits.max_steps < 0 else limits.max_steps
    while n_steps < most:
        checkpoint()
        n_steps += 1
        gradient, moved = state.gradient(), state.beta - state.anchor
        error = np.sqrt(gradient[:-1] @ gradient[:-1] + state.reach * gradient[-1] ** 2)
        exact = np.sqrt(state.reach) * error <= max(limits.tol / 10, 1e-15 * state.reach * np.abs(state.beta).sum())
        if converged := bool(exact and 2 * np.abs(moved).max() <= 0.8 * limits.tol * state.sigma):
            break
        if exact or state.decrement < 0.01 * (moved @ moved) / state.sigma:
            state.move_anchor(limits.tol)
        else:
            state.step(gradient)
    return Solution(state.beta, problem.targets - X @ state.w, state.b, n_steps, converged, state.w)


class _State:
    def __init__(self, X: Points, problem: Problem, start: Solution | None) -> None:
        self.X, self.problem = X, problem
        squares = squared_norms(X)
        self.reach = float(squares.max()) or 1.0
        self.sigma = min(float((problem.high - problem.low).mean()), 1e3 / (float(squares.mean()) or 1.0))
        self.w, self.b, self.anchor = np.zeros(X.shape[1]), 0.0, np.zeros(X.shape[0])
        if start is not None and start.weights is not None:
            self.w, self.b, self.anchor = start.weights, start.intercept, start.beta
        self.beta, self._free = np.empty(X.shape[0]), np.empty(X.shape[0], np.int64)
        self._aim()

    def gradient(self) -> Floats:
        return np.append(self.w - self.beta @ self.X, -self.beta.sum())

    def move_anchor(self, tol: float) -> None:
        """Sigma magnifies the rounding in beta, so it stops growing before that could hide a violation of `tol`."""
        steepest = min(tol / (1e-14 * self.reach * (float(np.abs(self.problem.targets).max()) or 1.0)), 1e100)
        self.anchor, self.sigma = self.beta.copy(), max(self.sigma, min(self.sigma * _GROWTH, steepest))
        self._aim()

    def step(self, gradient: Floats) -> None:
        direction = _newton_direction(self.X[self._free[: self._n_free]], self.sigma, self.reach, gradient)
        change = self.X @ direction[:-1] + direction[-1]
        length = self._line_search(direction[:-1], change, float(gradient @ direction))
        self.w, self.b = self.w + length * direction[:-1], self.b + length * direction[-1]
        self.decrement = -float(gradient @ direction) * max(1.0, length)
        change *= length * self.sigma
        self._unclipped -= change
        self._clip()

    def _aim(self) -> None:
        self._unclipped = self.anchor + self.sigma * (self.problem.targets - self.X @ self.w - self.b)
        self.decrement = np.inf  # twice what the last Newton step hoped to gain
        self._clip()

    def _clip(self) -> None:
        _, low, high, epsilon = self.problem
        self._n_free = _clip(self._unclipped, low, high, self.sigma * epsilon, self.beta, self._free)

    def _line_search(self, direction: Floats, change: Floats, first_slope: float) -> float:
        """The slope along the line is increasing and piecewise linear, so Newton's method finds its zero."""
        _, low, high, epsilon = self.problem
        square, short, long, length = float(direction @ direction), 0.0, np.inf, 1.0
        for _ in range(60):
            shift = length * self.sigma
            gained, bend = _along(self._unclipped, change, self.beta, low, high, self.sigma * epsilon, shift)
            slope, curvature = first_slope + length * square + gained, square + self.sigma * bend
            if abs(slope) <= -0.01 * first_slope:
                break
            short, long = (length, long) if slope < 0 else (short, length)
            guess = length - slope / curvature if curvature else np.inf
            length = guess if short < guess < long else min(4 * length, (short + long) / 2)
        return length


def _newton_direction(rows: Points, sigma: float, reach: float, gradient: Floats) -> Floats:
    """Solves (diag(1, ..., 1, 0) + sigma [rows 1]' [rows 1]) direction = -gradient, by centring the rows."""
    count, width = rows.shape
    if not count:
        return -np.append(gradient[:-1], gradient[-1] * reach)
    mean = np.ones(count) @ rows / count
    target = (mean * gradient[-1] - gradient[:-1]) / sigma
    solve = _by_factoring if min(count, width) <= _WIDEST_FACTORED else _by_conjugate_gradients
    direction = solve(rows, mean, 1 / sigma, target)
    return np.append(direction, -gradient[-1] / (sigma * count) - mean @ direction)


def _by_factoring(rows: Points, mean: Floats, ridge: float, target: Floats) -> Floats:
    """(ridge + A' A)^-1 target for A = rows - mean, through whichever of A' A and A A' is smaller."""
    count, width = rows.shape
    if width <= max(count, 100):
        return _solve_ridged(as_array(rows.T @ rows), count * np.outer(mean, mean), ridge, target)
    overlap = rows @ mean
    shared = overlap + overlap[:, None] - mean @ mean
    factors = _solve_ridged(as_array(rows @ rows.T), shared, ridge, rows @ target - mean @ target)
    return (target - factors @ rows + factors.sum() * mean) / ridge


def _solve_ridged(products: Floats, of_mean: Floats, ridge: float, target: Floats) -> Floats:
    """The ridge is kept above the rounding of the products, so that their matrix stays positive definite."""
    matrix = products - of_mean
    matrix[np.diag_indices(len(matrix))] += ridge + 1e-13 * products.diagonal()
    try:
        return linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), target, check_finite=False)
    except linalg.LinAlgError:
        return _solve_ridged(products, of_mean, 10 * ridge, target)


def _by_conjugate_gradients(rows: Points, mean: Floats, ridge: float, target: Floats) -> Floats:
    def times(vector: Floats) -> Floats:
        checkpoint()
        scores = rows @ vector
        return ridge * vector + columns @ (scores - scores.mean())

    columns, shape = rows.T, (len(mean), len(mean))
    variation = np.maximum(np.ones(rows.shape[0]) @ rows**2 - rows.shape[0] * mean**2, 0)
    # Only columns far larger than most are rescaled, since the rest converge faster as they are.
    scaling = sparse.diags_array(1 / (ridge + np.maximum(variation, 10 * np.quantile(variation, 0.9))))
    return cg(LinearOperator(shape, times, dtype=np.float64), target, rtol=0.01, maxiter=500, M=scaling)[0]


@kernel
def _clip(unclipped: ConstFloats, low: ConstFloats, high: ConstFloats, dead: float, beta: Floats, free: Ints) -> int:
    """Sets beta, lists the rows where it follows `unclipped` in `free`, and returns their number."""
    count = 0
    for row in range(len(beta)):
        value = unclipped[row] - min(max(unclipped[row], -dead), dead)
        beta[row], free[count] = min(max(value, low[row]), high[row]), row
        count += (low[row] < value) & (value < high[row]) & (value != 0)
    return count


@kernel
def _along(
    unclipped: ConstFloats,
    change: ConstFloats,
    beta: ConstFloats,
    low: ConstFloats,
    high: ConstFloats,
    dead: float,
    shift: float,
) -> tuple[float, float]:
    """With unclipped - shift * change: change . (beta - the new beta), and the sum of change^2 over the free rows."""
    gained = bend = 0.0
    for row in range(len(beta)):
        value = unclipped[row] - shift * change[row]
        value -= min(max(value, -dead), dead)
        gained += change[row] * (beta[row] - min(max(value, low[row]), high[row]))
        bend += change[row] * change[row] * ((low[row] < value) & (value < high[row]) & (value != 0))
    return gained, bend
