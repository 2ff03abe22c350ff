"""Coordinate descent on a quadratic with an L1 penalty, given its Hessian or the sparse columns that make it."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrs

from inducer._jit import ConstFloats, ConstFloats2, ConstInts, Floats, Floats2, inline, kernel, unsigned
from inducer._threads import checkpoint
from inducer.algorithms.compressed import Compressed, dot_line
from inducer.algorithms.linear.hessians import cholesky

_CYCLES_PER_CALL = 1e8


class Quadratic(NamedTuple):
    """Both `point` and the smooth part's `gradient` there are updated in place."""

    point: Floats
    gradient: Floats
    l1: Floats
    limits: Floats  # how far from optimal each coordinate's gradient may stay


def descend_hessian(matrix: Floats2, quadratic: Quadratic, most_rounds: int) -> tuple[int, bool]:
    """Rounds of sweeps. Correlated columns would need thousands, so each round ends by solving for the support."""
    sweeps = int(min(max(20 + len(matrix) // 4, 3e5 / matrix.size), 1 + _CYCLES_PER_CALL / matrix.size))
    for n_rounds in range(1, most_rounds + 1):
        checkpoint()
        if _sweep_hessian(matrix, *quadratic, sweeps):
            return n_rounds, True
        for _ in range(4):
            if _solve_support(matrix, quadratic):
                break
    return most_rounds, False


def _solve_support(matrix: Floats2, quadratic: Quadratic) -> bool:
    """Move towards the best point with the present signs, as far as they hold. Whether it got there."""
    point, gradient, l1, _ = quadratic
    support = np.flatnonzero(((point != 0) | (l1 == 0)) & (matrix.diagonal() > 0))
    if not len(support):
        return True
    rows, now = matrix[support], point[support]
    factor = cholesky(np.ascontiguousarray(rows[:, support]), matrix.diagonal()[support])
    step = -dpotrs(factor, gradient[support] + l1[support] * np.sign(now))[0]
    crossing = (l1[support] > 0) & (np.sign(now + step) != np.sign(now))
    lengths = np.divide(-now, step, out=np.ones(len(now)), where=crossing)
    step = np.where(crossing & (lengths == lengths.min()), -now, step * lengths.min())
    point[support] += step
    gradient += step @ rows
    return not crossing.any()


@inline
def _best_move(value: float, slope: float, curvature: float, l1: float) -> float:
    """The change that minimises slope * change + curvature * change^2 / 2 + l1 * |value + change|."""
    pull = curvature * value - slope
    if not curvature > 0 or abs(pull) <= l1:
        return -value if l1 > 0 else 0.0
    return -(slope + (l1 if pull > 0 else -l1)) / curvature


@kernel
def _sweep_hessian(
    matrix: ConstFloats2, point: Floats, gradient: Floats, l1: ConstFloats, limits: ConstFloats, sweeps: int
) -> bool:
    """Whether some sweep found every coordinate within its limit."""
    for _ in range(sweeps):
        settled = True
        for at in range(len(point)):
            line = matrix[at]
            move = _best_move(point[at], gradient[at], line[at], l1[at])
            if move != 0:
                settled &= abs(move) * line[at] <= limits[at]
                point[at] += move
                for other in range(len(line)):
                    gradient[other] += move * line[other]
        if settled:
            return True
    return False


def descend_columns(
    X: Any, chosen: Any, curvature: Floats, moved: Floats, quadratic: Quadratic, l2: Floats, intercept_slope: Any
) -> float:
    """The same for the Hessian X.T @ diag(curvature) @ X + diag(l2), over the `chosen` columns of a CSC matrix.

    `moved` is how far each row's derivative has changed since the gradient was taken, and is kept up to date in its
    place. The intercept follows every move exactly, unless its slope is None. Returns the intercept's change.
    """
    whole = max(curvature.sum(), 1e-300)
    summary = np.empty((3, len(chosen)))
    arrays = Compressed.of(X), chosen, curvature
    _summarise_columns(*arrays, 0.0 if intercept_slope is None else whole, summary)
    slope = 0.0 if intercept_slope is None else intercept_slope + moved.sum()
    summary[2] = quadratic.point
    for _ in range(30):
        checkpoint()
        slope, settled = _sweep_columns(*arrays, summary, *quadratic, l2, whole, slope, moved)
        if settled:
            break
    return -slope / whole


@kernel
def _summarise_columns(
    X: Compressed, chosen: ConstInts, curvature: ConstFloats, whole: float, summary: Floats2
) -> None:
    """summary[:2] = each column's mean under the curvature (0 if `whole` is), and its squares about that."""
    values, rows, starts = X.values, X.indices, X.starts
    for at in range(len(chosen)):
        stored = sums = squares = 0.0
        for entry in range(starts[chosen[at]], starts[chosen[at] + 1]):
            share = curvature[unsigned(rows[unsigned(entry)])]
            stored, sums = stored + share, sums + share * values[unsigned(entry)]
        mean = sums / whole if whole > 0 else 0.0
        for entry in range(starts[chosen[at]], starts[chosen[at] + 1]):
            squares += curvature[unsigned(rows[unsigned(entry)])] * (values[unsigned(entry)] - mean) ** 2
        full = starts[chosen[at] + 1] - starts[chosen[at]] == len(curvature)
        summary[0, at], summary[1, at] = mean, squares + (0.0 if full else max(whole - stored, 0.0) * mean**2)


@kernel
def _sweep_columns(
    X: Compressed,
    chosen: ConstInts,
    curvature: ConstFloats,
    summary: ConstFloats2,
    point: Floats,
    gradient: ConstFloats,
    l1: ConstFloats,
    limits: ConstFloats,
    l2: ConstFloats,
    whole: float,
    intercept_slope: float,
    moved: Floats,
) -> tuple[float, bool]:
    """One sweep. summary[2] is the point where the gradient was taken."""
    settled = True
    for at in range(len(chosen)):
        column, mean = chosen[at], summary[0, at]
        slope = gradient[at] + l2[at] * (point[at] - summary[2, at]) - mean * intercept_slope
        slope += dot_line(X, column, moved)
        move = _best_move(point[at], slope, summary[1, at] + l2[at], l1[at])
        if move != 0:
            settled &= abs(move) * (summary[1, at] + l2[at]) <= limits[at]
            point[at] += move
            intercept_slope += move * mean * whole
            for entry in range(X.starts[column], X.starts[column + 1]):
                row = unsigned(X.indices[unsigned(entry)])
                moved[row] += move * X.values[unsigned(entry)] * curvature[row]
    return intercept_slope, settled
