"""Dual coordinate descent (Hsieh et al., 2008) for the linear kernel on wide sparse rows, such as texts.

Such rows barely overlap, so a few passes settle them. The constraint sum(beta) = 0 is met by the method of
multipliers, with the intercept as the multiplier.
"""

import numpy as np

from inducer._jit import ConstFloats, ConstInt32s, Floats, Ints, kernel, unsigned
from inducer._simd import prefetch
from inducer._threads import checkpoint
from inducer.algorithms.chance import draw_below
from inducer.algorithms.svm.kernels import Points, squared_norms
from inducer.algorithms.svm.problem import Limits, Problem, Solution

_MOST_PASSES = 300  # over all rows, or as many visits to fewer
_MOST_ROUNDS = 5000
_PENALTY = 0.05  # on sum(beta), as a share of the rows' mean square


def descend(X: Points, problem: Problem, limits: Limits, start: Solution | None) -> Solution:
    """Gives up, without converging, where Newton's method would be quicker."""
    n_rows, squares = X.shape[0], squared_norms(X)
    beta, b = (start.beta.copy(), start.intercept) if start else (np.zeros(n_rows), 0.0)
    w, active, penalty = beta @ X, np.arange(n_rows), _PENALTY * (float(squares.mean()) or 1.0)
    n_active, worst, goal, n_visits, n_rounds, converged = n_rows, np.inf, 0.1, 0, 0, False
    most = _MOST_ROUNDS if limits.max_steps < 0 else min(_MOST_ROUNDS, limits.max_steps)
    while not converged and n_visits < _MOST_PASSES * n_rows and n_rounds < most:
        checkpoint()
        n_visits, n_rounds, slack = n_visits + n_active, n_rounds + 1, worst if limits.shrinking else np.inf
        rows = X.data, X.indices, X.indptr, squares
        n_active, worst = _visit(*rows, *problem, beta, w, b, penalty, active[:n_active], slack, n_rounds)
        imbalance = penalty * float(beta.sum())
        b += imbalance
        if max(worst, 100 * abs(imbalance)) <= max(goal, 0.4 * limits.tol):
            rise, fall = problem.slopes(beta, problem.targets - X @ w)
            converged = bool(max(rise.max() - fall.min(), 250 * abs(imbalance)) <= limits.tol)
            n_active, worst, goal, n_visits = n_rows, np.inf, goal / 10, n_visits + n_rows
    return Solution(beta, problem.targets - X @ w, b, n_rounds, converged, w)


@kernel
def _visit(
    values: ConstFloats,
    columns: ConstInt32s,
    starts: ConstInt32s,
    squares: ConstFloats,
    targets: ConstFloats,
    low: ConstFloats,
    high: ConstFloats,
    epsilon: float,
    beta: Floats,
    w: Floats,
    b: float,
    penalty: float,
    active: Ints,
    slack: float,
    seed: int,
) -> tuple[int, float]:
    """Optimise each active row's beta alone, in a shuffled order, keeping w = X' beta.

    Rows that hold their place by more than `slack` move to the end of `active`. Returns how many are left, and the
    largest violation.
    """
    for row in range(len(beta)):
        b += penalty * beta[row]
    for at in range(1, len(active)):
        other = draw_below(seed, at, at + 1)
        active[at], active[other] = active[other], active[at]
    n_kept, worst = 0, 0.0
    for at in range(len(active)):
        row, coming = active[at], starts[active[min(at + 2, len(active) - 1)]]
        prefetch(values, coming)
        prefetch(columns, coming)
        residual = targets[row] - b
        for entry in range(starts[row], starts[row + 1]):
            residual -= values[unsigned(entry)] * w[unsigned(columns[unsigned(entry)])]
        rise = residual + (epsilon if beta[row] < 0 else -epsilon) if beta[row] < high[row] else -np.inf
        fall = residual + (-epsilon if beta[row] > 0 else epsilon) if beta[row] > low[row] else np.inf
        violation = max(rise, -fall)
        if violation >= -slack:
            active[at], active[n_kept], n_kept = active[n_kept], row, n_kept + 1
        if violation > 0:
            curvature, worst = squares[row] + penalty, max(worst, violation)
            wanted = beta[row] * curvature + residual
            wanted = min(max((wanted - min(max(wanted, -epsilon), epsilon)) / curvature, low[row]), high[row])
            change, beta[row] = wanted - beta[row], wanted
            b += penalty * change
            for entry in range(starts[row], starts[row + 1]):
                w[unsigned(columns[unsigned(entry)])] += change * values[unsigned(entry)]
    return n_kept, worst
