"""Sequential minimal optimisation on a working set, with the second-order choice of Fan, Chen and Lin (2005)."""

import numpy as np

from inducer._jit import ConstSingles2, Floats, Singles2, inline, kernel
from inducer._simd import first_true, greatest, higher, lane, least, load, lower, multiply_add, splat, store, where
from inducer.algorithms.svm.problem import Problem, slopes_at
from inducer.algorithms.svm.tiles import LANES

_LANDING = 1 - 1e-12  # a step this near to a bound reaches it, so that rounding leaves no false support vector


@kernel
def improve(
    K: ConstSingles2,
    problem: Problem,
    beta: Floats,
    residuals: Floats,
    bottom: float,
    gap: float,
    goal: float,
    most: int,
    work: Singles2,
    before: Floats,
) -> int:
    """Update beta and the residuals until the gap is the share `goal` of what it was. Returns the number of steps.

    K is [rows, padded rows]. work[3, padded rows] and before[rows] are scratch.
    """
    largest = 0.0
    for row in range(len(beta)):  # as shares of the gap, which float32 can hold
        rise, fall = slopes_at(problem, row, beta[row], residuals[row])
        work[0, row], work[1, row], work[2, row] = (rise - bottom) / gap, (fall - bottom) / gap, K[row, row]
        before[row], largest = beta[row], max(largest, abs(K[row, row]))
    for row in range(len(beta), work.shape[1]):
        work[0, row], work[1, row], work[2, row] = -np.inf, np.inf, 0.0
    n_steps = _take_steps(K, work, beta, problem, gap, max(1e-9 * largest, 1e-30), goal, most)
    for row in range(len(beta)):
        change, line = beta[row] - before[row], K[row]
        for other in range(len(beta) if change else 0):
            residuals[other] -= change * line[other]
    return n_steps


@inline
def _take_steps(
    K: ConstSingles2, work: Singles2, beta: Floats, problem: Problem, unit: float, flat: float, tol: float, most: int
) -> int:
    """Raise one beta and lower another, until no rise exceeds a fall by `tol`.

    `work` holds rise, fall and K's diagonal; the first two are updated. They and `tol` are in multiples of `unit`.
    A curvature under `flat` counts as that.
    """
    low, high, epsilon = problem.low, problem.high, problem.epsilon / unit
    rise, fall, diagonal = work[0], work[1], work[2]
    zeros, floor = splat(np.float32(0), LANES), splat(np.float32(flat), LANES)
    raised, lowered, moved = K[0], K[0], zeros
    for n_steps in range(most):
        best, places, bottoms = zeros - np.inf, splat(np.int32(0), LANES), zeros + np.inf
        for at in range(0, len(rise), LANES):
            change = load(lowered, at, LANES) - load(raised, at, LANES)
            rises = multiply_add(change, moved, load(rise, at, LANES))
            falls = multiply_add(change, moved, load(fall, at, LANES))
            store(rise, at, rises)
            store(fall, at, falls)
            places = where(rises > best, splat(np.int32(at), LANES), places)
            best, bottoms = higher(rises, best), lower(falls, bottoms)
        top = greatest(best)
        if not tol < top - least(bottoms) < np.inf:
            return n_steps
        winner = first_true(best == top)
        i = lane(places, winner) + winner

        raised, best = K[i], zeros - 1
        for at in range(0, len(rise), LANES):
            gaps = splat(top, LANES) - load(fall, at, LANES)
            curvatures = multiply_add(load(raised, at, LANES), zeros - 2, load(diagonal, at, LANES) + diagonal[i])
            gains = where(gaps > 0, gaps * gaps / higher(curvatures, floor), zeros - 1)
            places = where(gains > best, splat(np.int32(at), LANES), places)
            best = higher(gains, best)
        winner = first_true(best == greatest(best))
        j = lane(places, winner) + winner

        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * raised[j], flat)
        ceiling, ground = 0.0 if beta[i] < 0 else high[i], 0.0 if beta[j] > 0 else low[j]
        step = min((top - fall[j]) * unit / curvature, min(ceiling - beta[i], beta[j] - ground))
        fall[i], rise[j] = top, fall[j]
        if step >= (ceiling - beta[i]) * _LANDING:
            beta[i], rise[i] = ceiling, -np.inf if ceiling == high[i] else top - 2 * epsilon
        else:
            beta[i] += step
        if step >= (beta[j] - ground) * _LANDING:
            beta[j], fall[j] = ground, np.inf if ground == low[j] else fall[j] + 2 * epsilon
        else:
            beta[j] -= step
        lowered, moved = K[j], splat(np.float32(step / unit), LANES)
    return most
