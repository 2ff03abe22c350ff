"""Dual coordinate descent (Hsieh et al., 2008) for the linear kernel on wide sparse rows, such as texts.

Such rows barely overlap, so a few passes settle them. The constraint sum(beta) = 0 is met by the method of
multipliers, with the intercept as the multiplier.
"""

import numpy as np

from inducer._jit import ConstFloats, Floats, Ints, kernel
from inducer._simd import prefetch
from inducer._threads import checkpoint
from inducer.algorithms.chance import draw_below
from inducer.algorithms.compressed import Compressed, add_line, dot_line
from inducer.algorithms.svm.kernels import Points, squared_norms
from inducer.algorithms.svm.problem import Limits, Problem, Solution, slopes_at

_MOST_PASSES = 300  # over all rows, or as many visits to fewer
_MOST_ROUNDS = 5000
_PENALTY = 0.05  # on sum(beta), as a share of the rows' mean square


def descend(X: Points, problem: Problem, limits: Limits, start: Solution | None) -> Solution:
    """Gives up, without converging, where Newton's method would be quicker."""
    rows, n_rows, squares = Compressed.of(X), X.shape[0], squared_norms(X)
    beta, b = (start.beta.copy(), start.intercept) if start else (np.zeros(n_rows), 0.0)
    w, active, penalty = beta @ X, np.arange(n_rows), _PENALTY * (float(squares.mean()) or 1.0)
    n_active, worst, goal, n_visits, n_rounds, converged = n_rows, np.inf, 0.1, 0, 0, False
    most = _MOST_ROUNDS if limits.max_steps < 0 else min(_MOST_ROUNDS, limits.max_steps)
    while not converged and n_visits < _MOST_PASSES * n_rows and n_rounds < most:
        checkpoint()
        n_visits, n_rounds, slack = n_visits + n_active, n_rounds + 1, worst if limits.shrinking else np.inf
        n_active, worst = _visit(rows, squares, problem, beta, w, b, penalty, active[:n_active], slack, n_rounds)
        imbalance = penalty * float(beta.sum())
        b += imbalance
        if max(worst, 100 * abs(imbalance)) <= max(goal, 0.4 * limits.tol):
            converged = bool(max(problem.slopes(beta, problem.targets - X @ w).gap, 250 * abs(imbalance)) <= limits.tol)
            n_active, worst, goal, n_visits = n_rows, np.inf, goal / 10, n_visits + n_rows
    return Solution(beta, problem.targets - X @ w, b, n_rounds, converged, w)


@kernel
def _visit(
    rows: Compressed,
    squares: ConstFloats,
    problem: Problem,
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
    n_kept, worst, epsilon = 0, 0.0, problem.epsilon
    for at in range(len(active)):
        row, coming = active[at], rows.starts[active[min(at + 2, len(active) - 1)]]
        prefetch(rows.values, coming)
        prefetch(rows.indices, coming)
        residual = problem.targets[row] - b - dot_line(rows, row, w)
        rise, fall = slopes_at(problem, row, beta[row], residual)
        violation = max(rise, -fall)
        if violation >= -slack:
            active[at], active[n_kept], n_kept = active[n_kept], row, n_kept + 1
        if violation > 0:
            curvature, worst = squares[row] + penalty, max(worst, violation)
            pull = beta[row] * curvature + residual
            shrunk = pull - min(max(pull, -epsilon), epsilon)
            wanted = min(max(shrunk / curvature, problem.low[row]), problem.high[row])
            change, beta[row] = wanted - beta[row], wanted
            b += penalty * change
            add_line(rows, row, change, w)
    return n_kept, worst
