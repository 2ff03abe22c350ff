"""Minimising a loss with an L2 penalty: L-BFGS that starts from the latest Hessian it could afford.

A Hessian is formed once the passes since the last one have cost as much. So narrow tables get Newton's method, wide
sparse ones get plain L-BFGS, and those between pay for second derivatives only if they turn out to need them.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy, ddot
from scipy.linalg.lapack import dpotrs

from inducer._jit import Floats, Floats2
from inducer._threads import checkpoint
from inducer.algorithms.linear.hessians import cholesky, hessian
from inducer.algorithms.linear.losses import Loss
from inducer.algorithms.linear.problem import Effort

_MEMORY = 8
_LARGEST_HESSIAN = 3000
_CYCLES_PER_STEP = 2e5  # of Python, whatever the table
_NOISE = 1e-12  # of a loss
PERFECT = 1e-10  # a mean log loss that only separable rows reach


class Descent(NamedTuple):
    point: Floats2
    n_iter: int
    converged: bool


class State(NamedTuple):
    point: Floats
    value: float
    gradient: Floats


def search_line(evaluate: Callable[[Floats], State], state: State, step: Floats, slope: float) -> State | None:
    """Shorten the step until it gains a share of what its slope promises. None if no length does."""
    length = 1.0
    for _ in range(40):
        checkpoint()
        trial = evaluate(state.point + (step if length == 1 else length * step))
        excess = trial.value - state.value - length * slope
        if excess <= -0.9999 * length * slope + _NOISE * abs(state.value):
            return trial
        length *= min(0.5, max(0.1, -length * slope / (2 * excess)))
    return None


class _Curvature:
    """An estimate of the inverse Hessian: a Cholesky factor or a diagonal, corrected by the latest steps."""

    def __init__(self, loss: Loss, penalty: Floats, rough: Floats) -> None:
        self._loss, self._penalty, self._rough, self._inverse = loss, penalty, rough, 1 / (rough + penalty)
        self._factor: Floats2 | None = None
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._stretch, self._credit = 1.0, _CYCLES_PER_STEP
        self._stride = max(1, len(loss.problem.weights) // max(2000, 8 * len(penalty)))

    def refresh_if_due(self) -> None:
        n_rows, size = len(self._loss.problem.weights), len(self._penalty)
        self._credit += _CYCLES_PER_STEP + n_rows * self._loss.cycles_per_row
        cost = n_rows / self._stride * size * (2 + size / 24) + size**2 * (10 + size / 24)
        if size > _LARGEST_HESSIAN or self._credit < cost:
            return
        matrix = hessian(self._loss, stride=self._stride)
        # A sample may miss a rare level altogether, so each column gets the curvature of one more row.
        matrix.ravel()[:: size + 1] += self._penalty + self._rough * ((self._stride - 1) / n_rows)
        self._factor = cholesky(matrix, matrix.diagonal() + 1e-6 * self._rough)
        self._stretch, self._credit, self._stride = 1.0, 0.0, max(1, self._stride // 2)
        self._pairs.clear()

    def learn(self, step: Floats, change: Floats) -> None:
        if (product := ddot(step, change)) > 0:
            self._pairs.append((step, change, 1 / product))
            self._stretch = product / ddot(change, self._first_guess(change))

    def step(self, gradient: Floats) -> Floats:
        """The two-loop recursion."""
        step, amounts = -gradient, []
        for moved, change, inverse in reversed(self._pairs):
            amounts.append(inverse * ddot(moved, step))
            daxpy(change, step, a=-amounts[-1])
        step = self._first_guess(step)
        step *= self._stretch
        for moved, change, inverse in self._pairs:
            daxpy(moved, step, a=amounts.pop() - inverse * ddot(change, step))
        return step

    def _first_guess(self, vector: Floats) -> Floats:
        return vector * self._inverse if self._factor is None else dpotrs(self._factor, vector)[0]


def minimise_smooth(loss: Loss, l2: float, start: Floats2, effort: Effort) -> Descent:
    """Minimise loss + l2 / 2 * |coefficients * scale|^2.

    It stops when no entry of the mean gradient exceeds tol, and a step promises under tol / 100 of the objective.
    """
    problem, weight = loss.problem, loss.problem.weights.sum()
    penalty = np.repeat(np.append(l2 * problem.scale**2, 0.0), loss.n_outputs)
    limits = np.repeat(effort.tol * weight * np.append(np.maximum(problem.scale, problem.spread), 1.0), loss.n_outputs)

    def evaluate(point: Floats) -> State:
        (value, gradient), pull = loss(point.reshape(start.shape)), penalty * point
        return State(point, value + ddot(pull, point) / 2, daxpy(pull, gradient.ravel()))

    state = evaluate(start.ravel())
    curvature = _Curvature(loss, penalty, loss.rough_diagonal())
    for n_iter in range(1, effort.max_iter + 1):
        curvature.refresh_if_due()
        step = curvature.step(state.gradient)
        slope = ddot(step, state.gradient)
        small = -slope <= max(effort.tol / 100, 1e-20) * state.value and (np.abs(state.gradient) <= limits).all()
        if small or state.value < PERFECT * weight:
            return Descent((state.point + step * small).reshape(start.shape), n_iter, True)
        if (trial := search_line(evaluate, state, step, slope)) is None:
            break
        curvature.learn(trial.point - state.point, trial.gradient - state.gradient)
        state = trial
    return Descent(state.point.reshape(start.shape), n_iter, False)
